"""Training on the features of words: their embedding, and hiding some as new text would."""

import collections
from collections.abc import Callable, Iterable, Sequence

import keras
import numpy as np
import tensorflow as tf

from tfkit.features.word_features import WordFeatures
from tfkit.inference.word_ids import PADDING_ID, UNKNOWN_ID, WORD_PREFIX
from tfkit.layers import Embedding
from tfkit.tasks.tagging.recipe import Worded


class FeatureDropout:
    """Rare features are hidden most often (Kiperwasser and Goldberg 2016), as new text has them."""

    def __init__(
        self, words: Iterable[str], features: WordFeatures, rate: float, rare_count: float
    ) -> None:
        word_counts = collections.Counter(words)
        ids = features(tf.constant(list(word_counts))).numpy()
        counts = np.bincount(ids.ravel(), np.repeat(list(word_counts.values()), ids.shape[1]))
        counts = np.maximum(counts, 1)
        self._keep = np.asarray((1 - rate) * counts / (counts + rare_count), np.float32)

    def __call__(self, ids: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        kept = tf.random.stateless_uniform(tf.shape(ids), seed) < tf.gather(self._keep, ids)
        return tf.where(kept | (ids == PADDING_ID), ids, UNKNOWN_ID)


def for_each_sentence(
    lookup: Callable[[tf.Tensor], tf.Tensor], records: Sequence[Worded]
) -> list[np.ndarray]:
    """Each record's part of one lookup of all their words."""
    ids = lookup(tf.constant([word for record in records for word in record.words])).numpy()
    return np.split(ids, np.cumsum([len(record.words) for record in records])[:-1])


def known_words(features: Iterable[str]) -> list[str]:
    return [f.removeprefix(WORD_PREFIX) for f in features if f.startswith(WORD_PREFIX)]


def feature_embedding(count: int, size: int) -> Embedding:
    initializer = keras.initializers.RandomNormal(stddev=0.05)
    return Embedding(count, size, embeddings_initializer=initializer)


def sequence_dropout(rate: float) -> keras.layers.Dropout:
    return keras.layers.Dropout(rate, noise_shape=(None, 1, None))
