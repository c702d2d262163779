"""The SRL and ASR recipes' models, from the parts that Keras and TensorFlow come with."""

from typing import Any

import keras
import tensorflow as tf
from keras import layers

from benchmarks.sides.serving import Problem
from benchmarks.sides.training import Batch, settings, weights


def _normalised(x: tf.Tensor) -> tf.Tensor:
    return x * tf.math.rsqrt(tf.reduce_mean(tf.square(x), axis=2, keepdims=True) + 1e-3)


def _mean_of_real(values: tf.Tensor, real: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.boolean_mask(values, real))


class _Model(keras.Model):
    """Its output is its loss."""

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self._config, self._given = settings(problem)["model"], weights(problem)

    def _next(self) -> keras.Variable:
        value = next(self._given)
        return self.add_weight(value.shape, keras.initializers.Constant(value))

    def _lstm(self, *, backwards: bool = False) -> layers.LSTM:
        layer = layers.LSTM(
            self._config["units"],
            return_sequences=True,
            go_backwards=backwards,
            zero_output_for_mask=True,
            recurrent_dropout=self._config["recurrent_dropout"],
        )
        values = [next(self._given) for _ in range(3)]
        layer.build((None, None, len(values[0])))
        layer.set_weights(values)
        return layer

    def compute_loss(self, x: Any, y: Any, y_pred: Any, *_: Any, **__: Any) -> Any:
        return y_pred


def _read(lstm: layers.LSTM, x: tf.Tensor, mask: tf.Tensor, training: bool) -> tf.Tensor:
    outputs = lstm(x, mask=mask, training=training)
    return tf.reverse(outputs, [1]) if lstm.go_backwards else outputs


class Srl(_Model):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.inputs_weights = [self._next() for _ in range(5)]
        self.lstms = [self._lstm(backwards=i % 2 == 1) for i in range(self._config["layers"])]
        self.heads_weights = [self._next() for _ in range(7)]
        self.word_dropout, self.dropout = (
            layers.Dropout(self._config[name], (None, 1, None))
            for name in ("embedding_dropout", "dropout")
        )
        self._barred = tf.constant(problem["barred"], tf.float32)
        self.built = True

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        table, from_word, bias, from_predicate, distances = self.inputs_weights
        kernel, tag_bias, *scores, pos_kernel, pos_bias = self.heads_weights
        mask, predicate = batch["features"][:, :, 0] != 0, batch["predicate"][:, None]
        words = 3 * tf.reduce_sum(tf.gather(table.value, batch["features"]), axis=2)
        words = self.word_dropout(words, training=training)
        distance = tf.clip_by_value(tf.range(tf.shape(mask)[1]) - predicate, -16, 16) + 16
        stream = words @ from_word + bias + 10 * tf.gather(distances.value, distance)
        stream += tf.gather(words, predicate, batch_dims=1) @ from_predicate
        for depth, lstm in enumerate(self.lstms, start=1):
            stream += self.dropout(
                _read(lstm, _normalised(stream), mask, training), training=training
            )
            if depth == (len(self.lstms) + 1) // 2:
                syntax = tf.nn.sparse_softmax_cross_entropy_with_logits(
                    batch["syntax"], stream @ pos_kernel + pos_bias
                )
        roles = self._crf_loss(stream @ kernel + tag_bias, batch["roles"], mask, *scores)
        pos_loss = _mean_of_real(syntax, batch["syntax"] != 0)
        return _mean_of_real(roles, mask[:, 0]) + self._config["pos_weight"] * pos_loss

    def _crf_loss(self, emissions: Any, tags: Any, mask: Any, *scores: Any) -> tf.Tensor:
        """Keras has no CRF, so this is the usual loop in log space."""
        barred = self._barred[:-1, :-1], self._barred[-1, :-1], self._barred[:-1, -1]
        moves, start, end = (score + bar for score, bar in zip(scores, barred, strict=True))

        def step(alpha: tf.Tensor, now: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
            new = tf.reduce_logsumexp(alpha[:, :, None] + moves, axis=1) + now[0]
            return tf.where(now[1][:, None], new, alpha)

        later = tf.transpose(emissions, [1, 0, 2])[1:], tf.transpose(mask)[1:]
        total = tf.reduce_logsumexp(tf.foldl(step, later, emissions[:, 0] + start) + end, axis=1)
        moved = tf.gather_nd(moves, tf.stack([tags[:, :-1], tags[:, 1:]], axis=2))
        steps = tf.concat([tf.gather(start, tags[:, :1]), moved], axis=1)
        steps = tf.where(mask, steps + tf.gather(emissions, tags, batch_dims=2), 0)
        last = tf.maximum(tf.math.count_nonzero(mask, axis=1) - 1, 0)
        return total - tf.reduce_sum(steps, 1) - tf.gather(end, tf.gather(tags, last, batch_dims=1))


class Asr(_Model):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.inputs_weights = [self._next() for _ in range(6)]
        self.lstms = [self._lstm(backwards=i % 2 == 1) for i in range(2 * self._config["layers"])]
        self.heads_weights = [self._next() for _ in range(3)]
        self.dropout = layers.Dropout(self._config["dropout"])
        self.built = True

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        *convolutions, projection, bias = self.inputs_weights
        kernel, class_bias, feedback = self.heads_weights
        real = batch["frames"] > 0  # Its CTC refuses the empty rows that fill a batch.
        x, frames, labels = (batch[name][real] for name in ("features", "frames", "labels"))
        x, labels = x[..., None], tf.sparse.from_dense(labels)
        for filters, offsets in zip(convolutions[::2], convolutions[1::2], strict=True):
            x *= tf.sequence_mask(frames, tf.shape(x)[1], x.dtype)[..., None, None]
            x = tf.nn.conv2d(x, filters, 2, [[0, 0], [2, 2], [1, 1], [0, 0]])
            x, frames = tf.nn.relu(tf.nn.bias_add(x, offsets)), -(-frames // 2)
        stream = (
            tf.reshape(x, [*tf.unstack(tf.shape(x)[:2]), projection.shape[0]]) @ projection + bias
        )
        mask = tf.sequence_mask(frames, tf.shape(x)[1])

        def read(stream: tf.Tensor) -> tf.Tensor:
            return self.dropout(_normalised(stream), training=training)

        losses = []
        for pair in zip(self.lstms[::2], self.lstms[1::2], strict=True):
            x = read(stream)
            stream += tf.concat([_read(lstm, x, mask, training) for lstm in pair], axis=2)
            logits = read(stream) @ kernel + class_bias
            rows = tf.nn.ctc_loss(labels, logits, None, frames, False, blank_index=0)
            losses.append(tf.reduce_mean(rows))
            stream = stream + tf.nn.softmax(logits) @ feedback
        share = self._config["guess_weight"]
        return (1 - share) * losses[-1] + share * tf.reduce_mean(losses[:-1])
