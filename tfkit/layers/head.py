"""The base of the heads: output layers that return predictions and attach their own loss."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tfkit.keras_internals import mask_of, restorable
from tfkit.layers import jit
from tfkit.ops.kernels import as_mask


class RowLosses(NamedTuple):
    values: tf.Tensor  # [B]
    counted: tf.Tensor  # [B]: true for the rows that are in the mean.
    left_out: tf.Tensor | None = None  # [B]: true for rows that have a target but cannot train.


HeadLoss = Callable[[tf.Tensor], RowLosses]


def with_loss(predictions: tf.Tensor, loss: HeadLoss, head: "Head | None" = None) -> tf.Tensor:
    """Attach a loss and its head to an output. They travel on the tensor, as a Keras mask does."""
    predictions._tfkit_loss, predictions._tfkit_head = loss, head
    return predictions


def loss_of(predictions: tf.Tensor) -> HeadLoss | None:
    return getattr(predictions, "_tfkit_loss", None)


def head_of(predictions: tf.Tensor) -> "Head | None":
    return getattr(predictions, "_tfkit_head", None)


@restorable
class Head(keras.layers.Layer):
    """Projects features [B, T, D] to `size` scores in at least float32, and outputs ids [B, T]."""

    supports_jit = jit.supported_if()

    def __init__(
        self, size: int, *, kernel_initializer: Any = "glorot_uniform", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self._size = size
        self.kernel_initializer = keras.initializers.get(kernel_initializer)
        self.input_spec = keras.InputSpec(ndim=3)
        self.supports_masking = True

    def build(self, features_shape: Any) -> None:
        shape = (features_shape[-1], self._size)
        self.kernel = self.add_weight(shape, self.kernel_initializer, name="kernel")
        self.bias = self.add_weight(shape[1:], "zeros", name="bias", autocast=False)

    def _prepared(self, features: Any, mask: Any) -> tuple[tf.Tensor, tf.Tensor]:
        """Find the mask, cast and build, as Keras does before `call` but not other methods."""
        mask = mask_of(features) if mask is None else mask
        features = tf.cast(features, self.compute_dtype)
        if not self.built:
            self.build(features.shape)
        return features, as_mask(mask, features)

    def _project(self, features: tf.Tensor) -> tf.Tensor:
        projected = tf.tensordot(features, tf.cast(self.kernel, features.dtype), axes=1)
        return tf.cast(projected, self.bias.dtype) + self.bias

    def compute_output_spec(self, features: Any, mask: Any = None, **_: Any) -> keras.KerasTensor:
        return keras.KerasTensor(features.shape[:2], "int32")

    def compute_output_shape(self, features_shape: Any) -> Any:
        return tuple(features_shape[:2])

    def get_config(self) -> dict[str, Any]:
        initializer = keras.initializers.serialize(self.kernel_initializer)
        return {**super().get_config(), "kernel_initializer": initializer}
