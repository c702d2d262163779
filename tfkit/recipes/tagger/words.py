"""The tagger's input side: from raw words to ids, and from ids to a vector for each word."""

import collections
from collections.abc import Callable, Iterator, Sequence

import keras
import numpy as np
import tensorflow as tf

from tfkit.corpora.tagged.sentence import Sentence
from tfkit.features import word_features
from tfkit.features.tables import table_of
from tfkit.features.word_features import WordFeatures
from tfkit.inference.word_ids import CHARACTERS_PER_WORD, PADDING_ID, UNKNOWN_ID
from tfkit.layers import Embedding
from tfkit.layers.dense import Dense
from tfkit.recipes.tagger.config import TaggerModel
from tfkit.tasks.recipe import Vocabularies
from tfkit.tasks.tagging import words as shared

Ids = dict[str, tf.Tensor]

WINDOW = 3
# Adam moves all weights at one pace, so scaling an embedding makes it learn faster.
EMBEDDING_SCALE = 3.0


def build_vocabularies(train: Sequence[Sentence], config: TaggerModel) -> Vocabularies:
    counts = collections.Counter(character for word in _words(train) for character in word)
    common = [character for character, count in counts.most_common() if count >= config.min_count]
    return {
        "features": word_features.build_vocabulary(_words(train), config.min_count),
        "characters": ["<padding>", "<unknown>", *common],
    }


class WordInputs(tf.Module):
    """Maps words [...] to `features` [..., 7] and `characters` [..., 14], in ops that export."""

    def __init__(self, config: TaggerModel, vocabularies: Vocabularies) -> None:
        super().__init__()
        self._config = config
        self._features = WordFeatures(vocabularies["features"])
        ids = {name: position for position, name in enumerate(vocabularies["characters"])}
        self._characters = table_of(ids, UNKNOWN_ID)
        self.known_words = tuple(shared.known_words(vocabularies["features"]))

    def __call__(self, words: tf.Tensor) -> Ids:
        return {"features": self._features(words), "characters": self._spell(words)}

    def examples(self, records: Sequence[Sentence]) -> Iterator[dict[str, np.ndarray]]:
        parts = (shared.for_each_sentence(f, records) for f in (self._features, self._spell))
        return ({"features": a, "characters": b} for a, b in zip(*parts, strict=True))

    def noise(self, train: Sequence[Sentence]) -> Callable[[Ids, tf.Tensor], Ids]:
        """What is done to a training batch, given a seed."""
        rates = self._config.feature_dropout, self._config.rare_feature_count
        hide = shared.FeatureDropout(_words(train), self._features, *rates)
        return lambda ids, seed: {**ids, "features": hide(ids["features"], seed)}

    def _spell(self, words: tf.Tensor) -> tf.Tensor:
        distinct, positions = tf.unique(tf.reshape(words, [-1]))
        half = CHARACTERS_PER_WORD // 2
        cut = tf.strings.regex_replace(distinct, rf"(?s)^(.{{{half}}}).+(.{{{half}}})$", r"\1\2")
        characters = tf.strings.unicode_split(cut, "UTF-8").to_tensor(
            "", shape=[None, CHARACTERS_PER_WORD]
        )
        ids = tf.where(characters == "", PADDING_ID, self._characters.lookup(characters))
        return tf.gather(ids, tf.reshape(positions, tf.shape(words)))


class WordEncoder(keras.layers.Layer):
    """The sum of a word's embedded features, beside a convolution over its characters."""

    def __init__(self, config: TaggerModel, vocabularies: Vocabularies) -> None:
        super().__init__()
        self.size = config.embedding_size + config.character_filters
        self.features = shared.feature_embedding(
            len(vocabularies["features"]), config.embedding_size
        )
        self.characters = Embedding(
            len(vocabularies["characters"]),
            config.character_size,
            embeddings_initializer=keras.initializers.RandomNormal(stddev=0.5),
        )
        self.filters = Dense(config.character_filters, use_bias=False)
        self.features.build((None, None, None))
        self.characters.build((None, None, None))
        self.filters.build((None, WINDOW * config.character_size))
        self.built = True

    def call(self, inputs: Ids) -> tuple[tf.Tensor, tf.Tensor]:
        """Vectors [B, T, size], and their mask."""
        features, spelling = inputs["features"], inputs["characters"]
        words = EMBEDDING_SCALE * tf.reduce_sum(self.features(features), axis=2)
        # Half of a batch is padding and repeated words, so each spelling is filtered once.
        rows = tf.reshape(spelling, [-1, CHARACTERS_PER_WORD])
        distinct, positions = tf.raw_ops.UniqueV2(x=rows, axis=[0])
        filtered = self._filtered(tf.ensure_shape(distinct, [None, CHARACTERS_PER_WORD]))
        spelt = tf.gather(filtered, tf.reshape(positions, tf.shape(words)[:2]))
        return tf.concat([words, spelt], axis=2), features[:, :, 0] != PADDING_ID

    def _filtered(self, spelling: tf.Tensor) -> tf.Tensor:
        """From characters [N, 14] to each filter's best match [N, filters]."""
        # Padding is embedded like a character, which shows the filters where a word ends.
        spelling = tf.pad(spelling, [[0, 0], [WINDOW // 2] * 2])
        windows = np.arange(CHARACTERS_PER_WORD)[:, None] + np.arange(WINDOW)
        embedded = self.characters(tf.gather(spelling, windows, axis=1))
        flat = tf.reshape(embedded, [-1, CHARACTERS_PER_WORD, WINDOW * embedded.shape[-1]])
        return tf.tanh(tf.reduce_max(self.filters(flat), axis=1))


def _words(records: Sequence[Sentence]) -> Iterator[str]:
    return (word for record in records for word in record.words)
