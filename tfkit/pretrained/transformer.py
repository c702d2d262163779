"""A transformer block (Vaswani et al. 2017) that spends no work on padding.

Its states are packed: the real steps of all rows, end to end, as [N, D]. Every product with a
weight is then one flat matrix product, and only attention sees a padded batch.

Stored runs fix the names of these classes and their attributes, the order in which sublayers are
made, and the shapes of the weights.
"""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tfkit.layers.dense import Dense
from tfkit.ops.products import affine

HIDDEN = -1e9  # Added to the score of a key that is padding.


class Packing(NamedTuple):
    """Where the N packed steps lie in a padded batch."""

    real: tf.Tensor  # [B, S], true for a real step.
    places: tf.Tensor  # [N, 2], the row and the position of each.

    @classmethod
    def of(cls, real: tf.Tensor) -> "Packing":
        return cls(real, tf.cast(tf.where(real), tf.int32))

    def pack(self, x: tf.Tensor) -> tf.Tensor:
        """From [B, S, ...] to [N, ...]."""
        return tf.gather_nd(x, self.places)

    def unpack(self, x: tf.Tensor) -> tf.Tensor:
        """From [N, ...] to [B, S, ...], padded with zeros."""
        return tf.scatter_nd(self.places, x, [*tf.unstack(tf.shape(self.real)), *x.shape[1:]])

    def unpack_heads(self, x: tf.Tensor) -> tf.Tensor:
        """From [N, H, D] to [B, H, S, D]. One gather is faster than a scatter and a transpose."""
        heads, size = x.shape[1:]
        numbers = self.unpack(tf.range(tf.shape(x)[0]) + 1)  # Padding takes a first row of zeros.
        flat = tf.reshape(tf.pad(x, [[1, 0], [0, 0], [0, 0]]), [-1, size])
        return tf.gather(flat, numbers[:, None] * heads + tf.range(heads)[:, None])

    def pack_heads(self, x: tf.Tensor) -> tf.Tensor:
        """From [B, H, S, D] to [N, H, D]."""
        (_, heads, steps, size), places = tf.unstack(tf.shape(x)), self.places
        rows = (places[:, :1] * heads + tf.range(heads)) * steps + places[:, 1:]
        return tf.gather(tf.reshape(x, [-1, size]), rows)


class Memory(NamedTuple):
    """What is attended to."""

    keys: tf.Tensor  # [B, H, S, D / H]
    values: tf.Tensor  # [B, H, S, D / H]
    hidden: tf.Tensor  # [B, 1, 1 or S, S], added to the scores.

    def causal(self) -> "Memory":
        """Hide from each step those that follow it."""
        steps = tf.range(tf.shape(self.keys)[2])
        return self._replace(hidden=self.hidden + tf.where(steps > steps[:, None], HIDDEN, 0.0))


class MultiHeadAttention(keras.layers.Layer):
    """Attention from packed states. Unless `is_new`, it has the weights of Keras' layer."""

    def __init__(self, size: int, heads: int, dropout: float, *, is_new: bool = False) -> None:
        super().__init__()
        self.head_shape = shape = heads, size // heads

        def projection(equation: str, *shapes: tuple[int, ...]) -> keras.layers.Layer:
            return _dense(size, size, is_new=True) if is_new else _projection(equation, *shapes)

        self.query_dense = projection("abc,cde->abde", (size,), shape)
        self.key_dense = projection("abc,cde->abde", (size,), shape)
        self.value_dense = projection("abc,cde->abde", (size,), shape)
        self.softmax = keras.layers.Softmax()
        self.dropout = keras.layers.Dropout(dropout)
        self.output_dense = projection("abcd,cde->abe", shape, (size,))
        self.built = True

    def call(
        self, x: tf.Tensor, packing: Packing, memory: Memory | None = None, training: bool = False
    ) -> tf.Tensor:
        """With no `memory`, the states attend to each other."""
        memory = memory or self.remember(x, packing)
        weights = self.dropout(self.shares(x, packing, memory), training=training)
        attended = packing.pack_heads(tf.matmul(weights, memory.values))
        return project(self.output_dense, tf.reshape(attended, [-1, x.shape[1]]))

    def remember(self, x: tf.Tensor, packing: Packing) -> Memory:
        keys, values = (
            self._by_head(project(dense, x), packing)
            for dense in (self.key_dense, self.value_dense)
        )
        return Memory(keys, values, tf.where(packing.real, 0.0, HIDDEN)[:, None, None])

    def shares(self, x: tf.Tensor, packing: Packing, memory: Memory) -> tf.Tensor:
        """Return how much each step attends to each of the memory's, as [B, H, T, S]."""
        query = self._by_head(self.queries(x), packing)
        return self.softmax(tf.matmul(query, memory.keys, transpose_b=True) + memory.hidden)

    def queries(self, x: tf.Tensor) -> tf.Tensor:
        return project(self.query_dense, x) * self.head_shape[1] ** -0.5

    def _by_head(self, x: tf.Tensor, packing: Packing) -> tf.Tensor:
        return packing.unpack_heads(tf.reshape(x, [-1, *self.head_shape]))


class TransformerEncoder(keras.layers.Layer):
    """Attention and then a feed-forward network, each added to its input and normalised.

    Its kernels start at zero, for a pretrained model's to be assigned. If it `is_new`, they are
    random, and all are matrices, which SOAP can precondition.
    """

    def __init__(
        self,
        size: int,
        heads: int,
        inner_size: int,
        *,
        epsilon: float,
        dropout: float,
        attention_dropout: float,
        activation: Any = "gelu",
        is_new: bool = False,
    ) -> None:
        super().__init__()
        self._self_attention_layer = MultiHeadAttention(
            size, heads, attention_dropout, is_new=is_new
        )
        self._self_attention_layer_norm = layer_norm(size, epsilon)
        self._self_attention_dropout = keras.layers.Dropout(dropout)
        self._feedforward_layer_norm = layer_norm(size, epsilon)
        self._feedforward_intermediate_dense = _dense(size, inner_size, activation, is_new=is_new)
        self._feedforward_output_dense = _dense(inner_size, size, is_new=is_new)
        self._feedforward_dropout = keras.layers.Dropout(dropout)
        self.built = True

    def parts(self) -> dict[str, keras.layers.Layer]:
        """Return the layers that have weights, by the names that a family's table uses."""
        attention = self._self_attention_layer
        return {
            "query": attention.query_dense,
            "key": attention.key_dense,
            "value": attention.value_dense,
            "attention_output": attention.output_dense,
            "attention_norm": self._self_attention_layer_norm,
            "inner": self._feedforward_intermediate_dense,
            "output": self._feedforward_output_dense,
            "output_norm": self._feedforward_layer_norm,
        }

    def call(self, x: tf.Tensor, packing: Packing, training: bool = False) -> tf.Tensor:
        """Map packed states [N, D] to the next layer's."""
        y = self._self_attention_layer(x, packing, training=training)
        x = self._self_attention_layer_norm(x + self._self_attention_dropout(y, training=training))
        y = self._feedforward_output_dense(self._feedforward_intermediate_dense(x))
        return self._feedforward_layer_norm(x + self._feedforward_dropout(y, training=training))


class NormFirstEncoder(TransformerEncoder):
    """Normalises what each part reads, and not its sum. The last of a stack has a `final_norm`."""

    final_norm: keras.layers.LayerNormalization | None = None

    def call(self, x: tf.Tensor, packing: Packing, training: bool = False) -> tf.Tensor:
        y = self._self_attention_layer_norm(x)
        y = self._self_attention_layer(y, packing, training=training)
        return self._fed_forward(x + self._self_attention_dropout(y, training=training), training)

    def _fed_forward(self, x: tf.Tensor, training: bool) -> tf.Tensor:
        y = self._feedforward_intermediate_dense(self._feedforward_layer_norm(x))
        x += self._feedforward_dropout(self._feedforward_output_dense(y), training=training)
        return self.final_norm(x) if self.final_norm else x


def layer_norm(size: int, epsilon: float) -> keras.layers.LayerNormalization:
    layer = keras.layers.LayerNormalization(epsilon=epsilon)
    layer.build((None, size))
    return layer


def _dense(
    inputs: int, outputs: int, activation: Any = None, *, is_new: bool
) -> keras.layers.Dense:
    initializer = keras.initializers.VarianceScaling(0.5) if is_new else "zeros"
    layer = Dense(outputs, activation, kernel_initializer=initializer)
    layer.build((None, inputs))
    return layer


def _projection(
    equation: str, inputs: tuple[int, ...], outputs: tuple[int, ...]
) -> keras.layers.EinsumDense:
    layer = keras.layers.EinsumDense(
        equation, (None, *outputs), bias_axes=equation[-len(outputs) :], kernel_initializer="zeros"
    )
    layer.build((None, None, *inputs))
    return layer


def project(dense: keras.layers.Layer, x: tf.Tensor) -> tf.Tensor:
    """Apply a projection to flat states, which its own `call` would split by row and by head."""
    kernel = tf.reshape(dense.kernel, [x.shape[1], -1])
    return affine(x, kernel, tf.reshape(dense.bias, [-1]))
