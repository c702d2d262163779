"""A learning rate that fits its warm-up and decay into a number of epochs, a time, or both."""

import time
from typing import Any

import keras

# What the process needs to write its last files and leave.
EXIT_SECONDS = 3


class Schedule(keras.callbacks.Callback):
    """Warms up, holds `peak`, then falls linearly to zero over the last `decay_fraction`.

    Progress is by steps or by the clock, whichever is further on. At `deadline`, a
    `time.monotonic()` value, it stops training, early by the time that ending an epoch takes.
    List it first, so that it can time the other callbacks' start and their ends of epochs.
    """

    def __init__(
        self,
        peak: float,
        *,
        warmup_steps: int,
        decay_fraction: float,
        total_steps: int | None,
        deadline: float | None,
    ) -> None:
        super().__init__()
        self._peak = peak
        self._warmup_steps = min(warmup_steps, total_steps // 10) if total_steps else warmup_steps
        self._decay_fraction = decay_fraction
        self._total_steps = total_steps
        self._deadline = deadline and deadline - EXIT_SECONDS
        self.steps = 0

    def on_train_begin(self, logs: Any = None) -> None:
        self._paused_at = time.monotonic()

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        now = time.monotonic()
        pause = now - self._paused_at
        # The pause before the first epoch includes tracing, so the next one replaces it.
        self._reserve: float = pause if epoch <= 1 else max(pause, self._reserve)
        if epoch == 0:
            self._started_at = now

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._paused_at = time.monotonic()
        # Another epoch needs the time to end this one, and then to end itself.
        if self._deadline and self._paused_at + 2 * self._reserve >= self._deadline:
            self.model.stop_training = True

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self.model.optimizer.learning_rate = self.rate()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.steps += 1
        if self.progress() >= 1:
            self.model.stop_training = True

    def progress(self) -> float:
        by_steps = self.steps / self._total_steps if self._total_steps else 0.0
        if self._deadline is None:
            return by_steps
        available = self._deadline - self._reserve - self._started_at
        by_clock = (time.monotonic() - self._started_at) / available if available > 0 else 1.0
        return min(max(by_steps, by_clock), 1.0)

    def rate(self) -> float:
        warm = (self.steps + 1) / (self._warmup_steps + 1)
        return self._peak * min(warm, 1.0, (1 - self.progress()) / self._decay_fraction)
