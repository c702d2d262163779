"""Stopping a run that has diverged."""

import collections
import logging
from typing import Any

import keras

from tfkit.training.model import Model

_log = logging.getLogger(__name__)


class TerminateOnNaN(keras.callbacks.Callback):
    """Stops `fit` when steps keep having a non-finite loss or gradient.

    `tfkit.Model` skips such steps, so the model is left with its last good weights. The run stops
    when `patience` of the last `window` steps were skipped, or every step of an epoch.

    Attributes:
        reason: Why it stopped the run, or None if it did not.
    """

    def __init__(self, patience: int = 10, window: int = 100) -> None:
        super().__init__()
        if not 1 <= patience <= window:
            raise ValueError(f"Expected 1 <= patience <= window, got {patience} and {window}.")
        self.patience = patience
        self.window = window
        self.reason: str | None = None

    def on_train_begin(self, logs: Any = None) -> None:
        if not isinstance(self.model, Model):
            raise TypeError(
                "TerminateOnNaN needs a tfkit.Model, whose step protects the weights; got "
                f"{type(self.model).__name__}. Build it with tfkit.Model(inputs, outputs)."
            )
        self.reason = None
        self._total = self.model.skipped_steps
        calls = max(1, self.window // self.model.steps_per_execution)
        self._recent: collections.deque[int] = collections.deque(maxlen=calls)

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch = epoch + 1
        self._total_before_epoch = self._total
        self._updated_in_epoch = False

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        skipped, self._total = self.model.skipped_steps - self._total, self.model.skipped_steps
        self._recent.append(skipped)
        self._updated_in_epoch |= skipped == 0
        if sum(self._recent) >= self.patience:
            steps = len(self._recent) * self.model.steps_per_execution
            self._stop(f"{sum(self._recent)} of the last {steps} steps")

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        skipped = self._total - self._total_before_epoch
        if self.reason or not skipped:
            return
        if self._updated_in_epoch or self.model.steps_per_execution > 1:
            _log.warning("Epoch %d skipped %d step(s) that were not finite.", self._epoch, skipped)
        else:
            self._stop("every step")

    def _stop(self, steps: str) -> None:
        self.reason = f"In epoch {self._epoch}, {steps} had a non-finite loss or gradient."
        self.model.stop_training = True
        _log.warning("%s Stopping with the last good weights.", self.reason)
