"""Random changes to padded batches of audio features [B, T, M]. No shape changes."""

import numpy as np
import tensorflow as tf

from tfkit.features.log_mel import LogMel

_TONE_CURVES = 8


def resample_time(features: tf.Tensor, frames: tf.Tensor, new_frames: tf.Tensor) -> tf.Tensor:
    """Stretch each row's first `frames` [B] to `new_frames`, which must not be over T.

    Frames are repeated or skipped. Blending them would make them smoother than real ones.
    """
    steps = tf.shape(features)[1]
    source = (2 * tf.range(steps) + 1) * frames[:, None] // tf.maximum(2 * new_frames, 1)[:, None]
    stretched = tf.gather(features, tf.minimum(source, steps - 1), batch_dims=1)
    return tf.where(tf.sequence_mask(new_frames, steps)[..., None], stretched, 0)


def change_tone(features: tf.Tensor, amount: float, seed: tf.Tensor) -> tf.Tensor:
    """Scale each row's contrast by up to `amount`, and add a smooth curve over its bands."""
    rows, bands = tf.shape(features)[0], features.shape[2]
    order = np.arange(_TONE_CURVES)[:, None]
    curves = np.cos(np.pi * order * (np.arange(bands) + 0.5) / bands) / np.sqrt(1 + order)
    seeds = tf.random.split(seed)
    offsets = tf.random.stateless_normal([rows, _TONE_CURVES], seeds[0], 0, amount) @ _float(curves)
    contrast = tf.random.stateless_uniform([rows, 1, 1], seeds[1], 1 - amount, 1 + amount)
    return features * contrast + offsets[:, None]


def scale_frequencies(features: tf.Tensor, factors: tf.Tensor, log_mel: LogMel) -> tf.Tensor:
    """Multiply each row's frequencies by its factor [B]."""
    source = log_mel.band_of(log_mel.centres() / factors[:, None])
    source = tf.clip_by_value(source, 0, log_mel.bands - 1)
    weights = 1 - tf.abs(source[:, None, :] - _float(tf.range(log_mel.bands))[:, None])
    return features @ tf.maximum(weights, 0)


def random_spans(
    size: tf.Tensor, limits: tf.Tensor, counts: tf.Tensor, widest: float, seed: tf.Tensor
) -> tf.Tensor:
    """A mask [B, size] of `counts` [B] spans a row within its `limits` [B] (Park et al. 2019).

    A fraction of a span is drawn with that probability. No span is over a fifth of its row.
    """
    slots = tf.math.ceil(tf.reduce_max(counts))
    shape = [3, tf.size(limits), tf.cast(slots, tf.int32)]
    width, chance, place = tf.unstack(tf.random.stateless_uniform(shape, seed), 3)
    limits = _float(limits)[:, None]
    widths = width * tf.minimum(float(widest), limits / 5)
    widths *= _float(tf.range(slots) + chance < counts[:, None])
    starts = place * (limits - widths)
    offsets = _float(tf.range(size)) + 0.5 - starts[..., None]
    return tf.reduce_any((offsets >= 0) & (offsets < widths[..., None]), axis=1)


def _float(x: tf.Tensor) -> tf.Tensor:
    return tf.cast(x, tf.float32)
