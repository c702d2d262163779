"""A run's kept graph: that it is used, and never in place of what the run now is."""

import json
import os

import pytest

import tfkit
from tests.api.test_predict import INPUTS
from tests.support import python, read_json, succeeds
from tfkit.files import hash_file
from tfkit.runs import graph_cache
from tfkit.training.resume.checkpoints import save_weights

TEXT = "Anna Berg moved to Oslo."


@pytest.fixture(autouse=True)
def graphs(tmp_path, monkeypatch):
    monkeypatch.setenv("TFKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("tfkit.process._keeps_graphs", True)
    return tmp_path / "cache/graphs"


def answer(folder, inputs=TEXT):
    """Return the results, and whether the model had to be built for them."""
    run = tfkit.load(folder)
    return run.predict(inputs), "task" in vars(run._trained)


@pytest.mark.filterwarnings("ignore:Train never had")
@pytest.mark.parametrize("recipe", [*INPUTS, "seq2seq"])
def test_a_kept_graph_gives_the_models_answers(trained, recipe):
    inputs = INPUTS.get(recipe, ["one two", "three ten"])
    expected, was_built = answer(trained(recipe), inputs)
    assert was_built
    assert answer(trained(recipe), inputs) == (expected, False)


def test_other_weights_settings_or_calibration_have_another_graph(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(graph_cache, "MOST_GRAPHS", 2)
    run = trained.copy("tagger", tmp_path)
    first, _ = answer(run)
    assert first.spans

    config = (run / "config.yaml").read_text()
    (run / "config.yaml").write_text(config.replace("span_bonus: 0.0", "span_bonus: -20.0"))
    assert answer(run)[0].spans != first.spans
    (run / "config.yaml").write_text(config)
    assert answer(run) == (first, False)

    (run / "run.json").write_text(json.dumps(read_json(run / "run.json") | {"calibration": {}}))
    assert answer(run)[1]

    model = tfkit.Run(run).model
    model.crf.bias.assign([100.0 * (tag == "O") for tag in model.crf.tags])
    save_weights(model, run / "checkpoints/best.weights.h5")
    assert not answer(run)[0].spans
    assert len(list((tmp_path / "cache/graphs").iterdir())) == 2


def test_a_graph_that_is_damaged_or_another_users_is_not_used(trained, graphs, monkeypatch):
    expected = answer(trained("tagger"))
    (entry,) = graphs.iterdir()
    (weights,) = entry.glob("variables/*.data-*")
    weights.write_bytes(bytes(weights.stat().st_size))
    assert answer(trained("tagger")) == expected
    assert not answer(trained("tagger"))[1]
    monkeypatch.setattr(os, "getuid", lambda: entry.stat().st_uid + 1)
    assert answer(trained("tagger")) == expected


def test_a_damaged_run_is_refused_though_its_graph_is_kept(trained, tmp_path):
    run = trained.copy("tagger", tmp_path)
    answer(run)
    hash_file(run / "checkpoints/best.weights.h5").write_text("0" * 64)
    with pytest.raises(tfkit.DataError, match="is damaged"):
        answer(run)


def test_a_cache_that_cannot_be_written_only_warns(trained, graphs, caplog):
    graphs.parent.write_text("")
    assert answer(trained("tagger"))[0].spans
    assert "Set TFKIT_CACHE" in caplog.text


def test_no_graph_is_kept_of_what_may_change_unseen(trained, tmp_path, graphs):
    run, words = trained.copy("asr", tmp_path), tmp_path / "words.txt"
    words.write_text("ab\n")
    config = (run / "config.yaml").read_text()
    (run / "config.yaml").write_text(config.replace("word_list: null", f"word_list: {words}"))
    tfkit.load(run)
    (run / "config.yaml").write_text(config)
    (run / "run.json").write_text(json.dumps(read_json(run / "run.json") | {"status": "training"}))
    tfkit.load(run)
    assert not graphs.exists()


@pytest.mark.slow
def test_a_kept_graph_and_an_export_answer_without_keras(trained):
    program = """
import sys, tfkit
tfkit.configure_process()
assert all(tfkit.load(folder).predict("Anna left Oslo.").spans for folder in sys.argv[1:])
print("keras" in sys.modules)
from tensorflow.keras.optimizers import Adam
"""
    folders = trained("tagger"), trained.export("tagger")
    assert [succeeds(python("-c", program, *folders)) for _ in range(2)] == ["True\n", "False\n"]
