"""The log probability of each target under a large softmax, in few passes over the logits.

Shapes: N tokens, D features, V classes.
"""

from typing import Any

import tensorflow as tf

from tfkit.ops.products import affine, factor_dtype


def target_log_probs(
    features: tf.Tensor, table: tf.Tensor, targets: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Return log softmax(features @ table^T)[target] [N], and that softmax's log normalisers [N].

    `features` are [N, D], and `table` is [V, D].
    """
    normalisers = _log_normalisers(features, table)
    return tf.reduce_sum(features * tf.gather(table, targets), axis=1) - normalisers, normalisers


def sampled_log_probs(
    features: tf.Tensor, table: tf.Tensor, targets: tf.Tensor, classes: tf.Tensor, counts: tf.Tensor
) -> tf.Tensor:
    """Estimate those log probabilities from some `classes` [C] alone (Jean et al. 2015).

    Each stands for its `counts` [C] of all classes. A token's own target always counts once.
    """
    own = tf.reduce_sum(features * tf.gather(table, targets), axis=1)
    logits = affine(features, tf.transpose(tf.gather(table, classes))) + tf.math.log(counts)
    others = tf.where(classes == targets[:, None], logits.dtype.min, logits)
    return -tf.nn.softplus(tf.reduce_logsumexp(others, axis=1) - own)


@tf.custom_gradient
def _log_normalisers(features: tf.Tensor, table: tf.Tensor) -> Any:
    # On a CPU, TensorFlow's own softmax and its product with a transposed factor are slower.
    logits, dtype = affine(features, tf.transpose(table)), factor_dtype(table)
    top = tf.reduce_max(logits, axis=1, keepdims=True)
    shares = tf.exp(logits - top)
    total = tf.reduce_sum(shares, axis=1, keepdims=True)

    def gradient(upstream: tf.Tensor) -> Any:
        weight = upstream[:, None] / total
        rounded = tf.cast(shares, dtype)
        d_features = rounded @ tf.cast(table, dtype)
        d_table = tf.matmul(rounded, tf.cast(weight * features, dtype), transpose_a=True)
        return weight * tf.cast(d_features, table.dtype), tf.cast(d_table, table.dtype)

    return (top + tf.math.log(total))[:, 0], gradient
