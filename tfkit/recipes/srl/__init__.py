"""Semantic role labelling: alternating LSTMs under a constrained CRF."""

import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from tfkit.analysis.bootstrap import Tally
from tfkit.analysis.error_analysis import ErrorAnalysis
from tfkit.corpora import srl as corpora
from tfkit.corpora.headers import heading
from tfkit.corpora.reading import Reading
from tfkit.corpora.srl.proposition import Proposition
from tfkit.corpora.srl.syntax import PARSE, PART_OF_SPEECH
from tfkit.recipes.srl import analysis, scoring
from tfkit.recipes.srl.config import SrlConfig
from tfkit.segmentation.learning import learn_conventions
from tfkit.tasks.growth import extended
from tfkit.tasks.recipe import Mistake, Task, Vocabularies
from tfkit.tasks.tagging import pretrained
from tfkit.tasks.tagging.new_labels import check_labels, labels_of
from tfkit.tasks.tagging.recipe import TaggingRecipe, document_of


class SrlRecipe(TaggingRecipe):
    config_type = SrlConfig
    other_metrics = ("predicate_f1",)

    def is_corpus_file(self, path: Path, version: int) -> bool:
        return corpora.is_corpus_file(path)

    def read(self, reading: Reading, config: SrlConfig) -> Iterable[Proposition]:
        weights = {PART_OF_SPEECH: config.model.pos_weight, PARSE: config.model.parse_weight}
        reading.unwanted |= {heading(name) for name, weight in weights.items() if not weight}
        return corpora.read_propositions(reading)

    def vocabularies(self, train: Sequence[Proposition], config: SrlConfig) -> Vocabularies:
        from tfkit.recipes.srl.examples import build_vocabularies

        sentences = (next(same) for _, same in itertools.groupby(train, lambda x: x.words))
        samples = ((x.words, None) for first in sentences for x in (first, *first.unmarked))
        conventions = {"conventions": [learn_conventions(samples).to_json()]}
        return (
            pretrained.record_of(config.model)
            | build_vocabularies(train, config.model)
            | conventions
        )

    def grown(
        self, known: Vocabularies, train: Sequence[Proposition], config: SrlConfig
    ) -> Vocabularies:
        from tfkit.recipes.srl.examples import build_vocabularies

        roles = ((span.label, record.place) for record in train for span in record.spans)
        check_labels("role", roles, labels_of(known["tags"]))
        # A phrase that the model has not seen counts as a rare one.
        growing = config.model.model_copy(update={"parse_weight": 0})
        found = build_vocabularies(train, growing)
        # A model that has no layer for parts of speech gains none.
        return extended(known, {name: items for name, items in found.items() if known[name]})

    def as_json(self, record: Proposition) -> dict[str, Any]:
        return {"words": record.words, "predicate": record.predicate, "tags": record.bio_tags}

    def fields(self, record: Proposition) -> dict[str, Any]:
        inputs = {"words": list(record.words), "predicate": record.predicate}
        return {**inputs, "tags": record.bio_tags, "document": document_of(record)}

    def mistake(self, prediction: dict[str, Any]) -> Mistake:
        return scoring.mistake(prediction)

    def find_errors(self, predictions: list[dict[str, Any]]) -> list[ErrorAnalysis]:
        return analysis.find_errors(predictions)

    def also_scored(self, records: Sequence[Proposition]) -> list[Proposition]:
        return [sentence for record in records for sentence in record.unmarked]

    def tallies(self, predictions: list[dict[str, Any]]) -> dict[str, Tally]:
        return analysis.tallies(predictions)

    def task(self, config: SrlConfig, vocabularies: Vocabularies) -> Task:
        from tfkit.recipes.srl.task import SrlTask

        return SrlTask(config, vocabularies)


RECIPE = SrlRecipe()
