"""Audio that a program gives as arrays, whole or in chunks."""

import itertools
import numbers
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from tfkit.corpora.speech.audio.sound import (
    BLOCK,
    MOST_CHANNELS,
    NO_SOUND,
    NOT_FINITE,
    RATES,
    Sound,
)
from tfkit.inference.predictor import Given

_EXPECTED = "Give an audio file's path, or (samples, rate)."


def from_pair(given: Given) -> Sound:
    """Return the sound of `(samples, rate)`. Any scale does, since loudness is normalised."""
    if not (isinstance(given.value, tuple | list) and len(given.value) == 2):
        raise given.error(f"expected audio, and got {type(given.value).__name__}. {_EXPECTED}")
    rate = checked_rate(given, given.value[1], _EXPECTED)
    samples = _as_array(given, given.value[0], _EXPECTED)
    if samples.ndim == 2 and 0 < len(samples) <= min(samples.shape[1], MOST_CHANNELS):
        samples = samples.T
    samples = _by_channel(given, samples)
    if not samples.size:
        raise given.error(f"{NO_SOUND}.")
    blocks = (samples[start : start + BLOCK] for start in range(0, len(samples), BLOCK))
    return Sound(rate, samples.shape[1], blocks)


def from_chunks(given: Given, chunks: Iterable[Any], rate: int) -> Sound:
    """It waits for the first chunk, which shows the channels."""
    remedy = "Give chunks that are all arrays of samples, or all bytes."
    arrays = (_by_channel(given, _as_array(given, chunk, remedy)) for chunk in chunks)
    filled = filter(len, arrays)
    if (first := next(filled, None)) is None:
        raise given.error(f"{NO_SOUND}.")

    def blocks() -> Iterator[np.ndarray]:
        for block in itertools.chain([first], filled):
            if block.shape[1] != first.shape[1]:
                raise given.error(
                    f"a chunk has {block.shape[1]} channel(s), and the first had "
                    f"{first.shape[1]}. Give each as [time] or [time, channels]."
                )
            yield block

    return Sound(rate, first.shape[1], blocks())


def checked_rate(given: Given, rate: Any, remedy: str) -> int:
    rate = int(float(rate)) if isinstance(rate, numbers.Real) and float(rate).is_integer() else rate
    if not isinstance(rate, int) or rate not in RATES:
        shown = rate if isinstance(rate, numbers.Real) else f"a {type(rate).__name__}"
        raise given.error(f"the rate is {shown}, and not one such as 16000. {remedy}")
    return rate


def _as_array(given: Given, samples: Any, remedy: str) -> np.ndarray:
    """It is a copy, since the program may fill its buffer again."""
    try:
        return np.array(samples, np.float32)
    except (TypeError, ValueError) as error:
        raise given.error(f"the samples are not an array of numbers. {remedy}") from error


def _by_channel(given: Given, samples: np.ndarray) -> np.ndarray:
    if samples.ndim != 1 and not (samples.ndim == 2 and 0 < samples.shape[1] <= MOST_CHANNELS):
        raise given.error(
            f"the samples have the shape {samples.shape}. Give one recording, as [time] or as "
            f"[time, channels] with up to {MOST_CHANNELS} channels."
        )
    if not np.isfinite(samples).all():
        raise given.error(f"{NOT_FINITE}.")
    return samples[:, None] if samples.ndim == 1 else samples
