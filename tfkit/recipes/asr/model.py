"""DeepSpeech2's shape (Amodei et al. 2016): strided convolutions, BiLSTMs and CTC.

Layer normalisation stands in for batch normalisation, so that a row's result depends on no other
row and no replica. Each BiLSTM reads a normalised copy of a residual stream and adds to it.
"""

from typing import Any

import keras
import tensorflow as tf

from tfkit.layers import CTC, BiLSTM
from tfkit.recipes.asr.config import AsrModel
from tfkit.training.model import Model

_FRAMES = 5


def _normalised(x: tf.Tensor) -> tf.Tensor:
    return x * tf.math.rsqrt(tf.reduce_mean(tf.square(x), axis=2, keepdims=True) + 1e-3)


class Subsampling(keras.layers.Layer):
    """Convolutions that see zeros beyond a row's end, however far it is padded.

    Each halves the bands, and has its own stride in time.
    """

    def __init__(self, config: AsrModel) -> None:
        super().__init__()
        self.convolutions = [
            keras.layers.Conv2D(
                config.channels, (_FRAMES, 3 if i else 5), (n, 2), activation="relu"
            )
            for i, n in enumerate(config.strides)
        ]
        self.projection = keras.layers.Dense(2 * config.units)

    def call(self, features: tf.Tensor, frames: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        x = features[..., None]
        for convolution in self.convolutions:
            x *= tf.sequence_mask(frames, tf.shape(x)[1], x.dtype)[..., None, None]
            x = convolution(tf.pad(x, [[0, 0], [_FRAMES // 2] * 2, [1, 1], [0, 0]]))
            frames = -(-frames // convolution.strides[0])
        x = tf.reshape(x, [tf.shape(x)[0], tf.shape(x)[1], x.shape[2] * x.shape[3]])
        return self.projection(x), tf.sequence_mask(frames, tf.shape(x)[1])


class AsrNetwork(Model):
    """From `features` [B, T, M] and their count `frames` [B] to labels [B, T / stride]."""

    def __init__(self, config: AsrModel, bands: int, classes: int) -> None:
        super().__init__(name="asr")
        self.subsampling = Subsampling(config)
        self.recurrences = [
            BiLSTM(
                config.units, cell_clip=config.cell_clip, recurrent_dropout=config.recurrent_dropout
            )
            for _ in range(config.layers)
        ]
        self.dropout = keras.layers.Dropout(config.dropout)
        self.ctc = CTC(classes)

        self.subsampling(tf.zeros([1, 8, bands]), tf.constant([8]))
        stream_shape = (None, None, 2 * config.units)
        for recurrence in self.recurrences:
            recurrence.build(stream_shape)
        self.ctc.build(stream_shape)
        self.built = True

    def call(self, inputs: dict[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        stream, mask = self._encode(inputs["features"], inputs["frames"], training)
        return self.ctc(stream, mask=mask)

    def log_probs(self, features: tf.Tensor, frames: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Of each class at each step [B, T / stride, C], and each row's steps [B]."""
        stream, mask = self._encode(features, frames, training=False)
        logits, steps = self.ctc.logits(stream, mask=mask)
        return tf.nn.log_softmax(logits), steps

    def _encode(self, features: Any, frames: Any, training: bool) -> tuple[tf.Tensor, tf.Tensor]:
        stream, mask = self.subsampling(features, frames)
        for recurrence in self.recurrences:
            read = self.dropout(_normalised(stream), training=training)
            stream += recurrence(read, mask=mask, training=training)
        return self.dropout(_normalised(stream), training=training), mask
