"""Named entities, chunks or parts of speech: words and characters, a BiLSTM, a constrained CRF."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfkit.analysis.bootstrap import Tally
from tfkit.analysis.error_analysis import ErrorAnalysis
from tfkit.corpora import tagged as corpora
from tfkit.corpora.reading import Reading
from tfkit.corpora.tagged.sentence import Sentence
from tfkit.inference.tagging.sentences import splitter_of
from tfkit.recipes.tagger import analysis, tag_set
from tfkit.recipes.tagger.config import TaggerConfig
from tfkit.segmentation.learning import learn_conventions
from tfkit.segmentation.splitter import Splitter
from tfkit.tasks.growth import extended
from tfkit.tasks.recipe import Mistake, Task, Vocabularies
from tfkit.tasks.tagging import pretrained, scores
from tfkit.tasks.tagging.recipe import TaggingRecipe, document_of


class TaggerRecipe(TaggingRecipe):
    config_type = TaggerConfig
    other_metrics = ("label_accuracy",)
    # Spans are rewritten as legal tags, and other tags have no rules, whatever they look like.
    expected_findings = frozenset({"illegal-tags"})

    def is_corpus_file(self, path: Path, version: int) -> bool:
        return corpora.is_corpus_file(path, version)

    def read(self, reading: Reading, config: TaggerConfig) -> Iterable[Sentence]:
        return corpora.read_sentences(reading)

    def splitter(self, config: TaggerConfig, vocabularies: Vocabularies) -> Splitter:
        conventions: dict[str, Any] = next(iter(vocabularies.get("conventions", [])), {})
        return splitter_of({"conventions": conventions, "splitting": config.decoding.model_dump()})

    def vocabularies(self, train: Sequence[Sentence], config: TaggerConfig) -> Vocabularies:
        from tfkit.recipes.tagger import words

        learnt = tag_set.build_vocabularies(train) | words.build_vocabularies(train, config.model)
        conventions = learn_conventions((record.words, record.spaces) for record in train)
        if tag_set.labels_in(learnt):  # A label is of a whole example, of however many sentences.
            longest = max(record.length for record in train)
            conventions = dataclasses.replace(conventions, passage_words=longest)
        return (
            pretrained.record_of(config.model) | learnt | {"conventions": [conventions.to_json()]}
        )

    def grown(
        self, known: Vocabularies, train: Sequence[Sentence], config: TaggerConfig
    ) -> Vocabularies:
        from tfkit.recipes.tagger import words

        found = words.build_vocabularies(train, config.model)
        return extended(known, found | tag_set.build_vocabularies(train, known))

    def as_json(self, record: Sentence) -> dict[str, Any]:
        label = {} if record.label is None else {"label": record.label}
        return {"tokens": record.words, "tags": record.bio_tags, **label}

    def fields(self, record: Sentence) -> dict[str, Any]:
        words = list(record.words)
        return {"words": words, "tags": record.bio_tags, "document": document_of(record)}

    def lengths(
        self, records: Sequence[Sentence], config: TaggerConfig, vocabularies: Vocabularies
    ) -> np.ndarray:
        # This is where train and dev first meet the tag set, before any run folder is made.
        tag_set.require_kind(records, tag_set.scheme_in(vocabularies))
        return super().lengths(records, config, vocabularies)

    def mistake(self, prediction: dict[str, Any]) -> Mistake:
        if "spans" in prediction:
            found = scores.span_mistake(prediction, " ".join(prediction["words"]))
        else:
            found = scores.word_mistake(prediction)
        if (gold := prediction.get("gold_label")) in (None, label := prediction.get("label")):
            return found
        unit = f"{found.unit}, counting the label" if found.size else "wrong label"
        rows = found.rows | {"gold label": str(gold), "label": str(label)}
        return Mistake(found.size + 1, unit, found.source, rows)

    def find_errors(self, predictions: list[dict[str, Any]]) -> list[ErrorAnalysis]:
        return analysis.find_errors(predictions)

    def identity(self, record: Sentence) -> dict[str, Any]:
        return super().identity(record) | ({} if record.label is None else {"label": record.label})

    def tallies(self, predictions: list[dict[str, Any]]) -> dict[str, Tally]:
        return analysis.tallies(predictions)

    def shown(self, prediction: dict[str, Any]) -> dict[str, str]:
        labels = {"gold label": prediction.get("gold_label"), "label": prediction.get("label")}
        return super().shown(prediction) | {k: str(x) for k, x in labels.items() if x is not None}

    def task(self, config: TaggerConfig, vocabularies: Vocabularies) -> Task:
        from tfkit.recipes.tagger.task import TaggerTask

        return TaggerTask(config, vocabularies)


RECIPE = TaggerRecipe()
