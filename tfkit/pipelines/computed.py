"""Python's results in a dataset, without `Dataset.from_generator`.

That op sets glibc's `M_TRIM_THRESHOLD` for the whole process. Every large tensor is then mapped
afresh from the system, and training spends up to a third of its time on page faults.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def computed(function: Callable[..., Any], specs: Any) -> Callable[..., Any]:
    """`function` for `dataset.map`. It takes arrays, and returns them nested as `specs` are."""
    flat_specs = tf.nest.flatten(specs)

    def flattened(*arrays: Any) -> list[Any]:
        result = function(*arrays)
        tf.nest.assert_same_structure(specs, result, check_types=False)
        return list(tf.nest.flatten(result))

    def call(*tensors: tf.Tensor) -> Any:
        found = tf.numpy_function(flattened, tensors, [spec.dtype for spec in flat_specs])
        pairs = zip(tf.nest.flatten(found), flat_specs, strict=True)
        return tf.nest.pack_sequence_as(specs, [tf.ensure_shape(x, s.shape) for x, s in pairs])

    return call


def listed(items: list[Any], specs: Any) -> tf.data.Dataset:
    return tf.data.Dataset.range(len(items)).map(computed(items.__getitem__, specs))
