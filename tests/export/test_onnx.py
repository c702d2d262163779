"""ONNX exports against the runs that they come from."""

import dataclasses
import json
import shutil
import sys

import numpy as np
import onnx
import pytest

import tfkit
from tests import sounds
from tests.fixtures import make_encoder, make_labelling
from tests.support import ROOT, python, succeeds, tfkit_command
from tests.test_stored_files import assert_holds, unpacked
from tfkit.export.card import read_card
from tfkit.export.onnx import writing

TEXTS = [make_labelling.TEXT, "Hi", "", "Zoë met 語 42 times. " + "Anna left Oslo and " * 40]


def assert_same(export, run, inputs, **options):
    found, expected = (
        [x.to_dict() for x in tfkit.load(path, **options).predict(inputs)] for path in (export, run)
    )
    assert_holds(found, expected)


@pytest.mark.parametrize("recipe", ["tagger", "srl"])
def test_text_gets_the_runs_results_and_scores(trained, recipe):
    run, export = trained(recipe), trained.export(recipe, "onnx")
    assert_same(export, run, [*TEXTS, {"words": ["She", "sent", "it"]}])
    if recipe == "srl":
        assert_same(export, run, [{"text": TEXTS[0], "predicates": [9, 3]}])
    opened = tfkit.Run(run)._trained
    records = list(opened.read_test().records)
    given = records, opened.task.evaluation_batches(records)
    found = opened.task.score_export(*given, tfkit.load(export)._predictor())
    assert found.scores == opened.task.score(*given).scores


@pytest.mark.parametrize("settings", [None, {"decoding.boost": ["cab"]}])
def test_a_recording_gets_the_runs_words_and_times(trained, settings):
    inputs = [
        (sounds.spoken(" ".join(sounds.WORDS * n), rate), rate)
        for n, rate in [(1, 8000), (3, 16000)]
    ]
    inputs += [(np.zeros(900), 16000), (np.ones(1), 16000)]
    assert_same(trained.export("asr", "onnx"), trained("asr"), inputs, settings=settings)


@pytest.mark.slow
@pytest.mark.parametrize("setting", [{"decoding.lm": "train"}, {"decoding.beam_width": 4}])
def test_the_runs_search_comes_along(trained, setting, tmp_path):
    run = tfkit.load(trained.copy("asr", tmp_path), setting)
    export, audio = run.export(tmp_path / "out", "onnx"), (sounds.spoken("ab cab"), sounds.RATE)
    assert "search" in read_card(export)
    assert_holds(tfkit.load(export).predict(audio).to_dict(), run.predict(audio).to_dict())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stored", "recipe"),
    [
        ("format-2-labelling", "tagger"),
        ("format-1-resumable", "srl"),
        ("format-1-resumable", "asr"),
    ],
    ids=["sentence labels", "no finder", "the mean of the clip"],
)
def test_a_stored_run_of_another_shape(stored, recipe, tmp_path):
    run = unpacked(stored, tmp_path) / f"{recipe}-run"
    inputs = {
        "tagger": TEXTS,
        "srl": [{"text": TEXTS[0], "predicates": [4]}],
        "asr": [(sounds.spoken("ab ca"), sounds.RATE)],
    }
    assert_same(tfkit.Run(run).export(tmp_path / "out", "onnx"), run, inputs[recipe])


@pytest.mark.slow
def test_an_encoder_in_windows_and_in_8_bits(tmp_path):
    make_encoder.write_encoder(tmp_path / "bert")
    model = {"encoder": str(tmp_path / "bert"), "encoder_layers": [1, 2], "frozen_layers": 1}
    settings = {"model": model | {"units": 8}, "data.boundaries": [99]}
    data, run = ROOT / "recipes/tagger/sample", tmp_path / "run"
    tfkit.train("tagger", data=data, out=run, epochs=3, settings=settings)
    assert_same(tfkit.Run(run).export(tmp_path / "float", "onnx"), run, TEXTS)
    printed = succeeds(
        tfkit_command("export", run, "--out", tmp_path / "int", "--format=ONNX", "--int8")
    )
    scores = read_card(tmp_path / "int")["scores"]
    assert (
        f"{scores['dev']['f1']:.2f} as trained, and {scores['dev in 8 bits']['f1']:.2f}" in printed
    )
    readme = (tmp_path / "int/README.md").read_text()
    assert "- Pretrained model: bert\n" in readme
    assert "Scores on dev in 8 bits" in readme

    exact, rough = (tfkit.load(tmp_path / name) for name in ("float", "int"))
    alone = rough.predict(TEXTS[0])
    assert_holds(
        rough.predict([TEXTS[0], TEXTS[0].upper(), "x " * 25])[0].to_dict(), alone.to_dict()
    )
    errors = np.abs(np.subtract(alone.confidences, exact.predict(TEXTS[0]).confidences))
    assert errors.max() > 0
    assert np.median(errors) < 0.01


@pytest.mark.parametrize("recipe", ["tagger", "srl", "asr"])
def test_the_graph_is_standard_and_its_card_says_what_it_is(trained, recipe):
    export = trained.export(recipe, "onnx")
    model = onnx.load(export / "model.onnx")
    onnx.checker.check_model(model)
    assert [x.domain for x in model.opset_import] == [""]
    readme = (export / "README.md").read_text()
    assert all(f"- `{x.name}`, " in readme for x in [*model.graph.input, *model.graph.output])
    assert "Scores on dev in training: " in readme
    assert f"tfkit {tfkit.__version__}, tensorflow" in readme
    assert str(export.parent) not in readme + (export / "assets.extra/tfkit.json").read_text()


def test_loading_imports_nothing_heavy_and_turns_telemetry_off(trained):
    code = """
import os, sys, tfkit

def refuse_telemetry(event, arguments):
    if event == "import" and arguments[0].startswith("onnxruntime"):
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"

del os.environ["ORT_DISABLE_TELEMETRY"]
sys.addaudithook(refuse_telemetry)
tfkit.load(sys.argv[1]).predict("Hi")
print(*sys.modules)
"""
    modules = succeeds(python("-c", code, trained.export("tagger", "onnx"))).split()
    assert "onnxruntime" in modules
    assert not {"tensorflow", "keras", "onnx", "pydantic", "soundfile"} & set(modules)


def test_an_export_with_other_answers_is_not_written(trained, tmp_path):
    task = tfkit.Run(trained("tagger"))._trained.task
    serving, form = task.serving(), task.onnx()
    vocabulary = json.loads(form.files["vocabulary.json"])
    shifted = vocabulary | {"characters": vocabulary["characters"][1:]}
    form = dataclasses.replace(form, files={"vocabulary.json": json.dumps(shifted).encode()})
    card = serving.card | {"versions": {}}
    with pytest.raises(tfkit.CheckError, match="disagree on"):
        writing.export(form, card, serving.backend(), task.probes(), tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("recipe", "options", "message"),
    [
        ("chatbot", {"format": "onnx"}, "chatbot cannot be exported as ONNX, since its search"),
        ("tagger", {"format": "tflite"}, 'Give "savedmodel" or "onnx"'),
        ("tagger", {"int8": True}, "Give --format onnx too"),
        ("tagger", {"format": "onnx", "int8": True}, "a pretrained encoder, and .* has none"),
    ],
)
def test_what_cannot_be_exported_is_refused(trained, recipe, options, message, tmp_path):
    with pytest.raises(tfkit.UsageError, match=message):
        tfkit.Run(trained(recipe)).export(tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_without_the_extra_it_says_what_to_install(trained, monkeypatch, tmp_path):
    run = trained("tagger")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.delitem(sys.modules, "tfkit.inference.onnx.session", raising=False)
    with pytest.raises(tfkit.UsageError, match=r"needs onnxruntime.*'\.\[onnx\]'"):
        tfkit.Run(run).export(tmp_path / "out", "onnx")


@pytest.mark.parametrize("name", ["model.onnx", "vocabulary.json", "assets.extra/tfkit.json"])
@pytest.mark.parametrize("is_lost", [False, True])
def test_a_damaged_or_lost_file_is_named(trained, name, is_lost, tmp_path):
    export = shutil.copytree(trained.export("tagger", "onnx"), tmp_path / "copy")
    (export / "README.md").write_text("Its owner may rewrite this.")
    tfkit.load(export)
    with pytest.raises(tfkit.UsageError, match="Give its folder"):
        tfkit.load(export / "model.onnx")
    if is_lost:
        (export / name).unlink()
    else:
        (export / name).write_text(json.dumps({"format_version": 1}))
    with pytest.raises(tfkit.DataError, match=name):
        tfkit.load(export)


def test_a_recording_given_to_a_tagger_is_one_error(trained, tmp_path):
    sounds.record(tmp_path / "a.wav")
    (error,) = tfkit.load(trained.export("tagger", "onnx")).predict(
        tmp_path / "a.wav", errors="return"
    )
    assert "this is audio, and not text" in str(error)
