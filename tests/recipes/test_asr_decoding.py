"""Tuning, and lists and weights on a run and on its export."""

import itertools
import json
import logging
import re
from pathlib import Path
from types import SimpleNamespace

import jiwer
import numpy as np
import pytest

import tfkit
from tests import sounds
from tests.oracles.ctc import log_softmax
from tests.support import read_json, succeeds, tfkit_command
from tests.trained import TINY_ASR
from tfkit.corpora.speech.alphabet import Alphabet
from tfkit.corpora.speech.utterance import Clip, Utterance
from tfkit.corpora.text import Place
from tfkit.files import sha256
from tfkit.inference.ngram.arpa import format_arpa
from tfkit.inference.ngram.decoder import open_search
from tfkit.inference.ngram.kneser_ney import estimate
from tfkit.inference.ngram.prior import Prior
from tfkit.inference.ngram.search import BeamSearch
from tfkit.recipes.asr import RECIPE, language_model, tuning
from tfkit.recipes.asr.config import AsrConfig
from tfkit.runs.settings import parse_assignments

ALPHABET = Alphabet(["", *" abc"])
NGRAMS = estimate([["ab", "cab"], ["ca", "ab"], ["cab", "bc", "ca"]], 2)


def test_tuning_finds_what_searching_the_whole_grid_does_and_shows_progress(caplog, monkeypatch):
    random, dev, scores = np.random.default_rng(0), [], []
    for _ in range(12):
        text = " ".join(random.choice(NGRAMS.vocabulary(), 3))
        frames = np.insert(ALPHABET.encode(text), range(len(text)), 0)
        scores.append(log_softmax(4 * np.eye(5)[frames] + random.normal(0, 1.5, (len(frames), 5))))
        dev.append(Utterance(Place("dev", 1), Clip(Path("a.wav")), text))
    grid, prior = tuning.Grid((0.0, 0.5, 1.0, 4.0), (-6.0, 0.5, 2.0)), Prior(ALPHABET, NGRAMS)

    def wer(point):
        texts = [ALPHABET.decode(BeamSearch(prior, *point, 8)(x)) for x in scores]
        return 100 * jiwer.wer([x.text for x in dev], texts)

    monkeypatch.setattr(tuning, "_SECONDS_BETWEEN_REPORTS", -1)
    with caplog.at_level(logging.INFO, "tfkit"):
        rates = tuning.dev_rates(grid, prior, 8, dev, lambda _: reversed(list(enumerate(scores))))
    searched = [{"wer": wer(point)} for point in grid.points()]
    assert wer(grid.best(rates)) == wer(grid.best(searched)) < wer((0.0, 0.5)) / 2
    assert 0 < caplog.text.count("dev WER") <= 3
    assert "heard 5 of 12" in caplog.text
    assert "searched 5 of 12" in caplog.text


def test_the_rates_that_a_stored_run_has_cached_still_choose_its_weights(tmp_path):
    (arpa := tmp_path / "lm.arpa").write_text("".join(format_arpa(NGRAMS)))
    weights, bonuses = [0.1, 0.3, 0.5, 0.75, 1.0, 1.5, 2.0], [-1.0, 0.5, 2.0, 3.5, 5.0]
    rates = [{"wer": (w - 0.3) ** 2 + (b - 3.5) ** 2} for w in weights for b in bonuses]
    stored = {("tuning", json.dumps([sha256(arpa)] * 2 + [32, weights, bonuses])): rates}
    run = SimpleNamespace(checkpoint=arpa, cached_json=lambda x, key, _: stored[x, json.dumps(key)])
    config = AsrConfig(recipe="asr", decoding={"lm": str(arpa), "boost": ["cc"]})
    search, _ = language_model.prepare_search(config, ALPHABET, run, None)
    assert (search.weight, search.bonus) == (0.3, 3.5)


def test_words_that_yaml_would_take_for_other_things_stay_words():
    assert parse_assignments(["decoding.word_list=[yes, no, 01]"]) == {
        "decoding.word_list": ["yes", "no", "01"]
    }
    with pytest.raises(ValueError, match="quote any such as yes"):
        AsrConfig(recipe="asr", decoding={"word_list": [True]})


def reopened(folder, **changed):
    (arpa := folder / "lm.arpa").write_text("".join(format_arpa(NGRAMS)))
    stored = {"lm": "train", "boost": "gone.txt"}
    card = {
        "characters": ALPHABET.spellings,
        "settings": {"decoding": stored},
        "search": {"weight": 0.3, "bonus": 2.0, "width": 32, "boosted": ["cc"]},
        "files": {"language_model": str(arpa)},
    }
    return RECIPE.with_decoding(card, AsrConfig(recipe="asr", decoding=stored | changed), changed)


def test_an_export_keeps_the_lists_and_weights_that_are_not_changed(tmp_path):
    found = reopened(tmp_path, lm="train", word_bonus=1, word_list={"AB!"}, beam_width=4)["search"]
    expected = {"weight": 0.3, "bonus": 1, "width": 4, "boosted": ["cc"], "allowed": ["ab"]}
    assert expected.items() <= found.items()
    assert open_search(reopened(tmp_path, lm=None)).prior.model is None
    assert open_search(reopened(tmp_path, lm=None, boost=[])) is None


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"lm_order": 2}, "no training text"),
        ({"lm": "other.arpa"}, "no dev split"),
        ({"lm": None, "lm_weight": 1}, "no language model"),
    ],
)
def test_an_export_refuses_what_needs_its_run(changed, message, tmp_path):
    with pytest.raises(tfkit.UsageError, match=message):
        reopened(tmp_path, **changed)


@pytest.mark.slow
def test_lists_change_a_run_and_its_export_alike(trained, tmp_path):
    clip, settings = (
        sounds.record(tmp_path / "a.wav", "cab ab"),
        {"decoding.word_list": ["CA", "ab"]},
    )
    run, export = (tfkit.load(x, settings) for x in (trained("asr"), trained.export("asr")))
    assert run.predict(clip).text == export.predict(clip).text
    assert set(run.predict(clip).text.split()) in ({"ca", "ab"}, {"ab"})
    assert export.settings["decoding"]["word_list"] == ["CA", "ab"]


@pytest.mark.slow
def test_an_export_carries_its_lists(trained, tmp_path):
    clip, names = sounds.record(tmp_path / "a.wav", "cab ab"), tmp_path / "names.txt"
    settings = {"decoding.boost": names, "decoding.boost_weight": 10}
    with pytest.raises(tfkit.DataError, match="cannot be read"):
        tfkit.Run(trained("asr"), settings).export(tmp_path / "served")
    names.write_text("Cabc\n")
    run = tfkit.load(trained("asr"), settings)
    served = run.export(tmp_path / "served")
    names.unlink()
    assert "cabc" in run.predict(clip).text
    assert tfkit.load(served).predict(clip).text == run.predict(clip).text
    assert "cab ab" in succeeds(tfkit_command("predict", served, clip, "--set=decoding.boost=null"))


@pytest.mark.slow
def test_tokens_are_learnt_scored_searched_and_grown(tmp_path):
    tokens = {"a": "AH0", "b": "t͡ʃ", "c": "@"}

    def records(texts):
        clips = [sounds.record(tmp_path / f"{text}.wav", text) for text in texts]
        spelt = (" ".join(tokens[letter] for letter in text) for text in texts)
        return [{"audio": str(x), "text": text} for x, text in zip(clips, spelt, strict=True)]

    texts = ["".join(x) for n in (2, 3, 4) for x in itertools.product("abc", repeat=n)]
    texts = [text for text in texts if not re.search(r"(.)\1", text)]
    settings = {"data.alphabet": "tokens", "data.batch_size": 8, "training.learning_rate": 0.01}
    settings |= parse_assignments(x.removeprefix("--set=") for x in TINY_ASR)
    train, dev = records([x for x in texts if x not in texts[::8]]), records(texts[::8])
    run = tfkit.train("asr", train=train, dev=dev, out=tmp_path / "a", epochs=40, settings=settings)

    clip = sounds.record(tmp_path / "new.wav", "cab")
    scores = run.evaluate([{"audio": str(clip), "text": "@ AH0 AH0 t͡ʃ"}]).scores
    assert scores["cer"] == scores["wer"] == 25
    result = tfkit.load(run.path, {"decoding.lm": "train"}).predict(clip)
    assert [word.word for word in result.words] == result.text.split() == ["@", "AH0", "t͡ʃ"]

    known = read_json(run.path / "vocabularies.json")
    config = AsrConfig(recipe="asr", data={"alphabet": "tokens"})
    more = [Utterance(Place("a", 1), Clip(clip), "AH0 AE1")]
    assert RECIPE.grown(known, more, config)["characters"] == ["", "@ ", "AH0 ", "t͡ʃ ", "AE1 "]
    with pytest.raises(tfkit.UsageError, match="labels are not characters"):
        RECIPE.grown(known, more, AsrConfig(recipe="asr"))
