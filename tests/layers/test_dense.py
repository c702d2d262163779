import keras
import numpy as np
import pytest

from tests.support import normal, randomise
from tfkit.layers.dense import Dense


@pytest.mark.parametrize("shape", [(4, 3), (2, 5, 3), (2, 1, 5, 3), (0, 5, 3)])
@pytest.mark.parametrize("options", [{}, {"use_bias": False}, {"activation": "relu"}])
def test_it_gives_what_keras_gives(shape, options):
    layers = Dense(6, **options), keras.layers.Dense(6, **options)
    for layer in layers:
        layer.build(shape)
    found, expected = (randomise(layer)(normal(*shape)).numpy() for layer in layers)
    np.testing.assert_allclose(found, expected, atol=1e-6, strict=True)
