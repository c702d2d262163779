import numpy as np
import pytest
import tensorflow as tf

from tests.support import normal
from tfkit.ops.output_softmax import sampled_log_probs, target_log_probs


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


def test_a_sampled_class_stands_for_as_many_as_it_counts():
    """Classes 4 to 9 are equal, so one that counts for six is exact for the others' targets."""
    table, features = normal(10, 5)[[0, 1, 2, 3, *[4] * 6]], normal(4, 5, seed=1)
    found = sampled_log_probs(
        features, table, tf.range(4), tf.constant([0, 1, 2, 3, 7]), tf.constant([1.0, 1, 1, 1, 6])
    )
    np.testing.assert_allclose(found, plain(features, table, tf.range(4))[0], rtol=1e-5)


def test_a_target_counts_once_whether_or_not_it_is_sampled():
    table, features, targets = normal(10, 5), normal(2, 5, seed=1), tf.constant([9, 9])
    for size in (9, 10):
        found = sampled_log_probs(features, table, targets, tf.range(size), tf.ones([size]))
        np.testing.assert_allclose(found, plain(features, table, targets)[0], rtol=1e-5)
