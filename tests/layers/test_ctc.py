import keras
import numpy as np
import pytest

import tfkit
from tests.oracles import ctc as oracle
from tests.support import normal, randomise
from tfkit.layers import CTC

FEATURES = normal(3, 4, 3)
FEATURES[1, 2:] = 0  # Two frames, which cannot spell [1, 1].
LABELS = np.array([[1, 2], [1, 1], [2, 0]])


def compiled(blank=0, **options):
    features = keras.Input((None, 3))
    model = tfkit.Model(features, CTC(3, blank=blank)(keras.layers.Masking()(features)))
    randomise(model).compile(keras.optimizers.SGD(0.1), **options)
    return model


@pytest.mark.parametrize("blank", [0, 2])
def test_the_loss_is_the_mean_over_rows_of_the_enumerated_one(blank):
    model, texts = compiled(blank), [(1,), (1,), ()]
    kernel, bias = model.get_weights()
    expected = [
        -oracle.labellings(row[row.any(axis=1)] @ kernel + bias, blank)[text]
        for row, text in zip(FEATURES, texts, strict=True)
    ]
    labels = np.array([[1, blank], [blank, 1], [blank, blank]])
    np.testing.assert_allclose(model.evaluate(FEATURES, labels, verbose=0), np.mean(expected), 1e-5)


@pytest.mark.parametrize("jit_compile", [False, True])
def test_an_impossible_label_is_left_out_and_counted_and_the_rest_trains(jit_compile):
    model, without = compiled(jit_compile=jit_compile), compiled()
    before = model.get_weights()
    with pytest.warns(tfkit.DataWarning, match="too long for their frames"):
        history = model.fit(FEATURES, LABELS, epochs=2, verbose=0).history
    expected = without.fit(FEATURES[::2], LABELS[::2], epochs=2, verbose=0).history
    assert (history["left_out"], expected["left_out"]) == ([1, 1], [0, 0])
    assert history["skipped_steps"] == [0, 0]
    np.testing.assert_allclose(history["loss"], expected["loss"], rtol=1e-5)
    np.testing.assert_allclose(model.get_weights()[0], without.get_weights()[0], atol=1e-6)
    assert (model.get_weights()[0] != before[0]).all()


def test_a_label_past_the_last_class_is_a_data_error():
    with pytest.raises(tfkit.DataError, match="Label 3 is not one of the 3 CTC classes"):
        compiled().fit(FEATURES, np.full((3, 1), 3), verbose=0)


@pytest.mark.parametrize(("classes", "blank"), [(1, 0), (3, 3), (3, -1)])
def test_the_blank_must_be_one_of_several_classes(classes, blank):
    with pytest.raises(ValueError, match="with the blank among them"):
        CTC(classes, blank=blank)
