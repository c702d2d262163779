import functools

import numpy as np
import pytest
import tensorflow as tf

from tests.oracles.lstm import plain_lstm
from tests.support import MASKS, normal
from tfkit.ops.kernels import portable
from tfkit.ops.lstm import Weights, lstm, lstm_with_autodiff

UNITS = 4
autodiff = functools.partial(
    lstm_with_autodiff, activation=tf.tanh, recurrent_activation=tf.sigmoid
)


def without_xla(*arguments, **options):
    with portable():
        return lstm(*arguments, **options)


def operands(peepholes):
    shapes = [(5, 5, 3), (5, UNITS), (5, UNITS), (3, 4 * UNITS), (UNITS, 4 * UNITS), (4 * UNITS,)]
    shapes += [(3, UNITS)] * peepholes
    return [tf.constant(normal(*shape, seed=i)) for i, shape in enumerate(shapes)]


def values_and_gradients(function, given):
    with tf.GradientTape() as tape:
        tape.watch(given)
        results = function(*given)
        loss = sum(tf.reduce_sum(y * normal(*y.shape, seed=9 + i)) for i, y in enumerate(results))
    return [*results, *tape.gradient(loss, given)]


def ours(kernel, **options):
    def run(x, h, c, *weights):
        return tf.nest.flatten(kernel(x, Weights(*weights), (h, c), **options))

    return run


@pytest.mark.parametrize(
    "kernel", [lstm, without_xla, autodiff, functools.partial(autodiff, unroll=True)]
)
@pytest.mark.parametrize(("peepholes", "dropout"), [(False, False), (True, True)])
def test_values_and_gradients_equal_autodiff_while_clipping_binds(kernel, peepholes, dropout):
    given = operands(peepholes)
    scale = 2.0 * (normal(5, UNITS) > 0).astype("float32") if dropout else None
    plain = functools.partial(plain_lstm, mask=MASKS, clip=0.4, scale=scale if dropout else 1.0)
    assert plain(*given)[3] > 10

    expected = values_and_gradients(lambda *given: plain(*given)[:3], given)
    got = values_and_gradients(
        ours(kernel, mask=MASKS, cell_clip=0.4, recurrent_scale=scale), given
    )
    for a, b in zip(got, expected, strict=True):
        np.testing.assert_allclose(a, b, atol=2e-5)


def test_nan_in_padding_changes_no_value_or_gradient():
    x, *rest = operands(False)
    run = ours(lstm, mask=MASKS, cell_clip=0.4)
    poisoned = values_and_gradients(run, [tf.where(MASKS[..., None], x, np.nan), *rest])
    for a, b in zip(poisoned, values_and_gradients(run, [x, *rest]), strict=True):
        np.testing.assert_array_equal(a, b)


def test_clipping_does_not_hide_nan():
    x, h, c, *weights = operands(False)
    _, _, last_c = ours(lstm, cell_clip=0.4)(x * np.nan, h, c, *weights)
    assert np.isnan(last_c).all()


@pytest.mark.parametrize(("rows", "steps"), [(0, 5), (5, 0), (1, 1)])
def test_no_rows_or_no_steps(rows, steps):
    x, h, c, *weights = operands(False)
    given = [x[:rows, :steps], h[:rows], c[:rows], *weights]
    outputs, last_h, _, *gradients = values_and_gradients(ours(lstm), given)
    assert outputs.shape == (rows, steps, UNITS)
    assert np.array_equal(last_h, h[:rows]) == (rows * steps == 0)
    assert all(np.isfinite(gradient).all() for gradient in gradients)
