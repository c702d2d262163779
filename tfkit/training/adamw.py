"""AdamW with a lower rate for pretrained weights."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf


class AdamW(keras.optimizers.AdamW):
    """`pretrained` weights move at `pace` times the rate, and do not decay."""

    def __init__(
        self,
        *args: Any,
        pretrained: Sequence[keras.Variable] = (),
        pace: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self._pretrained, self._pace = frozenset(map(self._var_key, pretrained)), pace
        self.exclude_from_weight_decay(list(pretrained))

    def update_step(self, gradient: tf.Tensor, variable: Any, learning_rate: tf.Tensor) -> None:
        super().update_step(gradient, variable, self.rate_of(variable, learning_rate))

    def rate_of(self, variable: Any, learning_rate: tf.Tensor) -> tf.Tensor:
        is_pretrained = self._var_key(variable) in self._pretrained
        return self._pace * learning_rate if is_pretrained else learning_rate
