"""How loud a clip's speech is, whatever silence surrounds it.

As in ITU-T P.56, the level is the mean power of the frames that are not far below the level.
"""

import tensorflow as tf

# A frame counts fully down to the first of these decibels below the level, and not at all from the
# second. Between them it fades, so that no rounding can flip a frame.
ACTIVE, INACTIVE = 18.0, 26.0
ITERATIONS = 3
TINY, LEAST_POWER = 1e-30, 1e-20
USUAL_AMPLITUDE = 0.05  # About that of the speech that encoders were trained on.


def masked_mean(x: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """Return the weighted mean over axis 1. What has no weight may be NaN."""
    weights = tf.cast(weights, x.dtype)
    total = tf.reduce_sum(tf.where(weights > 0, x, 0) * weights, axis=1, keepdims=True)
    return total / tf.maximum(tf.reduce_sum(weights, axis=1, keepdims=True), 1)


def active_level(power: tf.Tensor, real: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """From frames' power [B, T] to the level [B, 1], and how far each is speech, from 0 to 1."""
    activity = real = tf.cast(real, power.dtype)
    for _ in range(ITERATIONS):
        ratio = (power + TINY) / (masked_mean(power, activity) + TINY)
        decibels = 10 * tf.math.log(ratio + TINY) / tf.math.log(10.0)
        activity = real * tf.clip_by_value((decibels + INACTIVE) / (INACTIVE - ACTIVE), 0, 1)
    return masked_mean(power, activity) + TINY, activity


def levelled(audio: tf.Tensor, lengths: tf.Tensor, frame: int) -> tf.Tensor:
    """Centre samples [B, N], and scale them so that their speech has a usual loudness."""
    heard = tf.sequence_mask(lengths, tf.shape(audio)[1])
    audio = tf.where(heard, audio - masked_mean(audio, heard), 0)
    power = tf.math.reduce_variance(tf.signal.frame(audio, frame, frame, pad_end=True), axis=2)
    level, _ = active_level(power, tf.sequence_mask(-(-lengths // frame), tf.shape(power)[1]))
    return audio * (USUAL_AMPLITUDE * tf.math.rsqrt(level + LEAST_POWER))
