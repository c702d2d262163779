"""Audio as normalised log-mel spectra. Training and the export share these ops."""

import dataclasses
import math

import numpy as np
import tensorflow as tf

FRAMES_PER_SECOND = 100
_WINDOW_SECONDS = 0.025
_LOWEST_HERTZ = 20.0
# Beside audio scaled to a power of 1, this is a noise floor about 70 dB down.
_FLOOR = 1e-4
# Keeps a band that is nearly empty, as above a telephone's range, from being blown up.
_LEAST_VARIANCE = 0.1


@dataclasses.dataclass(frozen=True)
class LogMel:
    """A frame every 10 ms. Each band is normalised over its utterance, and loudness is ignored."""

    sample_rate: int
    bands: int

    def __call__(self, audio: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """From samples [B, N] and their counts [B] to features [B, T, bands] and theirs."""
        hop, window = (
            self.sample_rate // FRAMES_PER_SECOND,
            round(self.sample_rate * _WINDOW_SECONDS),
        )
        heard = tf.sequence_mask(lengths, tf.shape(audio)[1])[..., None]
        audio = _standardised(audio[..., None], heard, 1e-20)[..., 0]
        frames, steps = -(-lengths // hop), -(-tf.shape(audio)[1] // hop)
        padded = tf.pad(audio, [[0, 0], [0, window]])
        size = 2 ** math.ceil(math.log2(window))
        spectra = tf.signal.stft(padded, window, hop, size)[:, :steps]
        filters = tf.signal.linear_to_mel_weight_matrix(
            self.bands, size // 2 + 1, self.sample_rate, _LOWEST_HERTZ, self.sample_rate / 2
        )
        power = tf.square(tf.math.real(spectra)) + tf.square(tf.math.imag(spectra))
        features = tf.math.log(tf.tensordot(power, filters, axes=1) + _FLOOR)
        real = tf.sequence_mask(frames, steps)[..., None]
        return _standardised(features, real, _LEAST_VARIANCE), frames

    def band_of(self, hertz: tf.Tensor) -> tf.Tensor:
        """The position among the bands, as a fraction, of each frequency."""
        low, high = self._mel_range()
        return (tf.math.log1p(hertz / 700) - low) / (high - low) * (self.bands + 1) - 1

    def centres(self) -> np.ndarray:
        """Each band's frequency in hertz."""
        mels = np.linspace(*self._mel_range(), self.bands + 2, dtype=np.float32)
        return np.asarray(700 * np.expm1(mels[1:-1]), np.float32)

    def _mel_range(self) -> tuple[float, float]:
        return math.log1p(_LOWEST_HERTZ / 700), math.log1p(self.sample_rate / 2 / 700)


def _standardised(x: tf.Tensor, real: tf.Tensor, least_variance: float) -> tf.Tensor:
    """Mean 0 and variance 1 over the real steps of axis 1, and 0 at the others."""
    count = tf.maximum(tf.reduce_sum(tf.cast(real, x.dtype), axis=1, keepdims=True), 1)
    x = tf.where(real, x, 0)
    x = tf.where(real, x - tf.reduce_sum(x, axis=1, keepdims=True) / count, 0)
    return x * tf.math.rsqrt(tf.reduce_sum(x * x, axis=1, keepdims=True) / count + least_variance)
