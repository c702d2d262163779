"""`load`, `predict` and `stream`, for each recipe's run and its export."""

import concurrent.futures
import dataclasses
import functools
import json
import pickle
import shutil

import numpy as np
import pytest
import soundfile

import tfkit
from tests import sounds
from tests.support import ROOT, json_lines

INPUTS = {
    "tagger": ["  Anna   Berg moved to\nNew York.", "", "Zq Xv <b>$Qq$</b> of Zq", "Oslo " * 300],
    "srl": ["The girl sent a photo to her uncle on Monday.", "She ate <b>. [Then] she left.", ""],
    "asr": [(sounds.spoken(text, 16000), 16000) for text in ("cab ab", "bc", "ab ab ca")],
    "chatbot": ["oh oh sun", "<b> rain", "", "so " * 40 + "fog"],
}


@pytest.fixture(scope="module")
def loaded(trained):
    @functools.cache
    def load(recipe, kind="run"):
        return tfkit.load(trained(recipe) if kind == "run" else trained.export(recipe))

    return load


def assert_same(got, expected):
    """Another batch adds in another order, which can move a last digit."""
    if isinstance(expected, tfkit.results.Result):
        assert_same(got.to_dict(), expected.to_dict())
    elif isinstance(expected, dict):
        assert list(got) == list(expected)
        assert_same(list(got.values()), list(expected.values()))
    elif isinstance(expected, list):
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
    else:
        assert got == (pytest.approx(expected, abs=2e-3) if type(expected) is float else expected)


@pytest.mark.parametrize("recipe", INPUTS)
def test_one_input_a_list_a_stream_and_the_export_agree(loaded, recipe):
    run, inputs = loaded(recipe), INPUTS[recipe]
    results = run.predict(inputs)
    assert_same([run.predict(one) for one in inputs], results)
    assert_same(list(run.stream(iter(inputs))), results)
    assert loaded(recipe, "export").predict(inputs) == results
    assert run.predict([]) == []
    assert run.recipe == loaded(recipe, "export").recipe == recipe


@pytest.mark.parametrize("recipe", INPUTS)
def test_every_result_is_frozen_plain_and_safe_to_show(loaded, recipe):
    for result in loaded(recipe).predict(INPUTS[recipe]):
        with pytest.raises(dataclasses.FrozenInstanceError):
            result.text = ""
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict()
        assert {pickle.loads(pickle.dumps(result))} == {result}
        assert repr(result).startswith(f"{type(result).__name__}(text={result.text!r}")
        given = result.prompt if recipe == "chatbot" else result.text
        assert ("&lt;" in result._repr_html_()) == ("<b>" in given)
        assert "<b> " not in result._repr_html_()


@pytest.mark.parametrize("recipe", INPUTS)
def test_a_bad_input_raises_with_its_place_or_is_returned(loaded, recipe):
    run, good = loaded(recipe), INPUTS[recipe][0]
    with pytest.raises(tfkit.InputError, match=r"^inputs\[1\]: expected"):
        run.predict([good, 7, good])
    first, error, last = run.predict([good, 7, good], errors="return")
    assert first == last
    assert pickle.loads(pickle.dumps(error)).place == "inputs[1]"


def test_one_run_answers_several_threads_beside_another_run(loaded, trained):
    jobs = [(recipe, one) for recipe, inputs in INPUTS.items() for one in inputs] * 4
    runs = {recipe: loaded(recipe) for recipe in INPUTS} | {"tagger": tfkit.Run(trained("tagger"))}
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda job: runs[job[0]].predict(job[1]), jobs))
    assert found == [loaded(recipe).predict(one) for recipe, one in jobs]


def test_spans_point_into_the_string_that_was_given(loaded):
    result = loaded("tagger").predict(text := INPUTS["tagger"][0])
    assert [(x.label, x.text, x.start, x.stop) for x in result.spans] == [
        ("PER", "Anna   Berg", 0, 2),
        ("LOC", "New York", 4, 6),
    ]
    assert [text[x.start_char : x.end_char] for x in result.spans] == ["Anna   Berg", "New York"]
    assert all(0.9 < span.confidence <= 1 for span in result.spans)
    assert loaded("tagger").predict(words=result.words).tags == result.tags


def test_a_str_is_text_and_a_path_a_file(loaded):
    path = ROOT / "recipes/tagger/sample/dev.conll"
    assert loaded("tagger").predict(str(path)).text == str(path)
    results = loaded("tagger").predict(path)
    assert (len(results), results[0].source) == (10, f"{path}:1")


@pytest.mark.parametrize("recipe", ["tagger", "srl"])
def test_what_is_shipped_is_what_was_scored(loaded, trained, recipe):
    scored = json_lines((trained(recipe) / "eval/dev.predictions.jsonl").read_text())
    keywords = {"words": [row["words"] for row in scored]}
    if recipe == "srl":
        keywords["predicates"] = [[row["predicate"]] for row in scored]
    results = loaded(recipe, "export").predict(**keywords)
    tags = [list((x.frames[0] if recipe == "srl" else x).tags) for x in results]
    assert tags == [row["tags"] for row in scored]


@pytest.mark.parametrize("kind", ["run", "export"])
def test_predicates_are_found_or_given_by_position(loaded, kind):
    run, text = loaded("srl", kind), INPUTS["srl"][0]
    for result in (run.predict(text), run.predict(text, predicates=[2])):
        (frame,) = result.frames
        assert (frame.predicate.text, frame.predicate.start) == ("sent", 2)
        assert {x.label: result.text[x.start_char : x.end_char] for x in frame.roles} == {
            **{"ARG0": "The girl", "ARG1": "a photo"},
            **{"ARG2": "to her uncle", "ARGM-TMP": "on Monday"},
        }
    assert "[" in run.predict(INPUTS["srl"][1]).words


def test_audio_is_a_file_or_samples_in_any_layout(loaded, tmp_path):
    run, file = loaded("asr"), sounds.record(tmp_path / "a.wav", "cab ab")
    result = run.predict(file)
    assert (result.text, result.source) == ("cab ab", str(file))
    assert [word.word for word in result.words] == ["cab", "ab"]
    assert all(0.1 < word.confidence <= 1 and word.start < word.end for word in result.words)
    assert result.segments[0].end == pytest.approx(soundfile.info(file).duration, abs=0.01)
    assert run.predict(str(file)) == result == run.predict(tmp_path)[0]

    stereo = np.tile(sounds.spoken("cab ab", 44100), (2, 1))
    layouts = [soundfile.read(file, dtype="int16"), (stereo, 44100), (stereo.T, np.float32(44100))]
    assert [x.text for x in run.predict(layouts)] == ["cab ab"] * 3


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        (np.zeros(800), "Give an audio file's path, or (samples, rate)"),
        ((16000, np.zeros(800)), "the rate is a ndarray"),
        ((np.zeros(800), 16), "the rate is 16,"),
        ((np.zeros(0), 16000), "no sound"),
        ((np.full(800, np.nan), 16000), "NaN"),
        ((np.zeros((20, 800)), 16000), "the shape (20, 800)"),
        ("absent.wav", "absent.wav: there is no such file"),
    ],
)
def test_bad_audio_is_explained(loaded, audio, message):
    assert message in str(loaded("asr").predict(audio, errors="return"))


@pytest.mark.slow
def test_an_export_carries_its_language_model(trained, tmp_path):
    """With a large bonus for each word, the search differs from the greedy reading."""
    settings = {"decoding": {"lm": "train", "lm_weight": 1, "word_bonus": 30}}
    run = tfkit.load(trained.copy("asr", tmp_path), settings)
    results, served = run.predict(INPUTS["asr"]), run.export(tmp_path / "served")
    assert [result.text for result in results] != ["cab ab", "bc", "ab ab ca"]
    shutil.rmtree(run.path)
    assert tfkit.load(served.rename(tmp_path / "moved")).predict(INPUTS["asr"]) == results


def test_replies_are_ranked_and_a_conversation_is_its_turns(loaded, trained):
    result = tfkit.load(trained("chatbot"), {"decoding.n_best": 3}).predict("so so sun")
    assert result.text == result.best[0].text == "It is hot."
    assert result.best[0].score > result.best[1].score > result.best[2].score
    assert loaded("chatbot").predict({"turns": ["so so sun", "x", "hm rain"]}).text == "Wet 🙂"


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda run, served: served.evaluate(), "is an export, which only predicts"),
        (lambda run, served: served.model, "is an export"),
        (lambda run, served: tfkit.load(served.path, {"decoding.span_bonus": 1}), "on an export"),
        (lambda run, served: tfkit.load(run.path, {"model.units": 1}), "Only decoding"),
        (lambda run, served: tfkit.load(run.path / "absent"), "does not exist"),
        (lambda run, served: run.export("unmade", format="tflite"), "no export format"),
        (lambda run, served: run.predict("a", errors="ignore"), '"raise" or "return"'),
        (lambda run, served: run.predict("a", words=["a"]), "either an input"),
        (lambda run, served: run.predict(), "either an input"),
        (lambda run, served: run.evaluate(split="train"), '"test" or "dev"'),
    ],
)
def test_a_wrong_call_is_explained(loaded, use, message):
    with pytest.raises(tfkit.UsageError, match=message):
        use(loaded("tagger"), loaded("tagger", "export"))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("assets.extra/tfkit.json", b'{"format_version": 99}', "Upgrade tfkit"),
        ("assets.extra/tfkit.json", b"{", "cannot be read"),
        ("assets.extra/tfkit.json", None, "lacks assets.extra"),
        ("saved_model.pb", b"half", "is damaged"),
        ("variables/variables.index", None, "is damaged"),
    ],
)
def test_a_damaged_export_is_explained(trained, tmp_path, file, content, message):
    copy = shutil.copytree(trained.export("tagger"), tmp_path / "copy")
    (copy / file).unlink() if content is None else (copy / file).write_bytes(content)
    with pytest.raises(tfkit.DataError, match=message):
        tfkit.load(copy)
