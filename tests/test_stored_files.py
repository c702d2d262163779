"""What earlier releases stored still opens, and gives the answers that it gave then."""

import re
import shutil

import keras
import pytest

import tfkit
from tests.fixtures import (
    make,
    make_deployed,
    make_encoder,
    make_format_2,
    make_gpt2,
    make_labelling,
    make_parses,
    make_tuned,
)
from tests.support import ROOT, read_json, succeeds, tfkit_command
from tfkit.inference.streaming import Argument


@pytest.fixture(
    scope="module", params=[pytest.param("format-1", marks=pytest.mark.slow), "format-1-resumable"]
)
def stored(request, tmp_path_factory):
    return unpacked(request.param, tmp_path_factory.mktemp(request.param))


def unpacked(name, folder):
    shutil.unpack_archive(ROOT / f"tests/fixtures/{name}.tar.xz", folder, filter="data")
    return folder


def answer(stored, name):
    return read_json(stored / "answers.json").get(name) or pytest.skip(f"This set has no {name}.")


def assert_holds(got, expected):
    """A later release may add keys."""
    if isinstance(expected, dict):
        for key in expected:
            assert_holds(got[key], expected[key])
    elif isinstance(expected, list):
        for pair in zip(got, expected, strict=True):
            assert_holds(*pair)
    else:
        assert got == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("recipe", make.SETTINGS)
def test_a_run_folder(stored, recipe):
    expected = answer(stored, recipe)
    assert_holds(make.predictions(stored, recipe), expected)
    succeeds(tfkit_command("report", stored / f"{recipe}-run"))


def without_confidence(value):
    if isinstance(value, dict):
        unknown = ("confidence", "confidences", "score", *["start", "end"] * ("word" in value))
        return {k: without_confidence(x) for k, x in value.items() if k not in unknown}
    return list(map(without_confidence, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("recipe", make.SETTINGS)
@pytest.mark.slow
def test_an_export_with_no_card_gives_its_runs_results_without_confidence(recipe, tmp_path):
    runs, exports = (
        unpacked("format-1-resumable", tmp_path),
        unpacked("format-1-exports", tmp_path / "x"),
    )
    inputs = [Argument(str(runs / x if recipe == "asr" else x)) for x in make.INPUTS[recipe]]
    served = tfkit.load(exports / recipe)
    got, expected = (
        [result.to_dict() for result in run.predict(inputs)]
        for run in (served, tfkit.load(runs / f"{recipe}-run"))
    )
    assert served.recipe == recipe
    assert without_confidence(got) == without_confidence(expected)
    assert set(re.findall(r"'(?:confidence|score)': (\w+)", str(got))) == {"None"}


@pytest.mark.slow
def test_a_run_with_frozen_and_tuned_encoder_layers(tmp_path):
    stored = unpacked("format-1-encoder", tmp_path)
    assert_holds(make_encoder.predictions(stored), read_json(stored / "answers.json"))


@pytest.mark.slow
def test_a_stopped_run_whose_whole_encoder_trains(tmp_path):
    stored = unpacked("format-1-tuned", tmp_path / "stored")
    assert_holds(make_encoder.predictions(stored), answer(stored, "predicted"))
    losses = make_tuned.resumed_losses(stored, tmp_path / "run")
    assert losses == pytest.approx(answer(stored, "resumed"), rel=1e-3)


@pytest.mark.slow
def test_a_stopped_run_goes_on(stored, tmp_path):
    expected = answer(stored, "stopped")
    assert make.resumed_losses(stored, tmp_path / "run") == pytest.approx(expected, rel=1e-2)


@pytest.mark.parametrize("head", ["crf", "ctc"])
def test_a_keras_file(stored, head):
    model = keras.saving.load_model(stored / f"{head}.keras")
    assert_holds(make.model_answers(model), answer(stored, head))


@pytest.mark.slow
@pytest.mark.parametrize("recipe", make.SETTINGS)
def test_a_run_and_its_export_of_format_2(recipe, tmp_path):
    stored = unpacked("format-2", tmp_path)
    for path in (f"{recipe}-run", f"{recipe}-export"):
        assert_holds(make_format_2.results(stored, path, recipe), answer(stored, recipe))


@pytest.mark.slow
def test_a_run_of_records_of_format_2_goes_on(tmp_path):
    stored = unpacked("format-2", tmp_path / "stored")
    losses = make_format_2.resumed_losses(stored, tmp_path / "run")
    assert losses == pytest.approx(answer(stored, "resumed"), rel=1e-2)


@pytest.mark.slow
@pytest.mark.parametrize("recipe", make_labelling.RECIPES)
def test_conventions_calibration_sentence_labels_and_found_predicates(recipe, tmp_path):
    stored = unpacked("format-2-labelling", tmp_path)
    for path in (f"{recipe}-run", f"{recipe}-export"):
        assert_holds(make_labelling.results(stored / path), answer(stored, recipe))


@pytest.mark.slow
@pytest.mark.parametrize("name", make_deployed.STORED)
def test_onnx_exports_and_a_seq2seq_run(name, tmp_path):
    stored = unpacked("format-2-deployed", tmp_path)
    assert_holds(make_deployed.results(stored, name), answer(stored, make_deployed.STORED[name]))


@pytest.mark.slow
def test_a_run_that_has_learnt_from_parses(tmp_path):
    stored = unpacked("format-2-parses", tmp_path)
    assert_holds(make_parses.results(stored / "srl-run"), answer(stored, "srl"))


@pytest.mark.slow
def test_a_run_and_an_export_of_gpt2(tmp_path):
    stored = unpacked("format-2-gpt2", tmp_path)
    for name in make_gpt2.STORED:
        assert_holds(make_gpt2.results(stored / name), answer(stored, "chatbot"))
