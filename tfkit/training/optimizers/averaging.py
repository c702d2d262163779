"""A moving average of a model's weights, whose window grows with the run.

This is Shamir and Zhang's (2013) polynomial-decay averaging. Unlike a fixed decay, it forgets the
first weights as well in a run of 300 steps as in one of 300,000.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from tfkit.training.fit_state import fit_state_of

_EVERY = 4  # Steps. Neighbouring ones differ little.


class AverageWeights(keras.callbacks.Callback):
    """Averages over about the last `share` of the steps so far."""

    def __init__(self, share: float) -> None:
        super().__init__()
        self._share = share
        self._means: list[np.ndarray] = []

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        samples, rest = divmod(fit_state_of(self).monitor.steps, _EVERY)
        if not rest:
            latest, rate = self._latest(), 1 / max(self._share * samples, 1)
            pairs = zip(self._means or latest, latest, strict=True)
            self._means = [mean + rate * (weight - mean) for mean, weight in pairs]

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        """Give the model the averaged weights, and afterwards its own again."""
        if not self._means:
            yield
            return
        own = self._latest()
        self._assign(self._means)
        try:
            yield
        finally:
            self._assign(own)

    def get_state(self) -> dict[str, Any]:
        return {"means": self._means}

    def set_state(self, state: dict[str, Any]) -> None:
        self._means = list(state["means"])

    def _latest(self) -> list[np.ndarray]:
        return [weight.numpy() for weight in self.model.trainable_weights]

    def _assign(self, values: list[np.ndarray]) -> None:
        for weight, value in zip(self.model.trainable_weights, values, strict=True):
            weight.assign(value)
