"""A Transformer (Vaswani et al. 2017) whose blocks normalise their inputs, with tied embeddings.

Shapes: B rows, K hypotheses, N packed steps, D units.
"""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfkit.features.spellers import PADDING_ID, Speller
from tfkit.ops.generation import Step
from tfkit.pretrained.decoder import TransformerDecoder
from tfkit.pretrained.transformer import Memory, NormFirstEncoder, Packing, layer_norm
from tfkit.tasks.generation.config import GenerationModel
from tfkit.tasks.generation.network import Network, TiedEmbedding, first_rows, shifted, with_ones

_EPSILON = 1e-5
_LONGEST_WAVE = 1000


class TransformerNetwork(Network):
    def __init__(self, config: GenerationModel, source: Speller, target: Speller) -> None:
        super().__init__(name="transformer")
        size = config.embedding_size
        sizes = size, config.heads, config.units
        options: dict[str, Any] = {"epsilon": _EPSILON, "activation": "relu", "is_new": True}
        options |= {"dropout": config.dropout, "attention_dropout": 0.0}
        self.embedding = TiedEmbedding(target, size)
        self.source_embedding = (
            None if source is target else TiedEmbedding(source, size, is_output=False)
        )
        self.input_dropout = keras.layers.Dropout(config.embedding_dropout)
        self.encoders = [NormFirstEncoder(*sizes, **options) for _ in range(config.encoder_layers)]
        self.decoders = [
            TransformerDecoder(*sizes, has_source=True, **options) for _ in range(config.layers)
        ]
        for stack in (self.encoders, self.decoders):
            stack[-1].final_norm = layer_norm(size, _EPSILON)
        self.built = True

    def scores(
        self, source: tf.Tensor, target: tf.Tensor, training: bool
    ) -> tuple[tf.Tensor, tf.Tensor]:
        vectors, outputs = self.embedding.tables()
        packing = Packing.of(target != PADDING_ID)
        x = self._embedded(vectors, shifted(target), packing, training)
        memories = self._encode(source, vectors, training)
        for decoder, memory in zip(self.decoders, memories, strict=True):
            x, _ = decoder(x, packing, memory, training=training)
        return self._summed(*self._predicted(with_ones(x), outputs, target))

    def generator(self, source: tf.Tensor) -> tuple[Step, Any]:
        vectors, outputs = self.embedding.tables()
        memories = self._encode(source, vectors, training=False)

        def step(latest: tf.Tensor, caches: Any) -> tuple[tf.Tensor, Any]:
            packing, new_caches = Packing.of(tf.ones_like(latest, tf.bool)), []
            position = tf.shape(caches[0][0])[3:4]
            x = tf.gather(vectors, packing.pack(latest)) + _waves(position, vectors.shape[1])
            for decoder, memory, cache in zip(self.decoders, memories, caches, strict=True):
                x, cache = decoder.step(x, packing, cache, source=first_rows(memory, latest))
                new_caches.append(cache)
            shares = tf.nn.softmax(tf.matmul(with_ones(x), outputs, transpose_b=True))
            return packing.unpack(tf.math.log(shares)), new_caches

        return step, [decoder.empty_cache(tf.shape(source)[0]) for decoder in self.decoders]

    def attention(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """The mean over all layers and heads."""
        vectors, packing, shares = self.embedding.inputs(), Packing.of(target != PADDING_ID), []
        x = self._embedded(vectors, shifted(target), packing, training=False)
        memories = self._encode(source, vectors, training=False)
        for decoder, memory in zip(self.decoders, memories, strict=True):
            shares.append(decoder.shares(x, packing, memory))
            x, _ = decoder(x, packing, memory)
        return tf.reduce_mean(shares, axis=[0, 2])

    def _encode(self, ids: tf.Tensor, vectors: tf.Tensor, training: bool) -> list[Memory]:
        """Return what each of the decoder's layers attends to."""
        vectors = self.source_embedding.inputs() if self.source_embedding else vectors
        packing = Packing.of(ids != PADDING_ID)
        x = self._embedded(vectors, ids, packing, training)
        for encoder in self.encoders:
            x = encoder(x, packing, training=training)
        return [decoder.source_attention.remember(x, packing) for decoder in self.decoders]

    def _embedded(
        self, vectors: tf.Tensor, ids: tf.Tensor, packing: Packing, training: bool
    ) -> tf.Tensor:
        waves = _waves(tf.range(tf.shape(ids)[1]), vectors.shape[1])
        x = tf.gather(vectors, packing.pack(ids)) + tf.gather(waves, packing.places[:, 1])
        return self.input_dropout(x, training=training)


def _waves(positions: tf.Tensor, size: int) -> tf.Tensor:
    """Encode positions [N] as sines and cosines [N, size], of about an embedding's magnitude."""
    units = np.arange(size, dtype=np.float32)
    rates = _LONGEST_WAVE ** (-2 * (units // 2) / size)
    return tf.sin(tf.cast(positions, tf.float32)[:, None] * rates + units % 2 * np.pi / 2) / 2
