"""Counting the LSTM cells that end a sequence at the clip, for the train step that asks."""

import contextlib
import contextvars
from collections.abc import Iterator

import tensorflow as tf

# For each layer, its cells at the clip and all its cells that have moved.
Counts = dict[str, tf.Tensor]

_collector: contextvars.ContextVar[tuple[tf.Graph, Counts] | None] = contextvars.ContextVar(
    "saturation", default=None
)


@contextlib.contextmanager
def collect() -> Iterator[Counts]:
    counts: Counts = {}
    token = _collector.set((tf.compat.v1.get_default_graph(), counts))
    try:
        yield counts
    finally:
        _collector.reset(token)


def count(layer: str, cells: tf.Tensor, clip: float | None) -> None:
    graph, counts = _collector.get() or (None, {})
    # A tensor made inside a nested loop or branch cannot be returned from the outer graph.
    if clip is not None and graph is tf.compat.v1.get_default_graph():
        marks = tf.cast(tf.stack([tf.abs(cells) >= clip, cells != 0]), tf.float32)
        counts[layer] = tf.reduce_sum(marks, axis=[1, 2]) + counts.get(layer, 0)
