"""What a run writes down after each evaluation, and when it has stopped improving."""

import logging
import math
import time
from typing import Any, NamedTuple

import keras

from tfkit.runs.folder import RunFolder
from tfkit.runs.recipe import Evaluation, Recipe
from tfkit.training.checkpoints import save_weights
from tfkit.training.schedule import Schedule

_log = logging.getLogger(__name__)


class Best(NamedTuple):
    epoch: int
    dev: Evaluation


class Bookkeeping(keras.callbacks.Callback):
    """Logs metrics, keeps the best checkpoint, and stops after `patience` epochs without one."""

    def __init__(
        self,
        run: RunFolder,
        recipe: Recipe,
        schedule: Schedule,
        patience: int | None,
        began: float,
        keep: str = "best",
    ) -> None:
        super().__init__()
        self._run = run
        self._metric = f"val_{recipe.metric}"
        self._sign = 1 if recipe.higher_is_better else -1
        self._schedule = schedule
        self._patience = patience or math.inf
        self._began = began
        self._keep = keep
        self._best_score = -math.inf
        self._improved_in = 0
        self._latest = Evaluation({}, {}, [])
        self.best = Best(0, self._latest)

    def metrics_of(self, evaluation: Evaluation) -> dict[str, float]:
        """Holds on to an evaluation of dev, in case its epoch proves the best."""
        self._latest = evaluation
        return evaluation.metrics

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self._metric not in logs:
            return
        epoch += 1
        row = {
            "epoch": epoch,
            "steps": self._schedule.steps,
            "seconds": round(time.monotonic() - self._began, 1),
            "learning_rate": float(self.model.optimizer.learning_rate.numpy()),
            **{name: value if math.isfinite(value) else None for name, value in logs.items()},
        }
        self._run.log_epoch(row)
        score = self._sign * logs[self._metric]
        if score > self._best_score:
            self._improved_in = epoch
        is_best = score >= self._best_score  # Of equals, the later has trained more.
        self._best_score = max(score, self._best_score)
        if is_best or self._keep == "last":
            self.best = Best(epoch, self._latest)
            save_weights(self.model, self._run.best_checkpoint)
            self._run.update(best=row)
            self._run.write_evaluation("dev", self._latest)
        _log.info(
            "epoch %d: loss %.3f, dev %s %.4g%s, %.0f s",
            *(epoch, logs["loss"], self._metric.removeprefix("val_"), logs[self._metric]),
            *(" (best)" if is_best else "", row["seconds"]),
        )
        if epoch - self._improved_in >= self._patience:
            _log.info("Stopping early: dev has not improved for %d epochs.", self._patience)
            self.model.stop_training = True
