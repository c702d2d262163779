"""Audio's level and log-mel spectra, as in `features`. Shapes: B rows, N samples, T frames."""

import math
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit.export.onnx.graph import Value, cast, count_to, op, padded, size, sliced
from tfkit.features import level, log_mel
from tfkit.features.log_mel import FRAMES_PER_SECOND, LogMel


def sequence_mask(lengths: Value, steps: Value) -> Any:
    """Return [B, `steps`], which is 1.0 at real steps."""
    return cast(count_to(steps) < op.Unsqueeze(lengths, [1]), "float32")


def divided_up(count: Value, by: int) -> Any:
    return (count + (by - 1)) // by


def mel_power(audio: Value, spectra: np.ndarray, hop: int, filters: np.ndarray) -> Any:
    """From [B, N] to [B, T, bands]. `spectra` [window, bins] are those of each unit impulse.

    The Fourier transform is a convolution, since few runtimes have a fast operator for it.
    """
    kernel = np.hstack([spectra.real, spectra.imag]).T[:, None].astype(np.float32)
    parts = op.Conv(op.Unsqueeze(audio, [1]), kernel, strides=[hop])
    return op.Transpose(parts * parts, perm=[0, 2, 1]) @ np.vstack([filters, filters])


def spectra_of(features: LogMel, audio: Value, lengths: Value) -> tuple[Value, Value]:
    """Return the features [B, T, bands], and each row's frames."""
    hop, (audio, heard) = features.sample_rate // FRAMES_PER_SECOND, _centred(audio, lengths)
    audio /= op.Sqrt(_masked_mean(audio * audio, heard) + level.LEAST_POWER)
    spectra = features.spectra(tf.eye(features.window)).numpy()
    power = mel_power(
        padded(audio, 1, features.window - 1), spectra, hop, features.filters().numpy()
    )
    frames = divided_up(lengths, hop)
    counted = real = sequence_mask(frames, size(power, 1))
    if features.mean == "speech":
        loudness, counted = _active_level(op.ReduceSum(power, [2], keepdims=0), real)
        logs = op.Log(power / op.Unsqueeze(loudness, [2]) + log_mel.FLOOR_BELOW_SPEECH)
    else:
        logs = op.Log(power + log_mel.FLOOR)
    logs -= _masked_mean(logs, op.Unsqueeze(counted, [2]))
    return logs * op.Unsqueeze(real / log_mel.SPREAD, [2]), frames


def levelled(audio: Value, lengths: Value, frame: int) -> Any:
    audio, _ = _centred(audio, lengths)
    steps = divided_up(size(audio, 1), frame)
    frames = op.Reshape(sliced(padded(audio, 1, frame), 1, stop=steps * frame), [0, -1, frame])
    frames -= op.ReduceMean(frames, [2])
    power = op.ReduceMean(frames * frames, [2], keepdims=0)
    loudness, _ = _active_level(power, sequence_mask(divided_up(lengths, frame), steps))
    return audio / op.Sqrt(loudness + level.LEAST_POWER) * level.USUAL_AMPLITUDE


def _centred(audio: Value, lengths: Value) -> tuple[Any, Value]:
    """Also return the samples' mask. Padding may hold anything, and becomes zero."""
    heard = sequence_mask(lengths, size(audio, 1))
    audio = op.Where(heard > 0.0, audio, 0.0)
    return (audio - _masked_mean(audio, heard)) * heard, heard


def _masked_mean(x: Value, weights: Value) -> Any:
    return op.ReduceSum(x * weights, [1]) / op.Max(op.ReduceSum(weights, [1]), 1.0)


def _active_level(power: Value, real: Value) -> tuple[Value, Value]:
    activity, tiny = real, level.TINY
    for _ in range(level.ITERATIONS):
        ratio = (power + tiny) / (_masked_mean(power, activity) + tiny)
        decibels = op.Log(ratio + tiny) * (10 / math.log(10))
        faded = (decibels + level.INACTIVE) / (level.INACTIVE - level.ACTIVE)
        activity = real * op.Clip(faded, 0.0, 1.0)
    return _masked_mean(power, activity) + tiny, activity
