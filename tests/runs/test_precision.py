import json
import shutil

import numpy as np
import pytest

import tfkit
from tests import processes
from tests.support import ROOT, read_json
from tfkit.runs import precision

TAGGED = ROOT / "recipes/tagger/sample"


@pytest.mark.parametrize(
    ("setting", "facts", "is_native", "expected"),
    [
        ("auto", None, True, "bfloat16"),
        ("auto", None, False, "float32"),
        ("auto", {"precision": "bfloat16"}, False, "bfloat16"),
        ("auto", {"precision": "float32"}, True, "float32"),
        ("auto", {"recipe": "tagger"}, True, "float32"),
        ("float32", {"precision": "bfloat16"}, True, "float32"),
        ("bfloat16", None, False, "bfloat16"),
    ],
)
def test_auto_follows_the_machine_until_a_run_has_begun(
    setting, facts, is_native, expected, monkeypatch, caplog
):
    monkeypatch.setattr(precision, "multiplies_bfloat16", lambda: is_native)
    assert precision.choose(setting, facts) == expected
    assert ("would train faster" in caplog.text) == (expected == "bfloat16" and not is_native)


def test_the_record_keeps_each_precision_that_a_run_has_had():
    facts = precision.as_facts("bfloat16", None)
    for chosen in ("bfloat16", "float32", "float32", "bfloat16"):
        facts |= precision.as_facts(chosen, facts)
    assert facts == {"precision": "bfloat16", "earlier_precisions": ["bfloat16", "float32"]}
    assert precision.as_facts("bfloat16", {"recipe": "tagger"})["earlier_precisions"] == ["float32"]


@pytest.mark.slow
def test_a_run_in_bfloat16_resumes_exactly_on_another_machine_and_serves_float32(
    monkeypatch, tmp_path
):
    def train(name, *, is_native, **options):
        monkeypatch.setattr(precision, "multiplies_bfloat16", lambda: is_native)
        settings = {"data.boundaries": [99], "data.batch_size": 16, "model.units": 128}
        out = tmp_path / name
        return tfkit.train("tagger", data=TAGGED, out=out, epochs=3, settings=settings, **options)

    whole, plain = train("whole", is_native=True), train("plain", is_native=False)
    losses = [run.history[-1]["loss"] for run in (whole, plain)]
    assert losses[0] != losses[1]
    assert losses[0] == pytest.approx(losses[1], rel=0.02)

    moved = shutil.copytree(whole.path, tmp_path / "moved")
    for path in moved.glob(f"checkpoints/step-*{processes.newest_step(moved)}.npz*"):
        path.unlink()
    assert 0 < processes.newest_step(moved) < processes.newest_step(whole.path)
    facts = read_json(moved / "run.json")
    (moved / "run.json").write_text(json.dumps(facts | {"status": "interrupted"}))
    train("moved", is_native=False, resume=True)
    assert read_json(moved / "run.json")["precision"] == "bfloat16"
    np.testing.assert_equal(*map(processes.final_variables, (moved, whole.path)))

    served = tfkit.load(whole.export(tmp_path / "served"))
    assert served.predict("Anna left Oslo.").tags == whole.predict("Anna left Oslo.").tags
    assert "DT_BFLOAT16" not in str(graph_of(tmp_path / "served").library)


def graph_of(folder):
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    return SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0].graph_def
