"""What the search and the training step need of a model that writes, and its embeddings.

Shapes: B rows, S source steps, T target steps, N real target steps, V symbols.
"""

from typing import Any

import keras
import tensorflow as tf

from tfkit.features.spellers import END_ID, PADDING_ID, Speller
from tfkit.layers.head import RowLosses, with_loss
from tfkit.ops.generation import Step
from tfkit.ops.output_softmax import target_log_probs
from tfkit.training.model import Model

# Finite, so that a row of padding has a softmax, and a sum of no terms has a gradient.
NEVER = -1e9
# Adam moves all weights at one pace, so scaling one makes it learn faster.
_INPUT_SCALE = 8.0


class Network(Model):
    """From a source [B, S] and a target [B, T], both with end marks, to log P(target) [B]."""

    sides = "source", "target"  # The names of its inputs.
    label_smoothing = 0.0

    def call(self, inputs: dict[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        source, target = (inputs[side] for side in self.sides)
        log_probs, losses = self.scores(source, target, training)
        has_target = tf.reduce_any(target != PADDING_ID, axis=1)
        return with_loss(log_probs, lambda _: RowLosses(losses, has_target))

    def scores(
        self, source: tf.Tensor, target: tf.Tensor, training: bool
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return each target's log probability [B], and its loss [B]."""
        raise NotImplementedError

    def generator(self, source: tf.Tensor) -> tuple[Step, Any]:
        """Return the step function and the first state of a search. A step may be given just the
        first rows."""
        raise NotImplementedError

    def attention(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """Return how much each of the target's steps reads each of the source's, [B, T, S]."""
        raise NotImplementedError

    def _predicted(
        self, features: tf.Tensor, table: tf.Tensor, target: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """From the real steps' features [N, D], the log probability of each of the target's
        symbols [B, T], and the mean of all symbols' [B, T]. Both are zero at padding."""
        places = tf.where(target != PADDING_ID)
        own, normalisers = target_log_probs(features, table, tf.gather_nd(target, places))
        mean = tf.zeros_like(own)
        if self.label_smoothing:
            mean = tf.linalg.matvec(features, tf.reduce_mean(table[END_ID:], 0)) - normalisers
        own, mean = (tf.scatter_nd(places, x, tf.shape(target, tf.int64)) for x in (own, mean))
        return own, mean

    def _summed(self, log_probs: tf.Tensor, means: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        total, smoothing = tf.reduce_sum(log_probs, axis=1), self.label_smoothing
        return total, -(1 - smoothing) * total - smoothing * tf.reduce_sum(means, axis=1)


class TiedEmbedding(keras.layers.Layer):
    """A symbol's vector is its own, plus one that its forms share. It also scores outputs."""

    def __init__(self, speller: Speller, size: int, *, is_output: bool = True) -> None:
        super().__init__()
        self._forms, initializer = speller.forms, keras.initializers.RandomNormal(stddev=0.05)
        self.own = self.add_weight((speller.size, size), initializer, name="own")
        if self._forms is not None:
            shape = int(self._forms.max()) + 1, size
            self.shared = self.add_weight(shape, initializer, name="shared")
        if is_output:
            self.bias = self.add_weight((speller.size, 1), "zeros", name="bias")
        self.built = True

    def inputs(self) -> tf.Tensor:
        return _INPUT_SCALE * self._vectors()

    def tables(self) -> tuple[tf.Tensor, tf.Tensor]:
        """For inputs, and for outputs with the bias as a last column. Padding is never output."""
        vectors = self._vectors()
        bias = tf.where(tf.range(vectors.shape[0])[:, None] == PADDING_ID, NEVER, self.bias)
        return _INPUT_SCALE * vectors, tf.concat([vectors, bias], axis=1)

    def _vectors(self) -> tf.Tensor:
        if self._forms is None:
            return tf.convert_to_tensor(self.own)
        return self.own + tf.gather(self.shared.value, self._forms)


def first_rows(nest: Any, like: tf.Tensor) -> Any:
    return tf.nest.map_structure(lambda x: x[: tf.shape(like)[0]], nest)


def shifted(ids: tf.Tensor) -> tf.Tensor:
    """Return the symbol before each. The end mark also marks the start."""
    return tf.pad(ids, [[0, 0], [1, 0]], constant_values=END_ID)[:, :-1]


def with_ones(features: tf.Tensor) -> tf.Tensor:
    """Add the feature that meets an output table's bias."""
    return tf.pad(features, [*[[0, 0]] * (features.shape.rank - 1), [0, 1]], constant_values=1)
