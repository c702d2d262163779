"""From one text to another: pronunciation, transliteration, normalisation or translation."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfkit.analysis.bootstrap import Tally
from tfkit.corpora import seq2seq
from tfkit.corpora.reading import Options, Reading
from tfkit.corpora.seq2seq.pair import Pair, merged
from tfkit.corpora.split import Reason, Split
from tfkit.recipes.seq2seq import scoring
from tfkit.recipes.seq2seq.config import Seq2SeqConfig
from tfkit.tasks.generation.config import GenerationConfig
from tfkit.tasks.generation.recipe import GenerationRecipe
from tfkit.tasks.recipe import Mistake, Task, Vocabularies


class Seq2SeqRecipe(GenerationRecipe):
    config_type = Seq2SeqConfig
    metric = "token_error_rate"
    # A source may have several references.
    expected_findings = frozenset({"conflicting-labels", "length-mismatch"})

    def is_corpus_file(self, path: Path, version: int) -> bool:
        return seq2seq.is_corpus_file(path)

    def files_to_read(self, files: list[Path], config: Seq2SeqConfig) -> list[Path]:
        return seq2seq.files_to_read(files, Options.of(config.data.model_dump()))

    def read(self, reading: Reading, config: Seq2SeqConfig) -> Iterable[Pair]:
        return seq2seq.read_pairs(reading)

    def usable(self, split: Split[Pair]) -> Split[Pair]:
        reason = Reason("empty-sequence", "for an empty source or target")
        return split.without(reason, lambda pair: not all(pair.content))

    def within_limits(self, split: Split[Pair], name: str, config: Seq2SeqConfig) -> Split[Pair]:
        most = config.data.max_characters
        reason = Reason("too-long", f"by max_characters={most}")
        return split.without(reason, lambda pair: max(map(len, pair.content)) > most)

    def as_scored(self, split: Split[Pair]) -> Split[Pair]:
        records, notes = merged(split.records), split.notes.copy()
        if more := len(split.records) - len(records):
            notes["more line(s) with the same source, as more references"] = more
        return dataclasses.replace(split, records=records, notes=notes)

    def vocabularies(self, train: Sequence[Pair], config: Seq2SeqConfig) -> Vocabularies:
        return self.grown({}, train, config)

    def grown(
        self, known: Vocabularies, train: Sequence[Pair], config: Seq2SeqConfig
    ) -> Vocabularies:
        from tfkit.recipes.seq2seq.spelling import build_vocabularies

        return build_vocabularies(train, config, known)

    def as_json(self, record: Pair) -> dict[str, Any]:
        return {"source": record.source, "target": record.target}

    def fields(self, record: Pair) -> dict[str, Any]:
        return {"source": list(record.source), "target": list(record.target)}

    def lengths(
        self, records: Sequence[Pair], config: Seq2SeqConfig, vocabularies: Vocabularies
    ) -> np.ndarray:
        from tfkit.recipes.seq2seq.spelling import CasedSpelling

        return CasedSpelling(vocabularies).lengths(pair.content for pair in records)

    def with_lengths(
        self, vocabularies: Vocabularies, train: np.ndarray, config: GenerationConfig
    ) -> Vocabularies:
        from tfkit.recipes.seq2seq.spelling import length_limit

        limit = length_limit(train, vocabularies)
        return super().with_lengths(vocabularies, train, config) | {"length_limit": limit}

    def mistake(self, prediction: dict[str, Any]) -> Mistake:
        rows = {key: prediction[key] for key in ("input", "reference", "output")}
        shown = scoring.aligned(prediction), prediction.get("attention")
        return Mistake(prediction["errors"], "error(s)", prediction["source"], rows, *shown)

    def identity(self, record: Pair) -> dict[str, Any]:
        return {"source": record.source, "references": sorted(record.references)}

    def tallies(self, predictions: list[dict[str, Any]]) -> dict[str, Tally]:
        return {self.metric: scoring.tally(predictions)}

    def task(self, config: Seq2SeqConfig, vocabularies: Vocabularies) -> Task:
        from tfkit.recipes.seq2seq.task import Seq2SeqTask

        return Seq2SeqTask(config, vocabularies)


RECIPE = Seq2SeqRecipe()
