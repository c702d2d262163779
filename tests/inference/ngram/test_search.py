import functools
import math
import statistics

import numpy as np
import pytest

from tests.oracles import ctc as oracle
from tests.support import normal
from tfkit.corpora.speech.alphabet import Alphabet
from tfkit.corpora.words import words
from tfkit.inference.ngram.decoder import open_search
from tfkit.inference.ngram.kneser_ney import estimate
from tfkit.inference.ngram.prior import Prior
from tfkit.inference.ngram.search import BeamSearch, Margins

# The alphabet, the model's text, phrases to boost, and a word list.
CASES = {
    "english": (" ab", "ab a|a ba|ab ab bb", ["b", "a b", "b a b", "aab"], ["a", "bb a", "ba"]),
    "mandarin": ("我国的", "我国|我我国", ["我国", "国的", "我国的我"], ["我", "国国", "国的我"]),
    "mixed": (["", "a", "国"], "a国|国aa", ["a国", "国国a"], ["aa", "国a"]),
    "tokens": (["AH0 ", "t͡ʃ ", "我国 "], "AH0 我国|AH0 AH0", ["t͡ʃ AH0"], ["我国 我国", "AH0"]),
}
LETTERS = Alphabet(["", " ", *"abcdefghijklmnopqrstuvwxyz"])


@functools.cache
def labellings(seed):
    logits = normal(6, 4, seed=seed, scale=2).astype(float)
    return oracle.log_softmax(logits), oracle.labellings(logits)


def is_a_sequence_of(entries, said):
    rests = (said[len(x) :] for x in entries if said[: len(x)] == x)
    return not said or any(is_a_sequence_of(entries, rest) for rest in rests)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    "uses", ["", "lm", "boost", "list", "lm boost", "lm list", "lm boost list"]
)
def test_a_wide_beam_scores_every_text_as_enumerating_its_paths_does(case, uses):
    spellings, text, boosted, allowed = CASES[case]
    boosted, allowed = boosted * ("boost" in uses), allowed * ("list" in uses)
    alphabet, (weight, bonus, boost) = Alphabet(["", *spellings]), (0.7, -0.4, 1.3)
    split, size = (str.split, lambda _: 1) if case == "tokens" else (words, len)
    model = estimate(map(split, text.split("|")), 3)
    known, listed = model.vocabulary(), {w for x in boosted + allowed for w in split(x)}
    lift = statistics.median(model.scores[(w,)] for w in known) - model.scores[("<unk>",)]

    @functools.cache
    def prior(text):
        said = split(text)
        if allowed and not is_a_sequence_of(list(map(split, allowed + boosted)), said):
            return -math.inf
        log_prob = math.log(10) * model.score(said)
        for word in (word for word in said if word not in known):
            log_prob += math.log(10) * lift if word in listed else -(size(word) + 1) * math.log(4)
        covered = {
            at + n
            for phrase in map(split, boosted)
            for at in range(len(said))
            if said[at : at + len(phrase)] == phrase
            for n in range(len(phrase))
        }
        credit = boost * sum(size(said[at]) for at in covered)
        return weight * log_prob * ("lm" in uses) + bonus * len(said) + credit

    ours = Prior(alphabet, model if "lm" in uses else None, boosted, allowed)
    search = BeamSearch(ours, weight, bonus, 10_000, boost, Margins(*[math.inf] * 3))
    for seed in range(2):
        log_probs, acoustic = labellings(seed)
        totals = {labels: p + prior(alphabet.decode(labels)) for labels, p in acoustic.items()}
        found = {tuple(x.labels): x for x in search.hypotheses(log_probs)}
        possible = {labels: total for labels, total in totals.items() if total > -math.inf}
        assert {labels: x.score for labels, x in found.items()} == pytest.approx(possible)
        assert [x.acoustic for x in found.values()] == pytest.approx([acoustic[x] for x in found])
        narrow = BeamSearch(ours, weight, bonus, 32, boost)
        assert tuple(narrow(log_probs)) == max(totals, key=totals.get)


def heard(text, **rivals):
    """Sure frames of `text` with blanks between, where a letter's rival is 2 nats behind it."""
    logits = np.zeros((2 * len(text), len(LETTERS)))
    logits[1::2, 0] = 20
    for at, letter in enumerate(text):
        logits[2 * at, LETTERS.encode(letter + rivals.get(letter, letter))[::-1]] = 18, 20
    return oracle.log_softmax(logits)


def transcript(log_probs, ngrams=None, **settings):
    settings = {"weight": 1.0, "bonus": 0.0, "width": 32, "boost": 1.0} | settings
    search = open_search({"characters": LETTERS.spellings, "search": settings}, ngrams)
    return LETTERS.decode(search(log_probs))


@pytest.mark.parametrize("word", ["cat", "CAT"])
def test_the_model_corrects_a_misspelling_in_either_case(word):
    assert transcript(heard("kat", k="c"), estimate([[word]], 2), weight=0) == "kat"
    assert transcript(heard("kat", k="c"), estimate([[word]], 2)) == "cat"


def test_a_listed_word_is_not_unknown_to_a_model_that_has_no_unknown_word():
    model = estimate([["cat"], ["sat"]], 2)
    del model.scores[("<unk>",)]
    assert transcript(heard("kat", k="c"), model) == "cat"
    assert transcript(heard("kat", k="c"), model, boosted=["kat"], boost=0) == "kat"


def test_a_boost_needs_the_whole_phrase():
    assert transcript(heard("call ana burg", u="e"), boosted=["ana berg"]) == "call ana berg"
    for text in ("ana burger", "diana burg", "ana bur"):
        assert transcript(heard(text, u="e"), boosted=["ana berg"]) == text


def test_leaving_a_long_phrase_near_its_end_is_not_pruned():
    text = "international business school"
    assert transcript(heard(text), boosted=["international business machines"], boost=2) == text


def test_speech_that_stops_inside_an_entry_gives_the_entries_before_it():
    found = transcript(heard("go turn lef"), allowed=["go", "turn left now"], width=1)
    assert found == "go"


@pytest.mark.parametrize("log_probs", [np.zeros((0, 28)), heard("a")[1:], np.full((3, 28), np.nan)])
def test_no_sound_spells_nothing(log_probs):
    assert transcript(log_probs, estimate([["cat"]], 2), allowed=["cat"]) == ""
