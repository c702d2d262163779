"""Platt scaling: from a model's probabilities to how often it was right on dev (Platt 1999)."""

from collections.abc import Mapping, Sequence

import numpy as np

from tfkit.inference.backend import Arrays
from tfkit.tags import OUTSIDE

# For "span", "word", "label" or "predicate": the slope and intercept of a line in log-odds.
Curves = Mapping[str, Sequence[float]]

_IDENTITY = np.array([1.0, 0.0])
# The precision of a Gaussian prior around the identity, so that a small dev split changes little.
_PRIOR = np.array([4.0, 1.0])
_LEAST_SLOPE = 0.1  # The order of confidences is always kept.
_NEAREST = 1e-6  # To 0 or 1. In float32, anything nearer is rounding.
_STEPS = 50


def fit_curve(probabilities: Sequence[float], is_right: Sequence[bool]) -> list[float]:
    """Return the logistic regression of being right on the log-odds, by Newton's method."""
    x = np.stack([_log_odds(np.asarray(probabilities)), np.ones(len(probabilities))], axis=1)
    curve = np.zeros(2)  # From here the curvature is at its greatest, so no step overshoots.
    for _ in range(_STEPS):
        fitted = _sigmoid(x @ curve)
        gradient = x.T @ (fitted - np.asarray(is_right)) + _PRIOR * (curve - _IDENTITY)
        step = np.linalg.solve((x.T * fitted * (1 - fitted)) @ x + np.diag(_PRIOR), gradient)
        curve -= step
        if np.abs(step).max() < 1e-6:
            break
    return [round(max(float(curve[0]), _LEAST_SLOPE), 4), round(float(curve[1]), 4)]


def calibrated(outputs: Arrays, curves: Curves) -> Arrays:
    """Return a tagging model's outputs, for a batch or a row, with the curves applied."""

    kinds = {"confidence": "word", "label_confidence": "label", "predicate_confidence": "predicate"}
    found = dict(outputs)
    for name in outputs.keys() & kinds.keys() if curves else ():
        slope, intercept = curves.get(kinds[name], _IDENTITY)
        if name == "confidence" and "span" in curves:
            in_span = (outputs["tags"] != OUTSIDE)[..., None]
            line = np.where(in_span, curves["span"], [slope, intercept])
            slope, intercept = line[..., 0], line[..., 1]
        elif kinds[name] not in curves:
            continue
        found[name] = _sigmoid(slope * _log_odds(outputs[name]) + intercept)
    return found


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    clipped = np.minimum(np.maximum(probabilities, _NEAREST, dtype=float), 1 - _NEAREST)
    return np.asarray(np.log(clipped / (1 - clipped)))


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return np.asarray((1 + np.tanh(x / 2)) / 2)
