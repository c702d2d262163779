"""A recogniser of the language of tones that needs neither training nor TensorFlow."""

import numpy as np
import pytest

import tfkit
from tests import sounds
from tfkit.inference.speech.predictor import SpeechPredictor

STEP = 320


class ToneModel:
    """At each step, the likeliest label is the pitch that holds most of the power, if one does."""

    def __init__(self):
        self.shapes = []
        times = np.arange(STEP)[:, None] / sounds.RATE
        self._waves = np.exp(2j * np.pi * times * list(sounds.PITCHES.values())).astype("c8")

    def __call__(self, inputs):
        self.shapes.append(inputs["audio"].shape)
        audio = np.pad(inputs["audio"], [(0, 0), (0, -inputs["audio"].shape[1] % STEP)])
        frames = audio.reshape(len(audio), -1, STEP)
        power = (frames**2).sum(axis=2, keepdims=True) + 1e-30
        shares = 2 * np.abs(frames @ self._waves) ** 2 / STEP / power
        logits = 20 * np.pad(shares, [(0, 0), (0, 0), (1, 0)], constant_values=0.5)
        log_probs = logits - np.logaddexp.reduce(logits, axis=2, keepdims=True)
        best = log_probs.argmax(axis=2)
        is_new = (best > 0) & (np.diff(best, prepend=0) != 0)
        return {
            "log_probs": log_probs,
            "steps": -(-inputs["lengths"] // STEP),
            "labels": np.take_along_axis(best, np.argsort(~is_new, kind="stable"), axis=1),
            "label_lengths": is_new.sum(axis=1),
        }


@pytest.fixture
def open_run(tmp_path):
    def open_run(**changes):
        card = {
            "predictor": "speech",
            "sample_rate": sounds.RATE,
            "characters": ["", *sounds.PITCHES],
            "step_seconds": STEP / sounds.RATE,
            "cutting": {"uncut_seconds": 0},
        }
        run = tfkit.Run(tmp_path)
        run._opened = SpeechPredictor(run_model := ToneModel(), card | changes)
        run.shapes = run_model.shapes
        return run

    return open_run


@pytest.fixture
def run(open_run):
    return open_run()
