"""An LSTM encoder and decoder with attention (Luong et al. 2015) and tied embeddings.

Where both sides have one vocabulary, a second attention points at symbols of the source to copy,
or at a sentinel that leaves the choice to the softmax (Merity et al. 2017). No attention feeds back
into the LSTM that asked for it, so in training each LSTM reads a whole target in one call.
Shapes: B rows, S source steps, T target steps or hypotheses.

Stored runs fix the names of the layers and their attributes, and the order in which they are made.
"""

import math
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tfkit.features.spellers import PADDING_ID, Speller
from tfkit.layers import LSTM, BiLSTM
from tfkit.layers.dense import Dense
from tfkit.ops.generation import Step
from tfkit.ops.lstm import Weights, lstm_step
from tfkit.ops.normalisation import rms_normalised
from tfkit.tasks.generation.config import GenerationModel
from tfkit.tasks.generation.network import (
    NEVER,
    Network,
    TiedEmbedding,
    first_rows,
    shifted,
    with_ones,
)

_KEY_SIZE = 64
_MATCH_SCALE = 5.0


class Linear(Dense):
    """Stored runs know the dense layers of this network by this name."""


class Encoded(NamedTuple):
    ids: tf.Tensor  # [B, S]
    summary: tf.Tensor  # [B, 1, embedding size]
    keys: tf.Tensor  # [B, S, key size for reading + key size for any copying]
    values: tf.Tensor  # [B, S, 2 x key size]

    def matches(self, query: tf.Tensor, part: int = 0) -> tf.Tensor:
        """Score the source's steps [B, T, S], by the keys for reading or else for copying."""
        columns = slice(part * _KEY_SIZE, (part + 1) * _KEY_SIZE)
        scaled, keys = query[..., columns] / math.sqrt(_KEY_SIZE), self.keys[..., columns]
        padding = tf.where(self.ids == PADDING_ID, NEVER, 0.0)[:, None, :]
        return tf.matmul(scaled, keys, transpose_b=True) + padding

    def read(self, query: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(self.matches(query)) @ self.values


class LstmNetwork(Network):
    def __init__(self, config: GenerationModel, source: Speller, target: Speller) -> None:
        super().__init__(name="lstm_attention")
        size, units = config.embedding_size, config.units
        encoder_units = config.encoder_units or units // 4 or 1
        lstm = config.model_dump(include={"cell_clip", "recurrent_dropout"})
        self._copies = source is target
        key_size = _KEY_SIZE * (1 + self._copies)
        self.embedding = TiedEmbedding(target, size)
        self.encoder = BiLSTM(encoder_units, **lstm)
        self.decoders = [LSTM(units, return_sequences=True, **lstm) for _ in range(config.layers)]
        self.summarise = Linear(size)
        self.remember = Linear(key_size + 2 * _KEY_SIZE)
        self.ask = Linear(key_size + 2 * self._copies)
        self.expand = Linear(units, activation="relu")
        self.project = Linear(size)
        self.input_dropout = keras.layers.Dropout(config.embedding_dropout)
        self.dropout = keras.layers.Dropout(config.dropout)
        self.upper_encoders = [
            BiLSTM(encoder_units, **lstm) for _ in range(config.encoder_layers - 1)
        ]
        self.source_embedding = (
            None if self._copies else TiedEmbedding(source, size, is_output=False)
        )
        self._feeds = config.attention_feeding and config.layers > 1

        memory = 2 * encoder_units + size
        widths: list[tuple[keras.layers.Layer, int]] = [
            (self.encoder, size),
            *((decoder, units if i else size) for i, decoder in enumerate(self.decoders)),
            (self.summarise, memory),
            (self.remember, memory),
            (self.ask, units),
            (self.expand, units + 2 * _KEY_SIZE),
            (self.project, 2 * units),
            *((encoder, 2 * encoder_units) for encoder in self.upper_encoders),
        ]
        if self._feeds:
            self.ask_first, self.feed = Linear(_KEY_SIZE), Linear(units)
            widths += [(self.ask_first, units), (self.feed, 2 * _KEY_SIZE)]
        for layer, width in widths:
            layer.build((None, None, width))
        self.built = True

    def scores(
        self, source: tf.Tensor, target: tf.Tensor, training: bool
    ) -> tuple[tf.Tensor, tf.Tensor]:
        vectors, outputs = self.embedding.tables()
        encoded, latest = self._encode(source, vectors, training), shifted(target)
        states = self._decode(tf.gather(vectors, latest), encoded, training)
        features, pointers = self._attend(states, latest, encoded, training)
        real = target != PADDING_ID
        log_probs, means = self._predicted(tf.gather_nd(features, tf.where(real)), outputs, target)
        if self._copies:
            copied = tf.where(source[:, None, :] == target[..., None], 0.0, NEVER)
            either = tf.concat([log_probs[..., None], copied], axis=2)
            log_probs = tf.where(real, tf.reduce_logsumexp(pointers + either, axis=2), 0)
        return self._summed(log_probs, means)

    def generator(self, source: tf.Tensor) -> tuple[Step, Any]:
        vectors, outputs = self.embedding.tables()
        all_encoded = self._encode(source, vectors, training=False)
        rows, size = tf.shape(source)[0], outputs.shape[0]
        outputs = tf.transpose(outputs)

        def step(latest: tf.Tensor, states: Any) -> tuple[tf.Tensor, Any]:
            encoded = first_rows(all_encoded, latest)
            x, new_states = tf.gather(vectors, latest) + encoded.summary, []
            for depth, (decoder, state) in enumerate(zip(self.decoders, states, strict=True)):
                weights = Weights(*decoder.cell.trainable_weights)
                new_states.append(lstm_step(x, weights, state, cell_clip=decoder.cell_clip))
                x = self._after(depth, x, new_states[-1][0], encoded)
            features, pointers = self._attend(x, latest, encoded, training=False)
            logits = tf.tensordot(features, outputs, axes=1)
            if not self._copies:
                return tf.math.log(tf.nn.softmax(logits)), new_states
            shares = tf.exp(pointers)
            slots = tf.reshape(tf.range(tf.size(latest)), tf.shape(latest))[..., None] * size
            probs = tf.tensor_scatter_nd_add(
                tf.reshape(shares[..., :1] * tf.nn.softmax(logits), [-1]),
                tf.reshape(slots + encoded.ids[:, None, :], [-1, 1]),
                tf.reshape(shares[..., 1:], [-1]),
            )
            return tf.math.log(tf.reshape(probs, tf.shape(logits))), new_states

        return step, [tuple(decoder.get_initial_state(rows)) for decoder in self.decoders]

    def attention(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        vectors = self.embedding.inputs()
        encoded = self._encode(source, vectors, training=False)
        states = self._decode(tf.gather(vectors, shifted(target)), encoded, training=False)
        return tf.nn.softmax(encoded.matches(self.ask(rms_normalised(states))))

    def _encode(self, ids: tf.Tensor, vectors: tf.Tensor, training: bool) -> Encoded:
        real = ids != PADDING_ID
        vectors = self.source_embedding.inputs() if self.source_embedding else vectors
        x = self.input_dropout(tf.gather(vectors, ids), training=training)
        h = self.dropout(self.encoder(x, mask=real, training=training), training=training)
        for encoder in self.upper_encoders:
            more = encoder(rms_normalised(h), mask=real, training=training)
            h += self.dropout(more, training=training)
        memory, weights = tf.concat([h, x], axis=2), tf.cast(real, tf.float32)[:, None, :]
        pooled = weights * tf.math.rsqrt(tf.reduce_sum(weights, 2, True) + 1) @ memory
        keys, values = tf.split(self.remember(memory), [-1, 2 * _KEY_SIZE], axis=2)
        return Encoded(ids, self.summarise(pooled) / 2, keys, values)

    def _decode(self, embedded: tf.Tensor, encoded: Encoded, training: bool) -> tf.Tensor:
        x = self.input_dropout(embedded + encoded.summary, training=training)
        for depth, decoder in enumerate(self.decoders):
            # Padding only follows a target, where it changes nothing before it, so needs no mask.
            h = self.dropout(decoder(x, training=training), training=training)
            x = self._after(depth, x, h, encoded)
        return x

    def _after(self, depth: int, x: tf.Tensor, h: tf.Tensor, encoded: Encoded) -> tf.Tensor:
        """Return the input of what follows an LSTM, from its own input and its output."""
        if depth:
            return x + h
        return h + self.feed(encoded.read(self.ask_first(rms_normalised(h)))) if self._feeds else h

    def _attend(
        self, h: tf.Tensor, latest: tf.Tensor, encoded: Encoded, training: bool
    ) -> tuple[tf.Tensor, Any]:
        """Features for the output table, and any log shares [B, T, 1 + S], the sentinel's first."""
        h = rms_normalised(h)
        query, pointers = self.ask(h), None
        if self._copies:
            sentinel, match = query[..., -2:-1], query[..., -1:]
            # Having written a symbol of the source, it is drawn to the one that follows it there.
            before = tf.pad(encoded.ids, [[0, 0], [1, 0]], constant_values=-1)[:, None, :-1]
            copy = encoded.matches(query, part=1)
            copy += tf.where(before == latest[..., None], match + _MATCH_SCALE / 2, 0)
            pointers = tf.nn.log_softmax(tf.concat([sentinel + _MATCH_SCALE, copy], axis=2))
        mixed = self.expand(tf.concat([h, encoded.read(query)], axis=2))
        mixed = self.dropout(mixed, training=training)
        return with_ones(self.project(tf.concat([h, mixed], axis=2))), pointers
