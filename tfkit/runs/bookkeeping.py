"""What a run writes down after each evaluation, and when it has stopped improving."""

import logging
import math
import time
from typing import Any

import keras

from tfkit.runs.folder import RunFolder
from tfkit.runs.recipe import Recipe
from tfkit.training.checkpoints import save_weights
from tfkit.training.schedule import Schedule

_log = logging.getLogger(__name__)


class Bookkeeping(keras.callbacks.Callback):
    """Logs metrics, keeps the best checkpoint, and stops after `patience` epochs without one."""

    def __init__(
        self, run: RunFolder, recipe: Recipe, schedule: Schedule, patience: int | None, began: float
    ) -> None:
        super().__init__()
        self._run = run
        self._metric = f"val_{recipe.metric}"
        self._sign = 1 if recipe.higher_is_better else -1
        self._schedule = schedule
        self._patience = patience or math.inf
        self._began = began
        self._best_score = -math.inf
        self._improved_in = 0
        self.best: dict[str, Any] = {}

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
        if score >= self._best_score:  # Of equals, the later has trained more.
            self._best_score, self.best = score, row
            save_weights(self.model, self._run.best_checkpoint)
            self._run.update(best=row)
        _log.info(
            "epoch %d: loss %.3f, dev %s %.2f%s, %.0f s",
            *(epoch, logs["loss"], self._metric.removeprefix("val_"), logs[self._metric]),
            *(" (best)" if self.best is row else "", row["seconds"]),
        )
        if epoch - self._improved_in >= self._patience:
            _log.info("Stopping early: dev has not improved for %d epochs.", self._patience)
            self.model.stop_training = True
