import keras
import numpy as np
import pytest

import tfkit
from tfkit.training.optimizers.averaging import AverageWeights


@pytest.mark.parametrize("steps", [100, 400])
def test_the_average_lags_by_its_share_of_the_run_and_training_keeps_its_own_weights(steps):
    """The weight rises by 1 in each step."""
    inputs = keras.Input((1,))
    model = tfkit.Model(
        inputs, keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")(inputs)
    )
    model.compile(keras.optimizers.SGD(1.0), lambda _, predicted: -predicted)
    average, ones = AverageWeights(0.25), np.ones((steps, 1))
    model.fit(ones, ones, batch_size=1, callbacks=[average], verbose=0)
    with average.applied():
        assert model.get_weights()[0].item() == pytest.approx(steps / 1.25, abs=4)
    assert model.get_weights()[0].item() == steps
