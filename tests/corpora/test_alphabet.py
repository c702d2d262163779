import pytest

from tfkit.corpora.speech.alphabet import Alphabet
from tfkit.corpora.speech.transcripts import Normaliser, normaliser_of


def test_tokens_are_kept_as_written():
    text = Normaliser(alphabet="tokens")(" AH0\tt͡ʃ @ 我国 的 ")
    alphabet = Alphabet(["", "@ ", "AH0 ", "t͡ʃ ", "我国 ", "的 "])
    assert alphabet.encode(text) == [2, 3, 1, 4, 5]
    assert alphabet.decode([2, 3, 1, 4, 5]) == text == "AH0 t͡ʃ @ 我国 的"
    assert alphabet.spelt_words([4, 2]) == [("我国", 0, 1), ("AH0", 1, 2)]
    assert alphabet.lacks("AH AH0 AH") == ["AH"]


def test_a_word_spans_its_labels_where_some_spell_nothing():
    alphabet = Alphabet(["", "", " ", "a", "b", "我"])
    found = alphabet.spelt_words([1, 2, 3, 1, 4, 2, 5, 3])
    assert found == [("ab", 2, 5), ("我", 6, 7), ("a", 7, 8)]
    assert alphabet.lacks("a cab") == ["c"]


@pytest.mark.parametrize(("characters", "expected"), [(" 'ab", "ab"), (" Ab", "Ab!")])
def test_an_older_card_is_judged_by_its_characters(characters, expected):
    assert normaliser_of({"characters": ["", *characters]})("Ab!") == expected
