"""Predicting, scoring what was predicted, and going on from a run."""

import unicodedata

import pytest

import tfkit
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
