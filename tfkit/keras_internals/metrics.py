"""Changing a model's compiled metrics once its outputs are known."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf
from keras.src.trainers.compile_utils import CompileMetrics, MetricsList

from tfkit.keras_internals.layers import mask_of


def adapt_metrics(model: keras.Model, adapt: Callable[[Any, Any, bool], Any]) -> None:
    """Use `adapt(metric, output, guessed)` for each compiled metric, once outputs are known."""
    if (metrics := model._compile_metrics) is not None:
        metrics.__class__, metrics.adapt = _AdaptedMetrics, adapt


class _AdaptedMetrics(CompileMetrics):
    adapt: Callable[[keras.metrics.Metric, Any, bool], keras.metrics.Metric]

    def build(self, y_true: Any, y_pred: Any) -> None:
        super().build(y_true, y_pred)
        self.built = False  # A refusal must be repeated at the next try.
        given = keras.tree.flatten([self._user_metrics, self._user_weighted_metrics])
        shorthands = {x for x in given if isinstance(x, str) and x.lower() in ("accuracy", "acc")}
        for lists in (self._flat_metrics, self._flat_weighted_metrics):
            for i, (found, output) in enumerate(zip(lists, self._flatten_y(y_pred), strict=True)):
                if found:
                    metrics = [self.adapt(m, output, m.name in shorthands) for m in found.metrics]
                    lists[i] = _RowWeighted(metrics, output_name=found.output_name)
        self.built = True


class _RowWeighted(MetricsList):
    """One output's metrics. Keras' means would lay a weight a row along a mask's time axis."""

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        mask, by_step = mask_of(y_pred), sample_weight
        if mask is not None and sample_weight is not None and len(sample_weight.shape) == 1:
            by_step = tf.reshape(sample_weight, [-1] + [1] * (len(mask.shape) - 1))
        for metric in self.metrics:
            is_mean = type(metric).update_state is keras.metrics.MeanMetricWrapper.update_state
            metric.update_state(y_true, y_pred, sample_weight=by_step if is_mean else sample_weight)
