import json

import numpy as np
import pytest

from tests.support import normal
from tests.training.scenarios import dense
from tfkit.callbacks import SafeEvaluation
from tfkit.errors import UsageError
from tfkit.recipes import get_recipe
from tfkit.runs.callbacks import TrackBestEpoch
from tfkit.runs.folder import RunFolder
from tfkit.tasks.config import Config
from tfkit.training.optimizers.schedule import Schedule
from tfkit.validation.findings import Report


def create(run, recipe):
    with run.writing(resume=False):
        run.create(Config(recipe=recipe), {}, {}, {}, Report({}, []), {})


def tracked(run, recipe, keep, **scores):
    """Fit with these dev scores, of which the first are those of the check before training."""
    model, data = dense(), (normal(4, 3), normal(4, 1))
    create(run, recipe)
    weights = []

    def score(model, _):
        weights.append(model.get_weights())
        return {name: values[len(weights) - 1] for name, values in scores.items()}

    schedule = Schedule(0.1, warmup_steps=0, decay_fraction=1, total_steps=9, began=0, seconds=None)
    tracker = TrackBestEpoch(run, get_recipe(recipe), schedule, patience=2, keep=keep)
    model.compile("sgd", "mse")
    model.fit(
        *data, epochs=9, verbose=0, callbacks=[schedule, SafeEvaluation(data, score=score), tracker]
    )
    return model, weights


@pytest.mark.parametrize(("keep", "epoch"), [("best", 2), ("last", 4)])
def test_a_checkpoint_is_kept_and_a_plateau_stops_the_run(keep, epoch, tmp_path):
    run = RunFolder(tmp_path)
    model, weights = tracked(run, "srl", keep, f1=[0, 10, 30, 20, 25, 99])

    rows = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert [row["val_f1"] for row in rows] == [10, 30, 20, 25]
    assert run.facts()["best"] == rows[epoch - 1]
    model.load_weights(run.best_checkpoint)
    np.testing.assert_equal(model.get_weights(), weights[epoch])


@pytest.mark.parametrize(
    ("recipe", "other"), [("srl", "predicate_f1"), ("tagger", "label_accuracy")]
)
def test_an_epoch_is_not_the_best_while_another_output_has_learnt_nothing(recipe, other, tmp_path):
    run = RunFolder(tmp_path)
    scores = {"f1": [0, 96, 90, 93, 92, 88, 99], other: [0, 0, 40, 97, 97, 100, 100]}
    tracked(run, recipe, "best", **scores)
    assert (run.facts()["best"]["epoch"], len(run.logged_epochs())) == (3, 5)


def test_a_folder_is_claimed_once(tmp_path):
    create(RunFolder(tmp_path), "first")
    with pytest.raises(UsageError, match="already exists"):
        create(RunFolder(tmp_path), "second")
    assert "first" in (tmp_path / "config.yaml").read_text()
