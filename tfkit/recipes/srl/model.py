"""A deep LSTM that changes direction at each layer (Zhou and Xu 2015; He et al. 2017).

Each word comes with the predicate's embedding and its distance from the predicate. Every layer
reads a normalised copy of a residual stream and adds to it. Where the corpus has parts of speech
or parses, the model also learns to predict them; they are never an input.

A model that finds predicates first reads the sentence with a BiLSTM that knows of none. The stack
starts from that reading, so the work serves both tasks.
"""

from typing import Any

import keras
import tensorflow as tf

from tfkit.inference.word_ids import PADDING_ID
from tfkit.layers import CRF, LSTM, BiLSTM, Embedding
from tfkit.layers.dense import Dense
from tfkit.layers.head import RowLosses, with_loss
from tfkit.ops.normalisation import rms_normalised
from tfkit.pretrained.text.stages import EncodedWords
from tfkit.recipes.srl.config import SrlModel
from tfkit.recipes.srl.syntax import EDGES
from tfkit.tasks.recipe import Vocabularies
from tfkit.tasks.tagging.words import feature_embedding, sequence_dropout
from tfkit.training.model import Model

NO_PREDICATE = -1  # As a training example's predicate: it has no roles to learn.
FARTHEST = 16
# Adam moves all weights at one pace, so scaling an embedding makes it learn faster.
EMBEDDING_SCALE = 3.0
DISTANCE_SCALE = 10.0


class Finder(keras.layers.Layer):
    """Reads a sentence without its predicate, and scores each word as being one."""

    def __init__(self, config: SrlModel) -> None:
        super().__init__()
        options = config.model_dump(include={"cell_clip", "recurrent_dropout"})
        self.lstm = BiLSTM(-(-config.units // 2), **options)
        self.dropout = sequence_dropout(config.dropout)
        self.hidden = Dense(config.units // 2 or 1, activation="relu")
        # Random weights would invent predicates, whose roles dev's first check would then label.
        self.score = Dense(1, kernel_initializer="zeros")
        self.from_predicate = Dense(config.units, use_bias=False)
        for layer in (self.lstm, self.hidden, self.from_predicate):
            layer.build((None, None, config.units))
        self.score.build((None, None, self.hidden.units))
        self.supports_masking = self.built = True

    def call(self, stream: tf.Tensor, mask: tf.Tensor, training: bool = False) -> tf.Tensor:
        outputs = self.lstm(rms_normalised(stream), mask=mask, training=training)
        return stream + self.dropout(outputs[..., : stream.shape[2]], training=training)

    def logits(self, sentence: tf.Tensor) -> tf.Tensor:
        return self.score(self.hidden(sentence))[..., 0]


class Block(keras.layers.Layer):
    def __init__(self, config: SrlModel, *, backwards: bool) -> None:
        super().__init__()
        self.lstm = LSTM(
            config.units,
            config.cell_clip,
            config.peepholes,
            return_sequences=True,
            go_backwards=backwards,
            recurrent_dropout=config.recurrent_dropout,
            zero_output_for_mask=True,
        )
        self.dropout = sequence_dropout(config.dropout)
        self.supports_masking = True

    def build(self, stream_shape: Any) -> None:
        self.lstm.build(stream_shape)

    def call(self, stream: tf.Tensor, mask: tf.Tensor, training: bool = False) -> tf.Tensor:
        outputs = self.lstm(rms_normalised(stream), mask=mask, training=training)
        if self.lstm.go_backwards:
            outputs = tf.reverse(outputs, [1])
        return stream + self.dropout(outputs, training=training)


class SrlNetwork(Model):
    """From `features` [B, T, F] and `predicate` [B] to `roles`, `predicates` and any syntax."""

    def __init__(
        self, config: SrlModel, vocabularies: Vocabularies, pretrained: EncodedWords | None = None
    ) -> None:
        super().__init__(name="srl")
        self.features = feature_embedding(len(vocabularies["features"]), config.embedding_size)
        self.word_dropout = sequence_dropout(config.embedding_dropout)
        self.pretrained = pretrained
        self.from_word = Dense(config.units)
        self.from_predicate = Dense(config.units, use_bias=False)
        self.distances = Embedding(
            2 * FARTHEST + 1,
            config.units,
            embeddings_initializer=keras.initializers.RandomUniform(-0.05, 0.05),
        )
        self.blocks = [Block(config, backwards=i % 2 == 1) for i in range(config.layers)]
        self.crf = CRF(tags=vocabularies["tags"], constraints="BIO")
        parts_of_speech = vocabularies["parts_of_speech"]
        self.pos = Dense(len(parts_of_speech)) if parts_of_speech else None
        self._edge_sizes = tuple(len(vocabularies.get(name, ())) for name in EDGES)
        self.edges = Dense(sum(self._edge_sizes)) if all(self._edge_sizes) else None

        word_size = config.embedding_size + (pretrained.size if pretrained else 0)
        word_shape, stream_shape = (None, None, word_size), (None, None, config.units)
        for layer in (self.features, self.distances, self.from_word, self.from_predicate):
            layer.build(word_shape)
        for layer in filter(None, [*self.blocks, self.crf, self.pos, self.edges]):
            layer.build(stream_shape)
        self.finder = Finder(config) if config.finds_predicates else None
        self._predicate_weight = config.predicate_weight
        self.built = True

    def call(self, inputs: dict[str, tf.Tensor], training: bool = False) -> dict[str, tf.Tensor]:
        stream, mask, outputs = self.encode(inputs, training)
        if not self.finder:
            return {"roles": self.crf(stream, mask=mask), **outputs}
        logits = outputs["predicates"]

        def loss(marks: tf.Tensor) -> RowLosses:
            """A sentence is an example for each of its predicates, and counts once in all."""
            losses = tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(marks, logits.dtype), logits)
            weight = self._predicate_weight / tf.cast(
                tf.maximum(inputs["repeats"], 1), logits.dtype
            )
            return RowLosses(weight * tf.reduce_sum(tf.where(mask, losses, 0), axis=1), mask[:, 0])

        roles = self.crf(stream, mask=mask & (inputs["predicate"] != NO_PREDICATE)[:, None])
        return outputs | {"roles": roles, "predicates": with_loss(logits, loss)}

    def read(
        self, inputs: dict[str, tf.Tensor], training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """What does not depend on the predicate: the words' vectors, the sentence's, and a mask."""
        mask = inputs["features"][:, :, 0] != PADDING_ID
        words = EMBEDDING_SCALE * tf.reduce_sum(self.features(inputs["features"]), axis=2)
        words = self.word_dropout(words, training=training)
        if self.pretrained:
            words = self.pretrained(words, inputs, training=training)
        sentence = self.from_word(words)
        if self.finder:
            sentence = self.finder(sentence, mask=mask, training=training)
        return words, sentence, mask

    def encode(
        self, inputs: dict[str, tf.Tensor], training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor, dict[str, tf.Tensor]]:
        """The CRF's features and mask, and the other outputs."""
        words, sentence, mask = self.read(inputs, training)
        predicate = tf.maximum(inputs["predicate"], 0)
        place = tf.cumsum(tf.cast(mask, tf.int32), axis=1)
        distance = place - tf.gather(place, predicate, batch_dims=1)[:, None]
        stream = (
            sentence
            + self.from_predicate(tf.gather(words, predicate[:, None], batch_dims=1))
            + DISTANCE_SCALE
            * self.distances(tf.clip_by_value(distance, -FARTHEST, FARTHEST) + FARTHEST)
        )
        outputs = {}
        if self.finder:
            stream += self.finder.from_predicate(
                tf.gather(sentence, predicate[:, None], batch_dims=1)
            )
            outputs["predicates"] = self.finder.logits(sentence)
        for depth, block in enumerate(self.blocks, start=1):
            stream = block(stream, mask=mask, training=training)
            if depth == (len(self.blocks) + 1) // 2:
                middle = stream
        if self.pos:
            outputs["syntax"] = self.pos(sentence if self.finder else middle)
        if self.edges:
            outputs |= zip(EDGES, tf.split(self.edges(middle), self._edge_sizes, 2), strict=True)
        return stream, mask, outputs
