"""Predicting, scoring what was predicted, and going on from a run."""

import json
import logging
import shutil
import unicodedata

import pytest

import tfkit
from tests.api.test_start_from import new_records
from tests.support import read_json
from tfkit.results import to_conll, to_doccano

DOCUMENT = "Hello,\n\nAnna Berg moved to New\nYork. Omar left. play Jolene nöw! He saw Oslo.\n\nBo"


@pytest.fixture(scope="module")
def labelling(tmp_path_factory):
    """A run that labels whole texts too, and reads a line's sentences together."""
    out = tmp_path_factory.mktemp("loop") / "run"
    texts = [("Anna Berg left. She saw Oslo.", 9, "trip"), ("Zoë plays. Play it now.", 3, "music")]
    records = [
        {"text": f"{x} {i}", "spans": [[0, n, "PER"]], "label": y}
        for x, n, y in texts
        for i in range(20)
    ]
    settings = {"model.units": 32, "training.warmup_steps": 1, "training.learning_rate": 0.02}
    return tfkit.train("tagger", train=records, out=out, epochs=8, settings=settings)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "write"), [("a.conll", to_conll), ("a.jsonl", to_doccano)])
def test_what_is_predicted_scores_100(labelling, tmp_path, name, write):
    texts = [DOCUMENT, "Zoë plays. Anna Berg left. " * 400, unicodedata.normalize("NFD", DOCUMENT)]
    results = labelling.predict(texts)
    assert len(results[0].passages) > 3
    assert results[0].confidences == pytest.approx(results[2].confidences, abs=1e-3)
    (tmp_path / name).write_text("".join(map(write, results)))
    evaluation = labelling.evaluate(tmp_path / name)
    assert (evaluation.scores["f1"], evaluation.scores["label_accuracy"]) == (100, 100)
    found = [x for row in evaluation.predictions for x in row["confidence"]]
    assert found == pytest.approx([x for y in results for x in y.confidences], abs=1e-3)


@pytest.mark.slow
def test_runs_that_split_text_apart_are_still_compared(labelling):
    records = [{"text": "Zoë plays. Play it now.", "spans": [[0, 3, "PER"]]}]
    other = tfkit.Run(labelling.path, {"decoding.words": "whitespace"})
    assert other.evaluate(records).predictions[0]["words"][1] == "plays."
    with pytest.warns(tfkit.DataWarning, match="split this text into different words"):
        tfkit.compare(labelling, other, data=records)


@pytest.mark.slow
def test_each_sentence_label_is_scored_and_files_of_one_name_are_kept_apart(labelling, tmp_path):
    for folder, label in [("a", "music"), ("b", "trip"), ("a", "music")]:
        (path := tmp_path / folder / "new.jsonl").parent.mkdir(exist_ok=True)
        path.write_text(
            json.dumps(
                {"text": "Zoë plays. Play it now.", "spans": [[0, 3, "PER"]], "label": label}
            )
        )
        labelling.evaluate(path)
    found = {
        x.name: read_json(x)["by_sentence_label"] for x in labelling.path.glob("eval/on-new*.json")
    }
    counts = {k: {y: (z["gold"], z["correct"]) for y, z in x.items()} for k, x in found.items()}
    assert counts == {
        "on-new.jsonl.json": {"music": (1, 1)},
        "on-new.jsonl-2.json": {"trip": (1, 0), "music": (0, 0)},
    }
    page = labelling.report(tmp_path / "a.html").read_text()
    assert all(x in page for x in ("<th>sentence label", "1 wrong label", str(tmp_path / "b")))


@pytest.mark.slow
def test_a_run_that_goes_on_keeps_the_test_and_knows_what_it_has_seen(
    trained, tmp_path, caplog, monkeypatch
):
    def go_on(source, out, **data):
        return tfkit.train("tagger", out=tmp_path / out, start_from=source, epochs=0, **data)

    first, records = trained.copy("tagger", tmp_path), new_records("tagger", tmp_path)
    (new := tmp_path / "new.jsonl").write_text("\n".join(map(json.dumps, records[2:])))
    second = go_on(first, "second", train=new)
    assert {x["verdict"] for x in tfkit.compare(first, second).differences} == {"same"}

    third = go_on(second.path, "third", train=records[1:], test=records[:1])
    monkeypatch.setattr(logging.getLogger("tfkit"), "propagate", True)
    last = go_on(third.path, "last", train=records)
    assert "The new train has 1 example of the earlier run's test" in caplog.text
    shutil.rmtree(third.path)
    assert [x["words"] for x in last.evaluate().predictions] == [records[0]["tokens"]]
    with pytest.warns(tfkit.DataWarning, match=r"was trained on .*new\.jsonl"):
        last.evaluate(new)
