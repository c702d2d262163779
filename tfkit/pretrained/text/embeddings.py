"""The layer below a text encoder's blocks."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfkit.pretrained.text.families import TextArchitecture
from tfkit.pretrained.transformer import Packing, layer_norm
from tfkit.pretrained.weights import Weights


class PositionEmbedding(keras.layers.Layer):
    """Maps ids [B, S] to the packed embeddings of their positions. All text is in segment 0."""

    def __init__(self, model: TextArchitecture, weights: Weights) -> None:
        super().__init__()
        table = weights.read("embeddings.position_embeddings.weight", [model.positions, model.size])
        if model.family.has_segments:
            segments = weights.read("embeddings.token_type_embeddings.weight", [None, model.size])
            table = table + segments[0]
        counted = table[model.first_position :]
        self.position_embeddings = self.add_weight(counted.shape, _Given(counted))
        self.padding_id = model.padding_id
        self.of_padding = table[model.padding_id or 0]
        self.built = True

    def call(self, ids: tf.Tensor, packing: Packing) -> tf.Tensor:
        if self.padding_id is None:
            return tf.gather(self.position_embeddings.value, packing.places[:, 1])
        counted = ids != self.padding_id
        places = packing.pack(tf.cumsum(tf.cast(counted, tf.int32), axis=1, exclusive=True))
        found = tf.gather(self.position_embeddings.value, places)
        return tf.where(packing.pack(counted)[:, None], found, self.of_padding)


class Embeddings(keras.layers.Layer):
    """From ids [B, S] to the packed input of the first block."""

    def __init__(self, model: TextArchitecture, weights: Weights) -> None:
        super().__init__()
        shape = model.subwords, model.size
        table = _Given(weights.read("embeddings.word_embeddings.weight", shape))
        self.tokens = keras.layers.ReversibleEmbedding(*shape, embeddings_initializer=table)
        self.tokens.build()
        self.positions = PositionEmbedding(model, weights)
        self.norm = layer_norm(model.size, model.epsilon)
        weights.assign(self.norm, "embeddings.LayerNorm")
        self.dropout = keras.layers.Dropout(model.dropout)
        self.built = True

    def call(self, ids: tf.Tensor, packing: Packing, training: bool = False) -> tf.Tensor:
        x = self.tokens(packing.pack(ids)) + self.positions(ids, packing)
        return self.dropout(self.norm(x), training=training)


class _Given(keras.initializers.Initializer):
    """Hands a table over once, so that it is neither drawn at random first nor kept twice."""

    def __init__(self, table: np.ndarray) -> None:
        self._tables = [table]

    def __call__(self, shape: Any, dtype: Any = None) -> tf.Tensor:
        return tf.convert_to_tensor(self._tables.pop(), dtype)
