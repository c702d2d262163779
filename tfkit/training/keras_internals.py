"""Every use of Keras' private API in training. Tests fail if Keras changes what these rely on."""

import contextlib
from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf
from keras.src.losses.loss import squeeze_or_expand_to_same_rank as to_same_rank
from keras.src.models.functional import Functional
from keras.src.models.model import functional_init_arguments as are_functional_arguments
from keras.src.trainers.compile_utils import get_loss as resolve_loss

from tfkit.ops.kernels import portable

__all__ = ["Functional", "are_functional_arguments", "resolve_loss", "to_same_rank"]


class _WholeBatches:
    """A strategy as Keras' loops see it: one that leaves their dataset undistributed."""

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self._strategy = strategy

    def __getattr__(self, name: str) -> Any:
        return getattr(self._strategy, name)

    def experimental_distribute_dataset(self, dataset: tf.data.Dataset) -> tf.data.Dataset:
        return dataset


class WholeBatchModel(keras.Model):
    """A model whose step functions are handed whole batches, to share out as they see fit.

    TensorFlow's own distribution regroups examples across a short batch, so that replicas would
    not see the batches that one device does.
    """

    _counters: tuple[str, ...] = ()

    def _flatten_metrics_in_order(self, logs: dict[str, Any]) -> Any:
        """Counters are in the logs but not in lists of results, so a lone loss stays a number."""
        results = {name: value for name, value in logs.items() if name not in self._counters}
        return super()._flatten_metrics_in_order(results)

    @property
    def _strategy(self) -> tf.distribute.Strategy:
        return super().distribute_strategy

    @property
    def distribute_strategy(self) -> Any:
        strategy = self._strategy
        return _WholeBatches(strategy) if strategy.num_replicas_in_sync > 1 else strategy

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        """Keras calls this before a loop. Variables cannot be made inside the guarded step."""
        metrics = self._compile_metrics
        metrics_unbuilt = metrics is not None and not metrics.built
        layers_unbuilt = not self.built or not isinstance(self, Functional)

        with self._strategy.scope():
            if metrics_unbuilt or (layers_unbuilt and not self._called):
                if iterator is not None:
                    data_batch = next(iter(iterator.data_adapter.get_tf_dataset()), None)
                if data_batch is None:
                    return
                x, y, _ = keras.utils.unpack_x_y_sample_weight(without_optionals(data_batch))
                with portable():
                    predictions = forward(self, x, training=False)
                if metrics_unbuilt:
                    metrics.build(y, predictions)
            if self.optimizer is not None and not self.optimizer.built:
                self.optimizer.build(self.trainable_weights)


def without_optionals(batch: Any) -> Any:
    """Keras sends an absent optional input through tf.data as an empty `Optional`."""
    absent = (tf.experimental.Optional, tf.OptionalSpec)
    return tf.nest.map_structure(lambda x: None if isinstance(x, absent) else x, batch)


def forward(model: keras.Model, x: Any, *, training: bool) -> Any:
    return model(x, training=training) if model._call_has_training_arg else model(x)


def call_compute_loss(model: keras.Model, *arguments: Any, training: bool) -> tf.Tensor:
    """Call `compute_loss`, whose overrides may or may not take `training`."""
    return model._compute_loss(*arguments, training=training)


def loss_tracker(model: keras.Model) -> keras.metrics.Mean:
    return model._loss_tracker


def all_layers(model: keras.Model) -> list[keras.layers.Layer]:
    return list(model._flatten_layers())


def mask_of(tensor: Any) -> tf.Tensor | None:
    return getattr(tensor, "_keras_mask", None)


@contextlib.contextmanager
def already_reduced(optimizer: keras.optimizers.Optimizer) -> Iterator[None]:
    """Keep the optimizer from summing gradients over replicas, which it does after clipping."""
    inner = getattr(optimizer, "inner_optimizer", optimizer)
    vars(inner)["_all_reduce_sum_gradients"] = list
    try:
        yield
    finally:
        del vars(inner)["_all_reduce_sum_gradients"]
