"""The transformer block as a decoder: causal, with a cache, and able to attend to a source.

Shapes: B rows, K hypotheses, H heads, D units, and N packed steps.
"""

from typing import Any

import tensorflow as tf

from tfkit.pretrained.transformer import (
    Memory,
    MultiHeadAttention,
    NormFirstEncoder,
    Packing,
    layer_norm,
    project,
)

Cache = tuple[tf.Tensor, tf.Tensor]  # The keys and values of the steps so far, [B, K, H, t, D / H].


class TransformerDecoder(NormFirstEncoder):
    def __init__(
        self, size: int, heads: int, inner_size: int, *, has_source: bool = False, **options: Any
    ) -> None:
        super().__init__(size, heads, inner_size, **options)
        if has_source:
            self.source_attention = MultiHeadAttention(
                size, heads, options["attention_dropout"], is_new=options.get("is_new", False)
            )
            self.source_norm = layer_norm(size, options["epsilon"])

    def call(  # type: ignore[override]
        self, x: tf.Tensor, packing: Packing, source: Memory | None = None, training: bool = False
    ) -> tuple[tf.Tensor, Memory]:
        """Map packed states [N, D] to the next layer's. With them comes what later steps read."""
        x, own = self._attended(x, packing, training)
        return self._finished(x, packing, source, training), own

    def shares(self, x: tf.Tensor, packing: Packing, source: Memory) -> tf.Tensor:
        """Return how much each step attends to each of the source's, as [B, H, T, S]."""
        x, _ = self._attended(x, packing, training=False)
        return self.source_attention.shares(self.source_norm(x), packing, source)

    def empty_cache(self, rows: tf.Tensor) -> Cache:
        """It has no axis of hypotheses yet, since the search adds that."""
        heads, size = self._self_attention_layer.head_shape
        return tf.zeros([rows, heads, 0, size]), tf.zeros([rows, heads, 0, size])

    def step(
        self,
        x: tf.Tensor,
        packing: Packing,
        cache: Cache,
        *,
        prefix: Memory | None = None,
        source: Memory | None = None,
    ) -> tuple[tf.Tensor, Cache]:
        """Take one more step [B * K, D]. A row's hypotheses all follow its `prefix`."""
        attention, y = self._self_attention_layer, self._self_attention_layer_norm(x)
        heads, size = attention.head_shape
        shape = [*tf.unstack(tf.shape(packing.real)), heads, 1, size]
        query = tf.reshape(attention.queries(y), shape)
        keys, values = (
            tf.concat([before, tf.reshape(project(dense, y), shape)], axis=3)
            for before, dense in zip(
                cache, [attention.key_dense, attention.value_dense], strict=True
            )
        )
        scores, steps = tf.reduce_sum(query * keys, axis=4), tf.shape(keys)[3]
        if prefix:
            earlier = tf.matmul(_swapped(query[..., 0, :]), prefix.keys, transpose_b=True)
            scores = tf.concat([scores, _swapped(earlier + prefix.hidden)], axis=3)
        shares = tf.nn.softmax(scores)
        attended = tf.reduce_sum(shares[..., :steps, None] * values, axis=3)
        if prefix:
            attended += _swapped(_swapped(shares[..., steps:]) @ prefix.values)
        x += project(attention.output_dense, tf.reshape(attended, [-1, heads * size]))
        return self._finished(x, packing, source, training=False), (keys, values)

    def _attended(self, x: tf.Tensor, packing: Packing, training: bool) -> tuple[tf.Tensor, Memory]:
        y = self._self_attention_layer_norm(x)
        own = self._self_attention_layer.remember(y, packing)
        y = self._self_attention_layer(y, packing, own.causal(), training=training)
        return x + self._self_attention_dropout(y, training=training), own

    def _finished(
        self, x: tf.Tensor, packing: Packing, source: Memory | None, training: bool
    ) -> tf.Tensor:
        if source:
            y = self.source_attention(self.source_norm(x), packing, source, training=training)
            x += self._self_attention_dropout(y, training=training)
        return self._fed_forward(x, training)


def _swapped(x: tf.Tensor) -> tf.Tensor:
    """Swap hypotheses and heads."""
    return tf.transpose(x, [0, 2, 1, 3])
