"""The loss as sums and counts, so that replicas can add up to exactly one device's mean."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tfkit import keras_internals
from tfkit.layers.head import RowLosses, loss_of
from tfkit.training import heads
from tfkit.training.distribute.replicas import count_rows, sum_over_replicas

LEFT_OUT = "left_out"


class Term(NamedTuple):
    """One output's loss on this replica."""

    name: str
    weight: float
    share: tf.Tensor  # Summed over replicas, it is the whole batch's loss.
    count: tf.Tensor  # How many values it averages here.
    left_out: tf.Tensor | None  # How many rows a head could not train on here, if it may do that.


class Objective:
    """The losses given to `compile`, and those that heads bring."""

    def __init__(self, losses: Any, weights: Any) -> None:
        self._losses = losses
        self._weights = weights
        self.trackers: dict[str, keras.metrics.Metric] = {}

    def terms(
        self, y: Any, outputs: Any, sample_weight: Any, names: list[str] | None, *, has_head: bool
    ) -> list[Term]:
        flat = tf.nest.flatten(outputs)
        if isinstance(outputs, Mapping) and len(outputs) == len(flat):
            names = sorted(outputs)
        names = names or [f"output_{i}" for i in range(len(flat))]
        given = [
            _for_each_output(value, names, what)
            for what, value in [
                ("loss", self._losses),
                ("loss_weights", self._weights),
                ("the targets", y),
                ("sample_weight", sample_weight),
            ]
        ]
        one_loss_for_all = len(flat) > 1 and not tf.nest.is_nested(self._losses)
        terms = []
        for name, output, loss, weight, target, scale in zip(names, flat, *given, strict=True):
            head_loss = loss_of(output)
            if head_loss and loss is not None and not one_loss_for_all:
                raise ValueError(
                    f"The output '{name}' comes from a head, which has its own loss. Compile "
                    "without a loss for it."
                )
            if head_loss is None and loss is None:
                has_own_targets = target is not None and tf.nest.is_nested(y)
                if has_head and has_own_targets and output.dtype.is_integer:
                    heads.refuse_unused_targets(name)
                continue
            if target is None:
                raise ValueError(f"The output '{name}' has no targets. Give batches of (x, y).")
            left_out = None
            if head_loss:
                rows = head_loss(target)
                share, count = _head_term(rows, scale)
                left_out = None if rows.left_out is None else tf.reduce_sum(_float(rows.left_out))
            else:
                share, count = _keras_term(loss, target, output, scale)
            terms.append(Term(name, 1.0 if weight is None else weight, share, count, left_out))
        return terms

    def add_trackers(self, names: list[str]) -> None:
        """Another thread makes them, since a step that makes a variable is traced a second time."""
        strategy = tf.distribute.get_strategy()

        def tracker(name: str) -> keras.metrics.Metric:
            with strategy.scope():
                return (keras.metrics.Sum if name == LEFT_OUT else keras.metrics.Mean)(name=name)

        new = [name for name in names if name not in self.trackers]
        with ThreadPoolExecutor(1) as thread:
            self.trackers.update(zip(new, thread.map(tracker, new), strict=True))

    def track(self, terms: list[Term]) -> None:
        for term in terms:
            if len(terms) > 1:
                loss = sum_over_replicas(term.share)
                self.trackers[f"{term.name}_loss"].update_state(loss, sample_weight=term.count)
            if term.left_out is not None:
                self.trackers[LEFT_OUT].update_state(term.left_out)


def tracked(terms: list[Term]) -> list[str]:
    """One name for each of several losses, and one for the rows left out."""
    names = [f"{term.name}_loss" for term in terms if len(terms) > 1]
    return names + [LEFT_OUT] * any(term.left_out is not None for term in terms)


def total_share(terms: list[Term], added_losses: list[Any], x: Any) -> tf.Tensor:
    """This replica's part of the total. Added losses count as means over the batch."""
    if not terms and not added_losses:
        raise ValueError(
            "There is no loss. End the model in a head such as tfkit.layers.CRF, with nothing "
            "after it, or pass a loss to compile()."
        )
    parts = [term.weight * term.share for term in terms]
    if added_losses:
        rows = _float(count_rows(x))
        added = tf.add_n([tf.reduce_sum(_float(loss)) for loss in added_losses])
        parts.append(tf.math.multiply_no_nan(added, rows / sum_over_replicas(rows)))
    return tf.add_n(parts)


def _for_each_output(value: Any, names: list[str], what: str) -> list[Any]:
    if isinstance(value, Mapping) and not any(map(tf.nest.is_nested, value.values())):
        if value.keys() & set(names) and (what == "the targets" or value.keys() <= set(names)):
            return [value.get(name) for name in names]
        raise ValueError(f"Expected the keys of {what} to be among {names}, got {list(value)}.")
    if not tf.nest.is_nested(value):
        return [value] * len(names)
    flat: list[Any] = tf.nest.flatten(value)
    if len(flat) != len(names):
        raise ValueError(f"Expected {what} for each of the outputs {names}, got {len(flat)}.")
    return flat


def _head_term(rows: RowLosses, scale: Any) -> tuple[tf.Tensor, tf.Tensor]:
    values, counted, _ = rows
    if scale is not None:
        if scale.shape.rank != 1:
            raise ValueError(
                "A head has one loss a sequence, so sample_weight must have shape [batch]; got "
                f"{scale.shape}. Use a mask to leave steps out."
            )
        values *= tf.cast(scale, values.dtype)
    return _mean_share(tf.where(counted, values, 0), tf.reduce_sum(_float(counted)))


def _keras_term(loss: Any, target: Any, output: Any, scale: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """What `keras.losses.Loss` computes, but divided by the count over all replicas."""
    loss = keras_internals.resolve_loss(loss, target, output)
    rows = _float(count_rows(output))
    alone = tf.distribute.get_strategy().num_replicas_in_sync == 1
    if type(loss).__call__ is not keras.losses.Loss.__call__:
        if not alone:
            raise ValueError(
                f"{type(loss).__name__} overrides __call__, so tfkit cannot tell how to share it "
                "among replicas. Override call instead, or train on one replica."
            )
        return _unreduced_share(loss(target, output, scale)), rows

    values = loss.call(tf.cast(target, loss.dtype), tf.cast(output, loss.dtype))
    masks = [m for m in map(keras_internals.mask_of, (output, values)) if m is not None]
    if values.shape.rank == 0:  # The function has reduced the batch itself.
        if scale is None and not masks and loss.reduction in ("sum", "none", None):
            return _float(values), rows
        if masks and (scale is not None or loss.reduction == "sum"):
            values = tf.fill(tf.shape(masks[0]), values)
        else:
            shape = [count_rows(output)] if scale is None else tf.shape(scale)
            values, masks = tf.fill(shape, values), []

    real = tf.ones_like(values, tf.bool)
    for mask in masks:
        real, mask = keras_internals.to_same_rank(real, tf.cast(mask, tf.bool))
        real &= mask
    values = tf.where(real, _float(tf.reshape(values, tf.shape(real))), 0)
    count = tf.reduce_sum(_float(real))
    if scale is not None:
        if scale.shape.rank == 1:  # One a row. Broadcasting would take it as one a step.
            scale = tf.reshape(scale, [-1] + [1] * (values.shape.rank - 1))
        values, scale = keras_internals.to_same_rank(values, _float(scale))
        values *= scale
        if loss.reduction == "mean_with_sample_weight":
            count = tf.reduce_sum(scale * _float(real) if masks else scale)
    if loss.reduction == "sum":
        return tf.reduce_sum(values), rows
    if loss.reduction in ("none", None):
        return _unreduced_share(values), rows
    return _mean_share(values, count)


def _unreduced_share(values: tf.Tensor) -> tf.Tensor:
    """Keras logs the mean of a loss that it is given unreduced, and descends on the sum."""
    total = tf.reduce_sum(_float(values))
    mean, _ = _mean_share(values, _float(tf.size(values)))
    return tf.stop_gradient(mean) + (total - tf.stop_gradient(total))


def _mean_share(values: tf.Tensor, count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    return tf.math.divide_no_nan(tf.reduce_sum(_float(values)), sum_over_replicas(count)), count


def _float(x: Any) -> tf.Tensor:
    return tf.cast(x, "float64" if keras.config.floatx() == "float64" else "float32")
