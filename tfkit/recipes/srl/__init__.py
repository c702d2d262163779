"""Semantic role labelling with gold predicates: alternating LSTMs under a constrained CRF."""

import collections
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfkit.corpora import srl as corpora
from tfkit.corpora.split import Reason, Split
from tfkit.corpora.srl.marked import MARK, parse_marked
from tfkit.corpora.srl.proposition import Proposition
from tfkit.corpora.text import Line, Place, read_lines
from tfkit.errors import DataError
from tfkit.recipes.srl import scoring
from tfkit.recipes.srl.config import SrlConfig
from tfkit.runs.recipe import Mistake, Recipe, Task, Vocabularies
from tfkit.tags import spans_to_bio


class SrlRecipe(Recipe):
    config_type = SrlConfig
    metric = "f1"
    higher_is_better = True

    def is_corpus_file(self, path: Path) -> bool:
        return corpora.is_corpus_file(path)

    def read(
        self, path: Path, config: SrlConfig, notes: collections.Counter[str]
    ) -> Iterable[Proposition]:
        return corpora.read_propositions(path, config.data.format, notes)

    def within_limits(
        self, split: Split[Proposition], name: str, config: SrlConfig
    ) -> Split[Proposition]:
        if (most := config.data.max_length) is None:
            return split
        reason = Reason("too-long", f"by max_length={most}")
        return split.without(reason, lambda record: record.length > most)

    def read_input(self, argument: str, position: int) -> Iterable[Proposition]:
        """A marked sentence, a file of them ("-" is standard input), or a corpus file."""
        if argument != "-" and not os.path.exists(argument):
            if not MARK.search(argument):
                raise DataError(
                    f"Input {position} is not a file, and marks no predicate. Put the predicate "
                    'in square brackets: "She [left] early."'
                )
            text = argument.encode(errors="replace").decode()
            return parse_marked(Line(Place("input", position), text))
        if argument != "-" and corpora.has_columns(Path(argument)):
            return corpora.read_propositions(Path(argument))
        lines = read_lines("/dev/stdin" if argument == "-" else argument)
        return (found for line in lines if line.text for found in parse_marked(line))

    def vocabularies(self, train: Sequence[Proposition], config: SrlConfig) -> Vocabularies:
        from tfkit.recipes.srl.examples import build_vocabularies

        return build_vocabularies(train, config.model)

    def fields(self, record: Proposition) -> dict[str, Any]:
        tags = spans_to_bio(record.spans, record.length)
        document = "" if record.document == record.place.path else record.document
        inputs = {"words": list(record.words), "predicate": record.predicate}
        return {**inputs, "tags": tags, "document": document}

    def lengths(
        self, records: Sequence[Proposition], config: SrlConfig, vocabularies: Vocabularies
    ) -> np.ndarray:
        return np.fromiter((record.length for record in records), int)[:, None]

    def mistake(self, prediction: dict[str, Any]) -> Mistake:
        return scoring.mistake(prediction)

    def task(self, config: SrlConfig, vocabularies: Vocabularies) -> Task:
        from tfkit.recipes.srl.task import SrlTask

        return SrlTask(config.model, vocabularies)


RECIPE = SrlRecipe()
