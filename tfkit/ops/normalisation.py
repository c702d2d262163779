"""Normalising vectors without weights."""

import tensorflow as tf

RMS_EPSILON = 1e-3


def rms_normalised(x: tf.Tensor) -> tf.Tensor:
    """Scale each vector on the last axis to a root mean square of about 1."""
    return x * tf.math.rsqrt(tf.reduce_mean(tf.square(x), axis=-1, keepdims=True) + RMS_EPSILON)
