"""A `keras.Model` that trains alike on any number of replicas, and survives a bad step."""

import inspect
import itertools
import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import keras
import tensorflow as tf

from tfkit import keras_internals
from tfkit.errors import DataWarning
from tfkit.keras_internals import Functional, are_functional_arguments
from tfkit.layers import saturation
from tfkit.layers.head import Head
from tfkit.ops import faults, products
from tfkit.ops.kernels import portable
from tfkit.pipelines.inspection.lineage import annotation, require_examples
from tfkit.training import guard, heads
from tfkit.training.distribute.replicas import count_rows, join_rows, sum_over_replicas
from tfkit.training.distribute.workers import Workers
from tfkit.training.fit_state import FitState, PositionTracker
from tfkit.training.objective import LEFT_OUT, Objective, Term, total_share, tracked
from tfkit.training.steps import ReplicatedStep

Logs = dict[str, Any]
_SKIPPED = "skipped_steps"
_STEP_STATS = "_step_stats"  # Of one step, for callbacks but not for their logs.


class Model(keras_internals.WholeBatchModel):
    """A `keras.Model`, functional or subclassed, with an exact and guarded train step.

    - An output that comes from a head, such as `tfkit.layers.CRF`, needs no loss.
    - Under a mirrored strategy, a step makes the update that one device would make.
    - A step whose loss or gradient is not finite changes nothing. It is counted in
      `skipped_steps`, which is also in the logs.
    - A bad id or tag raises `tfkit.DataError`, also with `jit_compile=True`.
    - `export` writes a graph that serves any length without compiling.

    Args:
        *args: As for `keras.Model`: inputs and outputs, or nothing in a subclass.
        **kwargs: As for `keras.Model`, such as `name`.

    Example:
        ```python
        import keras
        import numpy as np
        import tfkit

        ids = keras.Input((None,), dtype="int32")
        features = tfkit.layers.Embedding(100, 8, mask_zero=True)(ids)
        model = tfkit.Model(ids, tfkit.layers.CRF(tags=["O", "B-PER", "I-PER"])(features))
        model.compile("adam", metrics=[tfkit.metrics.SpanF1()])
        history = model.fit(np.array([[7, 3, 9]]), np.array([[1, 2, 0]]), verbose=0).history
        assert set(history) == {"loss", "span_f1", "skipped_steps"}
        ```
    """

    skipped_steps = 0
    product_precision: products.Precision = "float32"  # In training. A run sets it.
    _counters = (_SKIPPED, LEFT_OUT)
    _warned_of_left_out = False
    _weighs_classes = False
    train_function: Any
    test_function: Any
    predict_function: Any
    objective = Objective(None, None)
    _fit_state: FitState | None = None

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        functional = cls is Model and are_functional_arguments(args, kwargs)
        return super().__new__(FunctionalModel if functional else cls, *args, **kwargs)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if are_functional_arguments(args, kwargs):
            keras_internals.make_functional(type(self), Model, FunctionalModel)
            FunctionalModel.__init__(self, *args, **kwargs)
        else:
            super().__init__(*args, **kwargs)

    def compile(
        self,
        optimizer: Any = "rmsprop",
        loss: Any = None,
        loss_weights: Any = None,
        metrics: Any = None,
        weighted_metrics: Any = None,
        run_eagerly: bool = False,
        steps_per_execution: int = 1,
        jit_compile: bool | str = "auto",
        auto_scale_loss: bool = True,
    ) -> None:
        """As in Keras. `jit_compile="auto"` leaves XLA to the ops, which compile themselves."""
        with faults.collect():  # Tells our layers that their checks will survive XLA.
            super().compile(
                optimizer=optimizer,
                loss=loss,
                loss_weights=loss_weights,
                metrics=metrics,
                weighted_metrics=weighted_metrics,
                run_eagerly=run_eagerly,
                steps_per_execution=steps_per_execution,
                jit_compile=False if jit_compile == "auto" else jit_compile,
                auto_scale_loss=auto_scale_loss,
            )
        self.objective = Objective(loss, loss_weights)
        keras_internals.adapt_metrics(self, heads.metric_for)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))
        if self.built and self.optimizer is not None:
            self.optimizer.build(self.trainable_weights)

    def fit(self, x: Any = None, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        """As in Keras, but empty training or validation data is refused before the first step."""
        require_examples(x, "The training data")
        given = inspect.signature(keras.Model.fit).bind(self, x, *args, **kwargs).arguments
        del given["self"]
        require_examples(given.get("validation_data"), "The validation data")
        self._expect_class_weight(given.get("class_weight"))
        if annotation(x, "is_shuffled"):  # Keras would warn that it cannot shuffle a dataset.
            given["shuffle"] = False
        callbacks = given.pop("callbacks", None) or []
        if isinstance(callbacks, keras.callbacks.CallbackList):
            callbacks = callbacks.callbacks
        ordered = sorted(tf.nest.flatten(callbacks), key=lambda c: hasattr(c, "goes_last"))
        while True:
            with FitState(Workers.of(self._strategy), ordered) as fit_state, self._one_fit():
                self._fit_state = fit_state
                fit_state.callback(setattr, self, "_fit_state", None)
                if fit_state.workers.count > 1 and not annotation(x, "holds_own_share"):
                    fit_state.observers.append(fit_state.require_same_batches)
                history = super().fit(callbacks=[PositionTracker(fit_state), *ordered], **given)
            if not fit_state.rolled_back:
                return history

    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: Any = None,
        return_dict: bool = False,
    ) -> Any:
        """As in Keras, but `class_weight` is refused for targets that are sequences."""
        self._expect_class_weight(class_weight)
        return super().train_on_batch(x, y, sample_weight, class_weight, return_dict)

    def export(
        self,
        filepath: Any,
        format: str = "tf_saved_model",
        verbose: bool | None = None,
        input_signature: Any = None,
        **kwargs: Any,
    ) -> None:
        """Write the model for serving, in core ops that take any length without compiling.

        The export holds no XLA and no cuDNN, so it runs on a host with TensorFlow alone.

        Args:
            filepath: The folder or file to write.
            format: As in Keras. Only "tf_saved_model" is tested.
            verbose: Whether to print the signature. By default it does.
            input_signature: A list of `tf.TensorSpec`. A functional model has its inputs'. For a
                subclassed model Keras infers float inputs of the first call's shape; if it has a
                recurrent layer or a head, the time axis is left free.
            **kwargs: As in Keras.

        Example:
            ```python
            import keras
            import tensorflow as tf
            import tfkit

            ids = keras.Input((None,), dtype="int32")
            features = tfkit.layers.Embedding(100, 8, mask_zero=True)(ids)
            tfkit.Model(ids, tfkit.layers.CRF(3)(features)).export("served", verbose=False)
            assert tf.saved_model.load("served").serve([[5, 9, 2]]).shape == (1, 3)
            ```
        """
        with portable():
            if input_signature is None and format == "tf_saved_model":
                input_signature = self._signature_for_any_length()
            super().export(filepath, format, verbose, input_signature, **kwargs)

    def loss_on(self, batch: Any) -> tf.Tensor:
        """Compute a batch's loss as a train step does, with dropout, but make no update.

        Args:
            batch: `(x, y)` or `(x, y, sample_weight)`, as tensors.

        Returns:
            The loss, as a scalar tensor.

        Example:
            ```python
            import keras
            import tensorflow as tf
            import tfkit

            inputs = keras.Input((1,))
            model = tfkit.Model(inputs, 2 * inputs)
            model.compile("sgd", "mse")
            assert model.loss_on((tf.constant([[3.0]]), tf.constant([[4.0]]))) == 4
            ```
        """
        unpacked = keras.utils.unpack_x_y_sample_weight(keras_internals.without_optionals(batch))
        return self._forward(*unpacked, training=True)[1]

    @property
    def metrics(self) -> list[keras.metrics.Metric]:
        return [*super().metrics, *self.objective.trackers.values()]

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> tf.Tensor:
        """This replica's share of the batch's loss. The shares add up to one device's loss."""
        return self._share(y_pred if x is None else x, y, y_pred, sample_weight)[0]

    def train_step(self, data: Any) -> Logs:
        x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        statistics = guard.statistics_of(self)
        old_statistics = guard.read(statistics)
        with tf.GradientTape() as tape, saturation.collect() as clipped:
            y_pred, share, terms = self._forward(x, y, sample_weight, training=True)
            scaled = self.optimizer.scale_loss(share)
        if self._weighs_classes and 1 < y.shape.rank < tf.nest.flatten(y_pred)[0].shape.rank:
            raise ValueError(heads.CLASS_WEIGHT_REFUSAL)
        weights = self.trainable_weights
        gradients = tape.gradient(scaled, weights)
        heads.require_gradients(self, gradients)
        gradients = guard.reduce_gradients(
            gradients,
            count_rows(x) > 0,
            dense=self.jit_compile or guard.updates_every_row(self.optimizer),
        )

        failed_checks = tf.reduce_sum([f[0] for f in (faults.collected() or {}).values()])
        loss, failed_checks = sum_over_replicas([share, tf.cast(failed_checks, share.dtype)])
        loss_ok = tf.math.is_finite(loss) & (failed_checks == 0)
        norm, skipped = guard.apply_if_finite(
            self.optimizer, gradients, weights, loss_ok, statistics, old_statistics
        )
        with guard.undone_unless(~skipped, [v for m in self.metrics for v in m.variables]):
            self._track_losses(loss, terms, x)
            logs = self.compute_metrics(x, y, y_pred, sample_weight)
        stats = {"loss": loss, "norm": norm, "clipped": clipped}
        return {**logs, _SKIPPED: tf.cast(skipped, tf.float32), _STEP_STATS: stats}

    def test_step(self, data: Any) -> Logs:
        x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        y_pred, share, terms = self._forward(x, y, sample_weight, training=False)
        self._track_losses(sum_over_replicas(share), terms, x)
        logs: Logs = self.compute_metrics(x, y, y_pred, sample_weight)
        return logs

    def make_train_function(self, force: bool = False) -> None:
        if force or self.train_function is None:
            self._check_replicas()
            keras_internals.warn_of_bare_variables(self)
            if not self.trainable_weights:
                warnings.warn("The model does not have any trainable weights.", stacklevel=2)
            self.train_function = self._loop(self.train_step, training=True)

    def make_test_function(self, force: bool = False) -> None:
        if force or self.test_function is None:
            self.test_function = self._loop(self.test_step, training=False)

    def make_predict_function(self, force: bool = False) -> None:
        if force or self.predict_function is None:
            step = self._replicated(self.predict_step, join_rows, locally=True)
            self.predict_function = lambda batches: join_rows([step(batch) for batch in batches])

    def _expect_class_weight(self, class_weight: Any) -> None:
        """Keras turns it into weights before the step, where alone the output's rank is known."""
        if class_weight is not None and heads.heads_of(self):
            raise ValueError(heads.CLASS_WEIGHT_REFUSAL)
        if class_weight is not None and not self._weighs_classes:
            self.train_function = None  # The step makes its check as it is traced.
        self._weighs_classes = class_weight is not None

    def _signature_for_any_length(self) -> Any:
        """Return a subclassed sequence model's signature with a free time axis, or else None."""
        layers = keras_internals.all_layers(self)
        reads_sequences = any(isinstance(x, keras.layers.RNN | Head) for x in layers)
        if isinstance(self, Functional) or not reads_sequences:
            return None

        def free(spec: keras.InputSpec) -> tf.TensorSpec:
            shape = [None if axis < 2 else size for axis, size in enumerate(spec.shape)]
            return tf.TensorSpec(shape, spec.dtype, spec.name)

        signature = keras.tree.map_structure(free, keras_internals.inferred_signature(self))
        try:
            tf.function(self.__call__, autograph=False).get_concrete_function(*signature)
        except (TypeError, ValueError):
            return None  # Its `call` needs the length that it was built with.
        return signature

    def _share(
        self, x: Any, y: Any, y_pred: Any, sample_weight: Any
    ) -> tuple[tf.Tensor, list[Term]]:
        # Read first: at a sum over replicas the next one runs, and replaces the layers' losses.
        added_losses = self.losses
        names, has_head = getattr(self, "output_names", None), bool(heads.heads_of(self))
        terms = self.objective.terms(y, y_pred, sample_weight, names, has_head=has_head)
        return total_share(terms, added_losses, x), terms

    def _forward(
        self, x: Any, y: Any, sample_weight: Any, *, training: bool
    ) -> tuple[Any, tf.Tensor, list[Term]]:
        with products.taken_in(self.product_precision if training else "float32"):
            y_pred = keras_internals.forward(self, x, training=training)
        if type(self).compute_loss is not Model.compute_loss:
            arguments = (x, y, y_pred, sample_weight)
            return (
                y_pred,
                keras_internals.call_compute_loss(self, *arguments, training=training),
                [],
            )
        share, terms = self._share(x, y, y_pred, sample_weight)
        self.objective.add_trackers(tracked(terms))
        return y_pred, share, terms

    def _track_losses(self, loss: tf.Tensor, terms: list[Term], x: Any) -> None:
        """Weigh by what the loss averages over, so that an epoch's mean ignores the batching."""
        count = terms[0].count if terms else count_rows(x)
        keras_internals.loss_tracker(self).update_state(loss, sample_weight=count)
        self.objective.track(terms)

    def _replicated(
        self, step: Callable[..., Any], combine: Callable[..., Any], *, locally: bool = False
    ) -> ReplicatedStep:
        with faults.collect():
            jit_compile = self.jit_compile
        return ReplicatedStep(
            step,
            combine,
            self._strategy,
            eager=self.run_eagerly,
            jit_compile=jit_compile,
            locally=locally,
        )

    def _loop(
        self, step: Callable[[Any], Logs], *, training: bool
    ) -> Callable[[Iterator[Any]], Logs]:
        """The function that Keras' loop calls: up to `steps_per_execution` steps of an iterator."""
        replicated = self._replicated(step, self._combine_logs)

        def run(batches: Iterator[Any]) -> Logs:
            replicated.expect(getattr(batches, "element_spec", None))
            logs, skipped_before = None, self.skipped_steps
            for batch in itertools.islice(batches, self.steps_per_execution):
                found = replicated(batch)
                if training and self._fit_state:
                    self._fit_state.record(
                        batch, bool(found.get(_SKIPPED)), found.get(_STEP_STATS, found)
                    )
                logs = self._count(found)
            if logs is None:
                raise StopIteration
            if self.skipped_steps > skipped_before:  # Callbacks look for a bad step in the loss.
                logs["loss"] = math.nan
            return logs

        return run

    def _combine_logs(self, replica_logs: list[Logs]) -> Logs:
        """Metrics are read here, outside the replicas, where their sums and counts are totals."""
        logs = replica_logs[0]
        if len(replica_logs) > 1:
            logs = tf.nest.map_structure(lambda *values: tf.reduce_mean(values, 0), *replica_logs)
        logs.update({k: v for k, v in self.get_metrics_result().items() if k in logs})
        if _SKIPPED in logs:
            # While every step has been skipped there is no loss, and 0 would look like the best.
            counted = keras_internals.loss_tracker(self).count > 0
            logs["loss"] = tf.where(counted | (logs[_SKIPPED] == 0), logs["loss"], float("nan"))
        return logs

    def _epoch_logs(self, last_batch_logs: Logs) -> Logs:
        """An epoch's loss is that of the steps which were taken, even if its last was skipped."""
        tracker = keras_internals.loss_tracker(self)
        was_skipped = _SKIPPED in last_batch_logs and math.isnan(last_batch_logs.get("loss", 0))
        if was_skipped and tracker.count.numpy() > 0:
            return {**last_batch_logs, "loss": tracker.result()}
        return last_batch_logs

    def _count(self, logs: Logs) -> Logs:
        logs.pop(_STEP_STATS, None)
        if _SKIPPED in logs:
            self.skipped_steps += int(logs[_SKIPPED])
            logs[_SKIPPED] = self.skipped_steps
        if not self._warned_of_left_out and float(logs.get(LEFT_OUT, 0)):
            self._warned_of_left_out = True
            warnings.warn(
                "Some labels are too long for their frames, so they are left out of the loss. The "
                f"logs count them as '{LEFT_OUT}'. Check those labels, or use a smaller stride.",
                DataWarning,
                stacklevel=2,
            )
        return logs

    def _check_replicas(self) -> None:
        if self._strategy.num_replicas_in_sync == 1:
            return
        optimizer: Any = getattr(self.optimizer, "inner_optimizer", self.optimizer)
        if optimizer.gradient_accumulation_steps:
            raise ValueError(
                "Keras cannot accumulate gradients on several replicas. Leave out "
                "gradient_accumulation_steps, and use a larger batch or more replicas."
            )
        for layer in keras_internals.all_layers(self):
            if isinstance(layer, keras.layers.BatchNormalization) and layer.trainable:
                warnings.warn(
                    f"'{layer.name}' normalises each replica's rows on their own, so the update "
                    "will differ from one device's. LayerNormalization does not.",
                    stacklevel=2,
                )


@keras.saving.register_keras_serializable("tfkit")
class FunctionalModel(Functional, Model):
    """What `tfkit.Model(inputs, outputs)` makes."""
