import itertools

import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support import ROOT
from tfkit.features.spellers import END_ID
from tfkit.features.subwords import RESERVED, Subwords, learn_pieces

PROSE = (ROOT / "recipes/chatbot/prompts.txt").read_text().splitlines()
PIECES = learn_pieces([*PROSE, "aaaa aaa", "Zoë 我爱你 🙂"], 420)


@pytest.fixture(scope="module")
def subwords():
    return Subwords(PIECES)


@pytest.fixture(scope="module")
def round_trip(subwords):
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def traced(texts):
        ids = subwords.encode(texts)
        return ids, subwords.decode(ids.to_tensor())

    return traced


@settings(max_examples=100)
@given(st.lists(st.text() | st.text(" \n\t\r\u2581aé🙂"), max_size=4))
@example(["", " ", "\n", "\n \n", "\ufeffa\ufeff", "\0", "\ufffe\ufffd", "语" * 500, "a" * 999])
def test_any_text_survives_a_round_trip(round_trip, texts):
    ids, decoded = round_trip(tf.constant(texts, tf.string))
    assert all(row.index(END_ID) == len(row) - 1 for row in ids.to_list())
    assert [text.decode() for text in decoded.numpy()] == texts


def merged_by_hand(word):
    symbols = list(f" {word}")
    while found := [
        (PIECES.index(a + b), i)
        for i, (a, b) in enumerate(itertools.pairwise(symbols))
        if a + b in PIECES
    ]:
        i = min(found)[1]
        symbols[i : i + 2] = ["".join(symbols[i : i + 2])]
    return [RESERVED + PIECES.index(symbol) for symbol in symbols]


def test_ids_are_those_of_the_textbook_algorithm(subwords):
    texts = [*PROSE, "aaaaa ever there thou", "The best weather in school today."]
    expected = [[i for word in text.split() for i in merged_by_hand(word)] for text in texts]
    assert [row[:-1] for row in subwords.encode(tf.constant(texts)).to_list()] == expected
    assert sum(map(len, expected)) < 0.6 * sum(map(len, texts))


def test_bytes_that_make_no_character_decode_as_text(subwords):
    assert subwords.decode(tf.constant([[2 + 0xF0, 2 + ord("a")]]))[0] == "\ufffda"


@pytest.mark.parametrize("texts", [["a"], [" "], ["".join(map(chr, range(0x4E00, 0x5200)))] * 2])
def test_any_corpus_gives_a_vocabulary_within_the_size(texts):
    assert RESERVED < Subwords(learn_pieces(texts, 300)).size <= 300


def test_a_large_corpus_is_sampled_from_end_to_end(monkeypatch):
    monkeypatch.setattr("tfkit.features.subwords._MOST_LINES_LEARNT", 50)
    texts = [f"{word} {i}" for word in ("first", "last") for i in range(2000)]
    assert {" first", " last"} <= set(learn_pieces(texts, 300))
