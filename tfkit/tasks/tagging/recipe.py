"""What is alike, before there is a model, in every recipe whose examples are rows of words."""

import os
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from tfkit.corpora.split import Reason, Split
from tfkit.corpora.text import Place
from tfkit.tasks.encoder.recipe import EncoderRecipe
from tfkit.tasks.recipe import Vocabularies


class Worded(Protocol):
    @property
    def place(self) -> Place: ...

    @property
    def document(self) -> str: ...

    @property
    def words(self) -> tuple[str, ...]: ...


class TaggingRecipe(EncoderRecipe):
    metric = "f1"
    higher_is_better = True

    def within_limits(self, split: Split[Any], name: str, config: Any) -> Split[Any]:
        if (most := config.data.max_length) is None:
            return split
        reason = Reason("too-long", f"by max_length={most}")
        return split.without(reason, lambda record: len(record.words) > most)

    def lengths(
        self, records: Sequence[Any], config: Any, vocabularies: Vocabularies
    ) -> np.ndarray:
        return np.fromiter((len(record.words) for record in records), int)[:, None]

    def identity(self, record: Any) -> dict[str, Any]:
        fields = self.fields(record).items()
        return {name: x for name, x in fields if name != "document" and x is not None}


def document_of(record: Worded) -> str:
    """Empty where the file names none, so that validation does not take the file for one."""
    is_the_file = record.document.partition(":")[0] == os.path.basename(record.place.path)
    return "" if is_the_file else record.document
