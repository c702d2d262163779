"""Words as ids of their form, affixes and shape. Training and a SavedModel share these ops."""

import collections
from collections.abc import Iterable

import tensorflow as tf

from tfkit.features.tables import table_of
from tfkit.inference.word_ids import PADDING_ID, SHAPES, UNKNOWN_ID, WORD_PREFIX

_RESERVED = ["<padding>", "<unknown>"]


def describe(words: tf.Tensor) -> tf.Tensor:
    """Strings [N] to their features [N, 7]: "Cats" has "word:cats", "end2:ts", "shape:Xx"..."""
    form = tf.strings.regex_replace(tf.strings.lower(words, encoding="utf-8"), r"\pN", "0")
    size = tf.strings.length(form, unit="UTF8_CHAR")
    shape = words
    for pattern, symbol in SHAPES:
        shape = tf.strings.regex_replace(shape, pattern, symbol)

    def last(count: int) -> tf.Tensor:
        return tf.strings.substr(form, tf.maximum(size - count, 0), size, unit="UTF8_CHAR")

    features = [
        WORD_PREFIX + form,
        *(f"end{count}:" + last(count) for count in (1, 2, 3, 4)),
        "start4:" + tf.strings.substr(form, 0, 4, unit="UTF8_CHAR"),
        "shape:" + shape,
    ]
    return tf.stack(features, axis=1)


def build_vocabulary(words: Iterable[str], min_count: int) -> list[str]:
    """The features seen at least `min_count` times, commonest first, after the reserved ids."""
    word_counts = collections.Counter(words)
    counts: collections.Counter[str] = collections.Counter()
    described = describe(tf.constant(list(word_counts), tf.string)).numpy()
    for features, count in zip(described, word_counts.values(), strict=True):
        counts.update({feature.decode(): count for feature in features})
    return _RESERVED + [feature for feature, count in counts.most_common() if count >= min_count]


class WordFeatures(tf.Module):
    """Maps words [...] to ids [..., 7]. The empty word is padding."""

    def __init__(self, vocabulary: list[str]) -> None:
        super().__init__()
        self.table = table_of({name: i for i, name in enumerate(vocabulary)}, UNKNOWN_ID)

    def __call__(self, words: tf.Tensor) -> tf.Tensor:
        distinct, positions = tf.unique(tf.reshape(words, [-1]))
        ids = self.table.lookup(describe(distinct))
        ids = tf.where((distinct == "")[:, None], PADDING_ID, ids)
        return tf.gather(ids, tf.reshape(positions, tf.shape(words)))
