"""Products from bfloat16 factors, against NumPy's and against those in float32."""

import re

import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf

from tests.support import MASKS, normal
from tfkit.ops import products
from tfkit.ops.kernels import portable, unsplit_batches
from tfkit.ops.lstm import Weights, lstm
from tfkit.ops.output_softmax import sampled_log_probs, target_log_probs
from tfkit.runs.precision import multiplies_bfloat16

WIDE = 128


def rounded(x):
    return x.astype(ml_dtypes.bfloat16).astype(np.float64)


@pytest.mark.parametrize("transposed", [False, True])
def test_a_compiled_product_rounds_its_factors_and_nothing_else(transposed):
    a, b = normal(40, 40), normal(40, 24, seed=1)

    @tf.function(jit_compile=True, autograph=False)
    def product(a, b):
        return products.dot(a, tf.cast(b, tf.bfloat16), tf.float32, transpose_a=transposed)

    expected = rounded(a.T if transposed else a) @ rounded(b)
    np.testing.assert_allclose(product(a, b), expected, atol=1e-5)


def of_affine(size):
    shapes = [(2, 5, size), (size, WIDE), (WIDE,)]
    return lambda *given: [products.affine(*given, tf.tanh)], shapes


def of_lstm(size):
    def run(x, h, c, *weights):
        options = {"mask": MASKS, "cell_clip": 50, "recurrent_scale": 2.0 * (normal(5, size) > 0)}
        return tf.nest.flatten(lstm(x, Weights(*weights), (h, c), **options))

    gates = 4 * size
    return run, [(5, 5, 30), (5, size), (5, size), (30, gates), (size, gates), (gates,), (3, size)]


def of_softmax(size):
    return lambda *given: target_log_probs(*given, tf.range(9)), [(9, size), (300, size)]


def of_sampled_softmax(size):
    rest = tf.range(9), tf.range(200), tf.fill([200], 1.5)
    return lambda *given: [sampled_log_probs(*given, *rest)], [(9, size), (300, size)]


def errors(function, shapes):
    """How far bfloat16 moves each value and gradient, as a share of its norm."""
    given = [tf.constant(normal(*shape, seed=i, scale=0.2)) for i, shape in enumerate(shapes)]
    found = []
    for precision in ("float32", "bfloat16"):
        with tf.GradientTape() as tape, products.taken_in(precision):
            tape.watch(given)
            results = function(*given)
            loss = sum(tf.reduce_sum(y * normal(*y.shape, seed=i)) for i, y in enumerate(results))
        found.append([tf.convert_to_tensor(x) for x in (*results, *tape.gradient(loss, given))])
        assert {x.dtype for x in found[-1]} == {tf.float32}
    return [float(tf.norm(a - b) / tf.norm(a)) for a, b in zip(*found, strict=True)]


KINDS = pytest.mark.parametrize("kind", [of_affine, of_lstm, of_softmax, of_sampled_softmax])


@KINDS
def test_values_and_gradients_move_by_rounding_alone(kind):
    assert 1e-4 < max(errors(*kind(WIDE))) < 0.02


@KINDS
def test_a_narrow_matrix_is_not_rounded(kind):
    assert not any(errors(*kind(8)))


def test_an_lstm_without_xla_is_not_rounded():
    with portable():
        assert not any(errors(*of_lstm(WIDE)))


@pytest.mark.skipif(not multiplies_bfloat16(), reason="this processor has no bfloat16")
def test_xla_widens_no_factor_of_an_lstm_or_its_gradients():
    """It would give the same values, at half the speed."""

    @tf.function(jit_compile=True, autograph=False)
    def gradients(x, h, *weights):
        with tf.GradientTape() as tape:
            tape.watch([x, *weights])
            loss = tf.reduce_sum(lstm(x, Weights(*weights), (h, h))[0] ** 2)
        return tape.gradient(loss, [x, *weights])

    shapes = [(32, 5, WIDE), (32, WIDE), (WIDE, 4 * WIDE), (WIDE, 4 * WIDE), (4 * WIDE,)]
    with products.taken_in("bfloat16"), unsplit_batches():
        given = [tf.constant(normal(*shape)) for shape in shapes]
        program = gradients.experimental_get_compiler_ir(*given)(stage="optimized_hlo")
    dtypes = dict(re.findall(r"(%\S+) = (\w+)\[", program))
    factors = re.findall(r" dot\((%\S+), (%\S+)\)", program)
    assert [(dtypes[a], dtypes[b]) for a, b in factors] == [("bf16", "bf16")] * 6
