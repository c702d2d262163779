import logging

import pytest

import tfkit
from tests.support import ROOT, json_lines


@pytest.mark.slow
def test_the_log_says_when_dev_is_scored_and_on_how_much(caplog, tmp_path):
    caplog.set_level(logging.INFO, "tfkit")
    settings = {"data.boundaries": [99], "data.batch_size": 999, "model.units": 8}
    settings |= {"training.evaluation_steps": 3, "training.dev_examples": 4}
    data = ROOT / "recipes/tagger/sample"
    run = tfkit.train("tagger", data=data, out=tmp_path / "run", epochs=7, settings=settings)

    assert "batches: 2 an epoch" in caplog.text
    assert "dev: scored every 2 epochs, and after the first and the last" in caplog.text
    assert "dev: training scores 4 of its 10 examples" in caplog.text
    rows = json_lines((run.path / "metrics.jsonl").read_text())
    assert [row["steps"] for row in rows] == [2, 4, 8, 12, 14]
