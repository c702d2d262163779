"""Silence and steady noise around speech, so that a recogniser learns to ignore them."""

import numpy as np

_LONGEST = 5  # Times the mean.
_NOISE_DECIBELS = 15.0, 50.0  # Below the clip.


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
    """Return noise of unit power, anywhere from white to brown."""
    size = 1 << count.bit_length()  # The transform is quickest at a power of two.
    spectrum = np.fft.rfft(random.standard_normal(size, np.float32))
    slope = np.maximum(np.fft.rfftfreq(size), 0.005) ** -random.uniform(0, 1)
    noise = np.fft.irfft(spectrum * slope)
    return np.asarray(noise[:count] / noise.std(), np.float32)
