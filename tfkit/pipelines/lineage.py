"""What a dataset's earlier stages did to it. The one place that reads tf.data's private graph."""

import re
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from tfkit.errors import DataError

_BATCHING = {"batch", "padded_batch", "parallel_batch", "map_and_batch", "group_by_window"}
# Counting what a stage removed is a courtesy, and its input may be endless.
_MOST_COUNTED = 1_000_000


def stages(dataset: tf.data.Dataset) -> Iterator[tuple[str, tf.data.Dataset]]:
    """Each stage's name and output, from the last back to the source."""
    while True:
        name = type(dataset).__name__.strip("_").removesuffix("V2").removesuffix("Dataset")
        yield re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower(), dataset
        if not dataset._inputs():
            return
        dataset = dataset._inputs()[0]


def is_batched(dataset: tf.data.Dataset) -> bool:
    names = (name for name, _ in stages(dataset) if name in _BATCHING or name == "unbatch")
    return next(names, "unbatch") != "unbatch"


def count(dataset: tf.data.Dataset) -> int:
    return int(dataset.reduce(tf.constant(0, tf.int64), lambda total, _: total + 1))


def is_empty(dataset: tf.data.Dataset) -> bool:
    size = int(dataset.cardinality())
    return size == 0 or (size < 0 and not iter(dataset).get_next_as_optional().has_value())


def what_emptied(dataset: tf.data.Dataset) -> str:
    culprit = None
    for name, stage in stages(dataset):
        if not is_empty(stage):
            size = count(stage.take(_MOST_COUNTED))
            how = "drop_remainder=True" if culprit in _BATCHING else f"{culprit}()"
            return f"all {size:,}{' or more' * (size == _MOST_COUNTED)} removed by {how}"
        culprit = name
    return "its source has no elements"


def count_dropped_remainder(dataset: tf.data.Dataset) -> int:
    """The elements that never reach a batch because of `drop_remainder=True`."""
    for name, stage in stages(dataset):
        if name in _BATCHING and tf.get_static_value(getattr(stage, "_drop_remainder", False)):
            source = stage._inputs()[0]
            if source.cardinality() != tf.data.INFINITE_CARDINALITY:
                return count(source) % int(stage._batch_size)
    return 0


def require_examples(data: Any, name: str) -> None:
    """Refuse an empty dataset or empty arrays. Other kinds of data pass unread."""
    if isinstance(data, tf.data.Dataset):
        if is_empty(data):
            raise DataError(f"{name} is empty: {what_emptied(data)}. Give it at least one example.")
    elif any(tuple(getattr(x, "shape", ()))[:1] == (0,) for x in tf.nest.flatten(data)):
        raise DataError(f"{name} is empty: its arrays have no rows. Give it at least one example.")
