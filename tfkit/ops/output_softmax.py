"""The log probability of each target under a large softmax, in few passes over the logits.

Shapes: N tokens, D features, V classes.
"""

from typing import Any

import tensorflow as tf


def target_log_probs(
    features: tf.Tensor, table: tf.Tensor, targets: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Return log softmax(features @ table^T)[target] [N], and that softmax's log normalisers [N].

    `features` are [N, D], and `table` is [V, D].
    """
    normalisers = _log_normalisers(features, table)
    return tf.reduce_sum(features * tf.gather(table, targets), axis=1) - normalisers, normalisers


@tf.custom_gradient
def _log_normalisers(features: tf.Tensor, table: tf.Tensor) -> Any:
    logits = tf.matmul(features, table, transpose_b=True)
    shares = tf.nn.softmax(logits)

    def gradient(upstream: tf.Tensor) -> Any:
        weight = upstream[:, None]
        return weight * (shares @ table), tf.matmul(shares, weight * features, transpose_a=True)

    return tf.reduce_max(logits, axis=1) - tf.math.log(tf.reduce_max(shares, axis=1)), gradient
