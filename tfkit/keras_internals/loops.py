"""How `fit` and `evaluate` read their data, build the model and begin."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import keras
import tensorflow as tf
from keras.src.models.functional import Functional
from keras.src.trainers.data_adapters.array_data_adapter import ArrayDataAdapter

from tfkit.keras_internals.models import forward, without_optionals
from tfkit.keras_internals.restoring import all_layers_restorable, restorable
from tfkit.ops.kernels import portable
from tfkit.store.tf_data import without_autotune

_AWAITED = object()


class _WholeBatches:
    """A strategy as Keras' loops see it: one that leaves their dataset undistributed."""

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self._strategy = strategy

    def __getattr__(self, name: str) -> Any:
        return getattr(self._strategy, name)

    def experimental_distribute_dataset(self, dataset: tf.data.Dataset) -> tf.data.Dataset:
        return dataset


@restorable
class WholeBatchModel(keras.Model):
    """A model whose step functions are handed whole batches, to share out as they see fit.

    TensorFlow's own distribution regroups examples across a short batch, so that replicas would
    not see the batches that one device does.
    """

    _counters: tuple[str, ...] = ()
    _epochs: Any = None
    _initial_epoch: int | None
    _logs_so_far: Callable[[], dict[str, Any]] = dict

    @contextlib.contextmanager
    def _one_fit(self) -> Iterator[None]:
        self._epochs = _AWAITED
        try:
            yield
        finally:
            self._epochs, self._initial_epoch, self._logs_so_far = None, None, dict

    def _get_metrics_result_or_logs(self, logs: dict[str, Any]) -> Any:
        """An epoch that is resumed after its last step has no logs of its own."""
        return super()._get_metrics_result_or_logs(self._epoch_logs(logs or self._logs_so_far()))

    def _epoch_logs(self, last_batch_logs: dict[str, Any]) -> dict[str, Any]:
        return last_batch_logs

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

    def _maybe_build(self, call_spec: Any) -> None:
        with contextlib.nullcontext() if self.built else all_layers_restorable():
            super()._maybe_build(call_spec)

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        """Keras calls this before a loop. Variables cannot be made inside the guarded step."""
        if self._epochs is _AWAITED:
            self._epochs = iterator
        if iterator is not None:
            _stop_autotuning_arrays(iterator)
        metrics = self._compile_metrics
        metrics_unbuilt = metrics is not None and not metrics.built
        layers_unbuilt = not self.built or not isinstance(self, Functional)

        with self._strategy.scope():
            if metrics_unbuilt or (layers_unbuilt and not self._called):
                if iterator is not None:
                    data_batch = next(
                        iter(without_autotune(iterator.data_adapter.get_tf_dataset())), None
                    )
                if data_batch is None:
                    return
                x, y, _ = keras.utils.unpack_x_y_sample_weight(without_optionals(data_batch))
                with portable():
                    predictions = forward(self, x, training=False)
                if metrics_unbuilt:
                    metrics.build(y, predictions)
            if self.optimizer is not None and not self.optimizer.built:
                self.optimizer.build(self.trainable_weights)


def _stop_autotuning_arrays(epochs: Any) -> None:
    """Freeing an autotuned iterator can wait for as long as it has lived, up to a minute.

    Slices of arrays leave nothing to tune. A user's own dataset keeps its options.
    """
    dataset = epochs._distributed_dataset
    is_arrays = isinstance(epochs.data_adapter, ArrayDataAdapter)
    is_plain = isinstance(dataset, tf.data.Dataset)  # A strategy of one replica wraps it.
    if is_arrays and is_plain and dataset.options().autotune.enabled is not False:
        epochs._distributed_dataset = without_autotune(dataset)


class Epochs:
    """The data of the `fit` that is beginning, read as its loop would read it."""

    def __init__(self, model: WholeBatchModel) -> None:
        self._epochs = model._epochs

    def read_epoch(self) -> Iterator[Any]:
        with self._epochs.catch_stop_iteration():
            for _, _, batches in self._epochs:
                group = [next(batches), *itertools.islice(batches, self._size - 1)]
                yield from group

    def read_start_of_epoch(self, count: int) -> Iterator[Any]:
        """The loop's first epoch then has only the rest."""
        for batches in self.pass_over(count):
            yield from itertools.islice(batches, self._size)

    def pass_over(self, count: int) -> list[Iterator[Any]]:
        """As `read_start_of_epoch`, for data that starts at the right batch by itself."""
        calls = self._epochs._enumerate_iterator()

        def the_rest() -> Any:
            del self._epochs._enumerate_iterator
            return calls

        self._epochs._enumerate_iterator = the_rest
        return [batches for _, _, batches in itertools.islice(calls, -(-count // self._size))]

    def reset(self) -> None:
        vars(self._epochs).pop("_enumerate_iterator", None)
        self._epochs.reset()

    @property
    def _size(self) -> int:
        return int(self._epochs.steps_per_execution)


def start_from(model: WholeBatchModel, epoch: int, logs: dict[str, Any]) -> None:
    model._initial_epoch, model._logs_so_far = epoch, logs.copy
