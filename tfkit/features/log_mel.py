"""Audio as normalised log-mel spectra. Training and the export share these ops."""

import dataclasses
import math
from typing import Any, ClassVar, Literal

import numpy as np
import tensorflow as tf

from tfkit.features.level import LEAST_POWER, active_level, masked_mean

FRAMES_PER_SECOND = 100
_WINDOW_SECONDS = 0.025
_LOWEST_HERTZ = 20.0
# Beside audio scaled to a power of 1, this is a noise floor about 70 dB down.
FLOOR = 1e-4
# For each band. It makes digital silence look like a quiet room.
FLOOR_BELOW_SPEECH = 1e-7
# About the spread of log energies in speech. Dividing each band by its own spread would erase
# which bands carry the speech, and blow up an empty one, as above a telephone's range.
SPREAD = 2.5


@dataclasses.dataclass(frozen=True)
class LogMel:
    """A frame every 10 ms. Each band loses its mean, and with it loudness.

    That is its mean over the `speech`, so that silence changes nothing, or over the whole `clip`.
    """

    sample_rate: int
    bands: int
    mean: Literal["speech", "clip"] = "speech"
    frame_seconds: ClassVar = 1 / FRAMES_PER_SECOND
    resources: ClassVar = ()

    @property
    def settings(self) -> tuple[Any, ...]:
        return dataclasses.astuple(self)

    def least_samples(self, frames: int) -> int:
        return (frames - 1) * (self.sample_rate // FRAMES_PER_SECOND) + 1

    def __call__(self, audio: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """From samples [B, N] and their counts [B] to features [B, T, bands] and theirs."""
        heard = tf.sequence_mask(lengths, tf.shape(audio)[1])
        audio = tf.where(heard, audio - masked_mean(audio, heard), 0)
        power = self._power(audio * tf.math.rsqrt(masked_mean(audio * audio, heard) + LEAST_POWER))
        frames = -(-lengths // (self.sample_rate // FRAMES_PER_SECOND))
        counted = real = tf.sequence_mask(frames, tf.shape(power)[1])
        if self.mean == "speech":
            level, counted = active_level(tf.reduce_sum(power, axis=2), real)
            features = tf.math.log(power / level[..., None] + FLOOR_BELOW_SPEECH)
        else:
            features = tf.math.log(power + FLOOR)
        centred = features - masked_mean(features, counted[..., None])
        return tf.where(real[..., None], centred, 0) / SPREAD, frames

    @property
    def window(self) -> int:
        return round(self.sample_rate * _WINDOW_SECONDS)

    def spectra(self, frames: tf.Tensor) -> tf.Tensor:
        """From samples [..., window] to complex spectra [..., bins]. It is linear."""
        if self.mean == "speech":  # Centring the clip leaves an offset in digital silence.
            frames -= tf.reduce_mean(frames, axis=-1, keepdims=True)
        return tf.signal.rfft(frames * tf.signal.hann_window(self.window), [self._size])

    def filters(self) -> tf.Tensor:
        """Return each bin's weight in each band."""
        return tf.signal.linear_to_mel_weight_matrix(
            self.bands, self._size // 2 + 1, self.sample_rate, _LOWEST_HERTZ, self.sample_rate / 2
        )

    @property
    def _size(self) -> int:
        return 1 << math.ceil(math.log2(self.window))

    def _power(self, audio: tf.Tensor) -> tf.Tensor:
        hop, window = self.sample_rate // FRAMES_PER_SECOND, self.window
        steps = -(-tf.shape(audio)[1] // hop)
        framed = tf.signal.frame(tf.pad(audio, [[0, 0], [0, window]]), window, hop)[:, :steps]
        spectra = self.spectra(framed)
        power = tf.square(tf.math.real(spectra)) + tf.square(tf.math.imag(spectra))
        return tf.tensordot(power, self.filters(), axes=1)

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
