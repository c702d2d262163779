"""The part of an encoder that is in the model: the layers that train, and a projection."""

import math
from collections.abc import Mapping, Sequence

import keras
import numpy as np
import tensorflow as tf

from tfkit.corpora.records import in_chunks
from tfkit.inference.slots import FIRST_WORD
from tfkit.layers.dense import Dense
from tfkit.pretrained.stage import Stage, resized

# What the first stage hands the second, for each row:
#   `vectors` [T, D] of its words, if a frozen layer is read;
#   `states` [S, D] and `slots` [S] of its subwords, if any layer trains. With no layer frozen,
#   the states are ids [S].
Frozen = dict[str, tf.Tensor]

# Adam's step is the same size for every weight, so a wider input is scaled down to stay stable.
_INPUT_NORM = 2.5
_LEAST_DEVIATION = 0.01
_SUBWORDS_SAMPLED, _ROWS_AT_ONCE = 4096, 32


class Projection(keras.layers.Layer):
    """Standardises the vectors that are read from the encoder, and projects them to `size`."""

    def __init__(
        self,
        tuned: Stage | None,
        frozen_size: int,
        size: int,
        dropout: float,
        standardise_tuned: bool = True,
    ) -> None:
        super().__init__()
        self.tuned, self.size = tuned, size
        width = frozen_size + (tuned.size if tuned else 0)
        self.scale = _INPUT_NORM / math.sqrt(width)
        # How many of the vectors' dimensions are standardised. The frozen ones come first.
        self.standardised = width if standardise_tuned else frozen_size
        self._standardises_tuned = self.standardised > frozen_size
        if self.standardised:
            shape = [self.standardised]
            self.mean = self.add_weight(shape, "zeros", trainable=False, name="mean")
            self.deviation = self.add_weight(shape, "ones", trainable=False, name="deviation")
        self.dropout = keras.layers.Dropout(dropout, noise_shape=(None, 1, None))
        self.project = Dense(size, use_bias=False)
        self.project.build((None, width))
        self.built = True

    def adapt(self, sentences: Sequence[Mapping[str, np.ndarray]]) -> None:
        """Fit the standardisation to what the frozen layers made of some sentences.

        A few dimensions of an encoder's vectors are huge and nearly constant. Left so, they would
        drown the others, and dropout would turn them into noise.
        """
        parts = []
        if "vectors" in sentences[0]:
            parts.append(np.concatenate([sentence["vectors"] for sentence in sentences]))
        if self._standardises_tuned:
            parts.append(self._tuned_vectors(sentences))
        self.mean.assign(np.concatenate([x.mean(axis=0, dtype=np.float64) for x in parts]))
        deviation = np.concatenate([x.std(axis=0, dtype=np.float64) for x in parts])
        self.deviation.assign(deviation + _LEAST_DEVIATION)

    def _tuned_vectors(self, sentences: Sequence[Mapping[str, np.ndarray]]) -> np.ndarray:
        """Return the vectors [N, D] of enough of their words, from the layers that train."""
        assert self.tuned is not None
        subwords = sum(len(sentence["slots"]) for sentence in sentences)
        sample = sentences[:: math.ceil(subwords / _SUBWORDS_SAMPLED)]
        found = []
        for batch in in_chunks(sorted(sample, key=lambda x: len(x["slots"])), _ROWS_AT_ONCE):
            states, slots = (_padded([x[name] for x in batch]) for name in ("states", "slots"))
            steps = max(int(slots.max()) + 1 - FIRST_WORD, 1)
            words = self.tuned(tf.constant(states), tf.constant(slots), tf.constant(steps))[1]
            found.append(np.concatenate(words, axis=2).reshape(-1, self.tuned.size))
        vectors = np.concatenate(found)
        return vectors[vectors.any(axis=1)] if vectors.any() else vectors  # Padding is all zeros.

    def vectors(self, inputs: Frozen, steps: tf.Tensor, training: bool) -> tf.Tensor:
        """Return the layers that are read, side by side, as [B, `steps`, D]."""
        parts = []
        if "vectors" in inputs:
            parts.append(tf.cast(resized(inputs["vectors"], steps), tf.float32))
        if self.tuned:
            parts += self.tuned(inputs["states"], inputs["slots"], steps, training=training)[1]
        return tf.concat(parts, axis=2)

    def projected(self, x: tf.Tensor, training: bool) -> tf.Tensor:
        if self.standardised:
            rest = [[0, x.shape[2] - self.standardised]]
            x = (x - tf.pad(self.mean, rest)) * tf.pad(1 / self.deviation, rest, constant_values=1)
        return self.scale * self.project(self.dropout(x, training=training))


def _padded(rows: list[np.ndarray]) -> np.ndarray:
    batch = np.zeros([len(rows), max(map(len, rows)), *rows[0].shape[1:]], rows[0].dtype)
    for padded, row in zip(batch, rows, strict=True):
        padded[: len(row)] = row
    return batch
