import numpy as np
import pytest

from tfkit.inference.tagging.calibration import calibrated, fit_curve


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize(("slope", "intercept"), [(0.4, -0.5), (1, 0), (2, 1)])
def test_a_known_distortion_is_recovered(slope, intercept):
    random = np.random.default_rng(0)
    log_odds = random.normal(3, 3, 50_000).clip(-12, 12)
    is_right = random.random(len(log_odds)) < sigmoid(slope * log_odds + intercept)
    assert fit_curve(sigmoid(log_odds), is_right) == pytest.approx([slope, intercept], abs=0.06)


@pytest.mark.parametrize("is_right", [[True] * 3, [False] * 3, [True, False, False]])
def test_a_few_examples_keep_the_order_of_confidences(is_right):
    slope, intercept = fit_curve([0.0, 0.6, 1.0], is_right)
    assert 0 < slope < 2
    assert abs(intercept) < 2


def test_each_kind_of_confidence_has_its_own_curve():
    half = np.full((1, 2), 0.5)
    outputs = {"tags": np.array([["O", "B-X"]]), "confidence": half, "label_confidence": half[:, 0]}
    found = calibrated(outputs, {"span": [1, -1], "word": [1, 2]})
    assert found["confidence"][0] == pytest.approx(sigmoid(np.array([2, -1])))
    assert found["label_confidence"] == [0.5]
