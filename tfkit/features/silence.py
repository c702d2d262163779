"""Silence and steady noise around speech, so that a recogniser learns to ignore them."""

import functools

import numpy as np

_LONGEST = 5  # Times the mean.
_NOISE_DECIBELS = 15.0, 50.0  # Below the clip.
_COLOURS, _LOOP_SAMPLES = 16, 2**18


def draw_seconds(mean: float, random: np.random.Generator) -> float:
    """Half of all clips get no silence, and a few get much."""
    return mean * min(random.exponential(2), _LONGEST) * int(random.integers(2))


def with_silence(
    samples: np.ndarray, count: int, is_noisy: bool, random: np.random.Generator
) -> np.ndarray:
    """Share `count` samples of silence between the ends. Noise fills them, or else the whole."""
    before = int(random.integers(count + 1))
    padded = np.pad(samples, (before, count - before))
    if not is_noisy:
        return padded
    noise = _noise(len(padded), random) * samples.std()
    noise *= 10 ** (-random.uniform(*_NOISE_DECIBELS) / 20)
    if random.integers(2):
        noise[before : before + len(samples)] = 0
    return np.asarray(padded + noise)


def _noise(count: int, random: np.random.Generator) -> np.ndarray:
    """Return noise of about unit power, anywhere from white to brown."""
    loop = _loop_of_noise(int(random.integers(_COLOURS)))
    return loop.take(random.integers(_LOOP_SAMPLES) + np.arange(count), mode="wrap")


@functools.cache
def _loop_of_noise(colour: int) -> np.ndarray:
    """Cutting a clip's noise from this is far quicker than filtering its own."""
    spectrum = np.fft.rfft(np.random.default_rng(colour).standard_normal(_LOOP_SAMPLES))
    slope = np.maximum(np.fft.rfftfreq(_LOOP_SAMPLES), 0.005) ** -(colour / (_COLOURS - 1))
    noise = np.fft.irfft(spectrum * slope)
    return np.asarray(noise / noise.std(), np.float32)
