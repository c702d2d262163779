"""A head is a last layer that owns its loss: it outputs predictions, and trains on its scores."""

from collections.abc import Callable

import tensorflow as tf

# From targets to each row's loss [B], and whether the row counts towards the mean [B].
HeadLoss = Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]


def with_loss(predictions: tf.Tensor, loss: HeadLoss) -> tf.Tensor:
    """Attach a loss to a head's output. It travels on the tensor, as a Keras mask does."""
    predictions._tfkit_loss = loss
    return predictions


def loss_of(predictions: tf.Tensor) -> HeadLoss | None:
    return getattr(predictions, "_tfkit_loss", None)
