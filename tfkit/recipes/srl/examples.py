"""Propositions as vocabularies and as training examples."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit.corpora.srl.proposition import Proposition
from tfkit.pipelines.word_features import PADDING_ID, UNKNOWN_ID, WordFeatures, build_vocabulary
from tfkit.recipes.srl.config import SrlModel
from tfkit.runs.recipe import TrainingData, Vocabularies
from tfkit.tags import OUTSIDE, spans_to_bio

# Padding has this id too, so the loss leaves out both.
NO_POS_ID = 0


def build_vocabularies(train: list[Proposition], config: SrlModel) -> Vocabularies:
    sentences = dict.fromkeys(record.words for record in train)
    labels = sorted({span.label for record in train for span in record.spans})
    syntax = sorted({pos for record in train for pos in record.parts_of_speech or ()})
    return {
        "features": build_vocabulary(itertools.chain(*sentences), config.min_count),
        "tags": [OUTSIDE, *(f"{prefix}-{label}" for label in labels for prefix in "BI")],
        "parts_of_speech": ["<none>", *syntax] if config.pos_weight and len(syntax) > 1 else [],
    }


def training_data(
    records: list[Proposition], features: WordFeatures, vocabularies: Vocabularies, config: SrlModel
) -> TrainingData:
    word_ids = features(tf.constant([word for record in records for word in record.words]))
    tags = (tag for record in records for tag in spans_to_bio(record.spans, record.length))
    targets = {"roles": _ids(tags, vocabularies["tags"])}
    if parts_of_speech := vocabularies["parts_of_speech"]:
        none = [parts_of_speech[NO_POS_ID]]
        syntax = (pos for r in records for pos in r.parts_of_speech or none * r.length)
        targets["syntax"] = _ids(syntax, parts_of_speech)
    offsets = np.cumsum([0, *(record.length for record in records)])
    predicates = np.array([record.predicate for record in records], np.int32)
    keep = tf.constant(_keep_rates(records, offsets, word_ids.numpy(), config))

    def example(start: tf.Tensor, stop: tf.Tensor, predicate: tf.Tensor) -> tuple[Any, Any]:
        inputs = {"features": word_ids[start:stop], "predicate": predicate}
        return inputs, {name: target[start:stop] for name, target in targets.items()}

    def hide_features(inputs: dict[str, tf.Tensor], targets: Any) -> tuple[Any, Any]:
        ids = inputs["features"]
        kept = tf.random.uniform(tf.shape(ids)) < tf.gather(keep, ids)
        return {
            **inputs,
            "features": tf.where(kept | (ids == PADDING_ID), ids, UNKNOWN_ID),
        }, targets

    rows = tf.data.Dataset.from_tensor_slices((offsets[:-1], offsets[1:], predicates))
    return TrainingData(
        rows=rows,
        load=example,
        length=lambda _, targets: tf.shape(targets["roles"])[-1],
        augment=hide_features,
    )


def _ids(names: Iterable[str], vocabulary: list[str]) -> tf.Tensor:
    index = {name: position for position, name in enumerate(vocabulary)}
    return tf.constant(np.fromiter(map(index.__getitem__, names), np.int32))


def _keep_rates(
    records: list[Proposition], offsets: np.ndarray, word_ids: np.ndarray, config: SrlModel
) -> np.ndarray:
    """Rare features are hidden most often (Kiperwasser and Goldberg 2016), as new text has them."""
    starts = dict(zip((record.words for record in records), offsets, strict=False))
    once_a_sentence = [word_ids[start : start + len(words)] for words, start in starts.items()]
    counts = np.maximum(np.bincount(np.concatenate(once_a_sentence).ravel()), 1)
    rates = (1 - config.feature_dropout) * counts / (counts + config.rare_feature_count)
    return np.asarray(rates, np.float32)
