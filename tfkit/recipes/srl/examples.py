"""Propositions as vocabularies and as training examples."""

import collections
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit.corpora.srl.proposition import Proposition
from tfkit.pipelines.store import Example
from tfkit.pipelines.word_features import PADDING_ID, UNKNOWN_ID, WordFeatures, build_vocabulary
from tfkit.recipes.srl.config import SrlModel
from tfkit.runs.recipe import TrainingData, Vocabularies
from tfkit.tags import OUTSIDE, spans_to_bio

# Padding has this id too, so the loss leaves out both.
NO_POS_ID = 0


def build_vocabularies(train: Sequence[Proposition], config: SrlModel) -> Vocabularies:
    labels = sorted({span.label for record in train for span in record.spans})
    syntax = sorted({pos for record in train for pos in record.parts_of_speech or ()})
    return {
        "features": build_vocabulary(_words_once_a_sentence(train), config.min_count),
        "tags": [OUTSIDE, *(f"{prefix}-{label}" for label in labels for prefix in "BI")],
        "parts_of_speech": ["<none>", *syntax] if config.pos_weight and len(syntax) > 1 else [],
    }


def training_data(
    records: Sequence[Proposition],
    features: WordFeatures,
    vocabularies: Vocabularies,
    config: SrlModel,
) -> TrainingData:
    tag_ids, pos_ids = (
        {name: position for position, name in enumerate(vocabularies[kind])}
        for kind in ("tags", "parts_of_speech")
    )
    keep = _keep_rates(_words_once_a_sentence(records), features, config)

    def encode(chunk: list[Proposition]) -> Iterator[Example]:
        ids = features(tf.constant([word for record in chunk for word in record.words])).numpy()
        ends = np.cumsum([record.length for record in chunk])
        for record, word_ids in zip(chunk, np.split(ids, ends[:-1]), strict=True):
            tags = spans_to_bio(record.spans, record.length)
            example = {"predicate": record.predicate, "roles": [tag_ids[tag] for tag in tags]}
            if pos_ids:
                known = [pos_ids[pos] for pos in record.parts_of_speech or ()]
                example["syntax"] = known or [NO_POS_ID] * record.length
            yield {"features": word_ids} | {k: np.array(v, np.int32) for k, v in example.items()}

    def batch(fields: dict[str, tf.Tensor], seed: tf.Tensor) -> tuple[Any, Any]:
        ids = fields["features"]
        kept = tf.random.stateless_uniform(tf.shape(ids), seed) < tf.gather(keep, ids)
        inputs = {
            "features": tf.where(kept | (ids == PADDING_ID), ids, UNKNOWN_ID),
            "predicate": fields["predicate"],
        }
        return inputs, {name: field for name, field in fields.items() if name not in inputs}

    return TrainingData(encode, ("roles",), batch)


def _words_once_a_sentence(records: Iterable[Proposition]) -> Iterator[str]:
    seen = set()
    for record in records:
        if (sentence := hash(record.words)) not in seen:
            seen.add(sentence)
            yield from record.words


def _keep_rates(words: Iterable[str], features: WordFeatures, config: SrlModel) -> np.ndarray:
    """Rare features are hidden most often (Kiperwasser and Goldberg 2016), as new text has them."""
    word_counts = collections.Counter(words)
    ids = features(tf.constant(list(word_counts))).numpy()
    counts = np.bincount(ids.ravel(), np.repeat(list(word_counts.values()), ids.shape[1]))
    counts = np.maximum(counts, 1)
    rates = (1 - config.feature_dropout) * counts / (counts + config.rare_feature_count)
    return np.asarray(rates, np.float32)
