"""DeepSpeech2's shape (Amodei et al. 2016): strided convolutions, BiLSTMs and CTC.

Layer normalisation stands in for batch normalisation, so that a row's result depends on no other
row and no replica. Each BiLSTM reads a normalised copy of a residual stream and adds to it.
Between them the CTC head makes a guess, which has a loss of its own and which the next BiLSTM reads
and corrects (Nozaki and Komatsu 2021).
"""

import keras
import numpy as np
import tensorflow as tf

from tfkit.layers import CTC, BiLSTM
from tfkit.layers.dense import Dense
from tfkit.layers.head import RowLosses, loss_of, with_loss
from tfkit.ops.normalisation import rms_normalised
from tfkit.pretrained.speech.stages import EncodedSpeech
from tfkit.recipes.asr.config import AsrModel
from tfkit.training.model import Model

_FRAMES = 5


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
        self.projection = Dense(2 * config.units)

    def call(self, features: tf.Tensor, frames: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        x = features[..., None]
        for convolution in self.convolutions:
            x *= tf.sequence_mask(frames, tf.shape(x)[1], x.dtype)[..., None, None]
            x = convolution(tf.pad(x, [[0, 0], [_FRAMES // 2] * 2, [1, 1], [0, 0]]))
            frames = -(-frames // convolution.strides[0])
        x = tf.reshape(x, [tf.shape(x)[0], tf.shape(x)[1], x.shape[2] * x.shape[3]])
        return self.projection(x), tf.sequence_mask(frames, tf.shape(x)[1])


class AsrNetwork(Model):
    """From `features` [B, T, M] and their count `frames` [B] to labels [B, T / stride].

    A `pretrained` encoder takes the place of the convolutions. Given the kernel and bias of its
    `head`, the CTC layer reads its last layer too, and starts out as that head.
    """

    def __init__(
        self,
        config: AsrModel,
        bands: int,
        classes: int,
        pretrained: EncodedSpeech | None = None,
        head: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        super().__init__(name="asr")
        self.subsampling = None if pretrained else Subsampling(config)
        self.pretrained = pretrained
        self.head_inputs = len(head[0]) if head else 0
        self.recurrences = [
            BiLSTM(
                config.units, cell_clip=config.cell_clip, recurrent_dropout=config.recurrent_dropout
            )
            for _ in range(config.layers)
        ]
        self.dropout = keras.layers.Dropout(config.dropout)
        self.ctc = CTC(classes)
        self.guess_weight = config.guess_weight if config.layers > 1 else 0

        if self.subsampling:
            self.subsampling(tf.zeros([1, 8, bands]), tf.constant([8]))
        stream_shape = (None, None, 2 * config.units)
        for recurrence in self.recurrences:
            recurrence.build(stream_shape)
        self.ctc.build((None, None, 2 * config.units + self.head_inputs))
        if head:
            self.ctc.set_weights([np.pad(head[0], [(2 * config.units, 0), (0, 0)]), head[1]])
        if self.guess_weight:
            self.feedback = Dense(2 * config.units, use_bias=False)
            self.feedback.build((None, None, classes))
        self.built = True

    def call(self, inputs: dict[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        readings, mask = self._encode(inputs["features"], inputs["frames"], training)
        outputs = [self.ctc(reading, mask=mask) for reading in readings]
        losses = list(filter(None, map(loss_of, outputs)))

        def loss(labels: tf.Tensor) -> RowLosses:
            *guesses, last = (each(labels) for each in losses)
            guessed = sum(guess.values / len(guesses) for guess in guesses)
            weight = self.guess_weight
            return last._replace(values=(1 - weight) * last.values + weight * guessed)

        return with_loss(outputs[-1], loss)

    def log_probs(self, features: tf.Tensor, frames: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Of each class at each step [B, T / stride, C], and each row's steps [B]."""
        readings, mask = self._encode(features, frames, training=False)
        logits, steps = self.ctc.logits(readings[-1], mask=mask)
        return tf.nn.log_softmax(logits), steps

    def _encode(
        self, features: tf.Tensor, frames: tf.Tensor, training: bool
    ) -> tuple[list[tf.Tensor], tf.Tensor]:
        """What the head reads for each guess and at the end, and their mask."""

        def read(stream: tf.Tensor) -> tf.Tensor:
            return self.dropout(rms_normalised(stream), training=training)

        def for_head(stream: tf.Tensor) -> tf.Tensor:
            if not self.head_inputs:
                return read(stream)
            return tf.concat([read(stream), vectors[..., -self.head_inputs :]], axis=2)

        if self.subsampling:
            stream, mask = self.subsampling(features, frames)
        else:
            assert self.pretrained is not None
            stream, vectors = self.pretrained(features, frames, training=training)
            mask = tf.sequence_mask(frames, tf.shape(stream)[1])
        readings = []
        for depth, recurrence in enumerate(self.recurrences):
            if depth and self.guess_weight:
                readings.append(for_head(stream))
                guess, _ = self.ctc.logits(readings[-1], mask=mask)
                stream += self.feedback(tf.nn.softmax(guess))
            stream += recurrence(read(stream), mask=mask, training=training)
        return [*readings, for_head(stream)], mask
