"""What the parity cases share. They also run under Addons, where tfkit and pytest are absent.

A case takes the module `tfa` and returns a nest of arrays.
"""

import functools

import numpy as np
import tensorflow as tf

from tests.support import normal

CASES = {}


def case(**variants):
    """Register the function, once for each named set of keyword arguments."""

    def register(function):
        for label, options in (variants or {"": {}}).items():
            name = f"{function.__name__}-{label}".rstrip("-")
            CASES[name] = functools.partial(function, **options)
        return function

    return register


def tensor(*shape, seed=0):
    return tf.constant(normal(*shape, seed=seed))


def ids(count, *shape, seed=0):
    return tf.constant(np.random.default_rng(seed).integers(count, size=shape), tf.int32)


def seed_weights(*layers):
    """By position, so that a different order of weights gives different results."""
    for first, layer in enumerate(layers):
        shapes = [np.shape(w) for w in layer.get_weights()]
        layer.set_weights(
            [np.array(0.7 * normal(1, *s, seed=100 * first + i)[0]) for i, s in enumerate(shapes)]
        )


def measure(function, *inputs, layers=()):
    """The results and their gradients for `inputs` and the weights, eagerly and in a graph."""
    function(*inputs)
    seed_weights(*layers)
    weights = [w for layer in layers for w in layer.trainable_weights]

    def run(*inputs):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            results = tf.nest.map_structure(_stacked, function(*inputs))
            floats = [y for y in tf.nest.flatten(results) if y.dtype.is_floating]
            total = tf.add_n([tf.zeros(()), *(_probe(y, i) for i, y in enumerate(floats))])
        sources = [*inputs, *weights]
        found = tape.gradient(total, sources)
        pairs = zip(found, sources, strict=True)
        return results, [tf.zeros(x.shape) if d is None else _stacked(d) for d, x in pairs]

    return {"eager": run(*inputs), "graph": tf.function(run, autograph=False)(*inputs)}


def flattened(nest, path=""):
    """Arrays by a path that also names each container's kind and fields."""
    if isinstance(nest, dict):
        parts = nest.items()
    elif hasattr(nest, "_fields"):
        parts = nest._asdict().items()
    elif isinstance(nest, list | tuple):
        kind = "list" if isinstance(nest, list) else "tuple"
        parts = [(f"{kind}{i}", part) for i, part in enumerate(nest)]
    else:
        return {path: np.asarray(nest)}
    return {k: v for key, part in parts for k, v in flattened(part, f"{path}/{key}").items()}


def _stacked(y):
    return y.stack() if isinstance(y, tf.TensorArray) else tf.convert_to_tensor(y)


def _probe(y, seed):
    """Each element counts differently, so that errors in a gradient cannot cancel."""
    y = tf.cast(tf.reshape(y, [-1]), tf.float32)
    y = tf.where(tf.math.is_finite(y) & (tf.abs(y) < 1e30), y, 0.0)
    return tf.reduce_sum(y * tf.sin(tf.range(tf.size(y), dtype=tf.float32) + seed + 1))
