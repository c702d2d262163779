import numpy as np
import pytest
import tensorflow as tf

from tests.support import normal
from tfkit.ops.output_softmax import target_log_probs


def plain(features, table, targets):
    logits = features @ tf.transpose(table)
    chosen = tf.gather(tf.nn.log_softmax(logits), targets, batch_dims=1)
    return chosen, tf.reduce_logsumexp(logits, axis=1)


@pytest.mark.parametrize(("rows", "scale"), [(0, 1), (7, 1), (300, 1), (7, 100)])
def test_values_and_gradients_equal_autodiff(rows, scale):
    inputs = [tf.constant(normal(rows, 5, scale=scale)), tf.constant(normal(11, 5, seed=1))]
    results = []
    for function in (target_log_probs, plain):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            values = tf.stack(function(*inputs, tf.range(rows) % 11))
            total = tf.reduce_sum(values * normal(2, rows, seed=2))
        results.append([values, *map(tf.convert_to_tensor, tape.gradient(total, inputs))])
    for got, expected in zip(*results, strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-4 * scale)
