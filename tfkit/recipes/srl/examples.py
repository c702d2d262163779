"""Propositions as vocabularies and as training examples."""

import collections
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit.corpora.records import Records
from tfkit.corpora.srl.proposition import Proposition
from tfkit.features.word_features import WordFeatures, build_vocabulary
from tfkit.recipes.srl import syntax
from tfkit.recipes.srl.config import SrlModel
from tfkit.recipes.srl.model import NO_PREDICATE
from tfkit.store.examples import Example
from tfkit.tags import span_tags
from tfkit.tasks.recipe import TrainingData, Vocabularies
from tfkit.tasks.tagging.words import FeatureDropout, for_each_sentence


def with_unmarked(records: Sequence[Proposition], config: SrlModel) -> Sequence[Proposition]:
    """The sentences with no predicate follow, for a model that must find none in them."""
    if not config.finds_predicates:
        return records
    return Records(itertools.chain(records, (x for record in records for x in record.unmarked)))


def build_vocabularies(train: Sequence[Proposition], config: SrlModel) -> Vocabularies:
    train = with_unmarked(train, config)
    labels = sorted({span.label for record in train for span in record.spans})
    sentences = (next(same) for _, same in itertools.groupby(train, _sentence))
    return {
        "features": build_vocabulary(_words_once_a_sentence(train), config.min_count),
        "tags": span_tags(labels),
        **syntax.build_vocabularies(sentences, config),
    }


def training_data(
    records: Sequence[Proposition],
    features: WordFeatures,
    vocabularies: Vocabularies,
    config: SrlModel,
) -> TrainingData:
    tag_ids = {tag: position for position, tag in enumerate(vocabularies["tags"])}
    syntax_of = syntax.Targets(vocabularies)
    hide = FeatureDropout(
        _words_once_a_sentence(records), features, config.feature_dropout, config.rare_feature_count
    )

    predicates: dict[int, set[int | None]] = collections.defaultdict(set)
    for record in records if config.finds_predicates else ():
        predicates[hash(record.words)].add(record.predicate)

    def encode(chunk: list[Proposition]) -> Iterator[Example]:
        for record, word_ids in zip(chunk, for_each_sentence(features, chunk), strict=True):
            roles = [tag_ids[tag] for tag in record.bio_tags]
            example: dict[str, Any] = {
                "predicate": NO_PREDICATE if record.predicate is None else record.predicate
            }
            example["roles"] = roles
            if marked := predicates.get(hash(record.words)):
                example["predicates"] = [position in marked for position in range(record.length)]
                example["repeats"] = len(marked)
            example |= syntax_of(record)
            yield {"features": word_ids} | {k: np.array(v, np.int32) for k, v in example.items()}

    def batch(fields: dict[str, tf.Tensor], seed: tf.Tensor) -> tuple[Any, Any]:
        targets = {x: fields[x] for x in ("roles", *syntax_of.ids, "predicates") if x in fields}
        inputs = {name: field for name, field in fields.items() if name not in targets}
        return inputs | {"features": hide(fields["features"], seed)}, targets

    settings = [config.finds_predicates, bool(config.pos_weight)]
    return TrainingData(encode, ("roles",), batch, settings)


def _sentence(record: Proposition) -> tuple[Any, ...]:
    return record.words, record.parts_of_speech, record.phrases


def _words_once_a_sentence(records: Iterable[Proposition]) -> Iterator[str]:
    seen = set()
    for record in records:
        if (sentence := hash(record.words)) not in seen:
            seen.add(sentence)
            yield from record.words
