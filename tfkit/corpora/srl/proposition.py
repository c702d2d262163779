"""The record of semantic role labelling."""

import dataclasses
import re
from typing import ClassVar

from tfkit.corpora.text import Place
from tfkit.tags import Span, spans_to_tags

_SHORT_LABEL = re.compile(r"^((?:[CR]-)*)A(?=\d|A$|M$|M-)")


@dataclasses.dataclass(frozen=True, slots=True)
class Proposition:
    place: Place  # of the predicate
    document: str
    words: tuple[str, ...]
    predicate: int | None  # None only for one of another's `unmarked`.
    spans: tuple[Span, ...] = ()
    parts_of_speech: tuple[str, ...] | None = None
    split: str | None = None  # Where one file holds several splits.
    # The sentences with no predicate that stand beside it in its file. They count as no example.
    unmarked: tuple["Proposition", ...] = dataclasses.field(default=(), compare=False)
    phrases: tuple[Span, ...] = ()  # Of its parse, each before those that hold it.
    group_names: ClassVar = ("document", "sentence")

    @property
    def length(self) -> int:
        return len(self.words)

    @property
    def bio_tags(self) -> list[str]:
        return spans_to_tags(self.spans, self.length)

    @property
    def content(self) -> tuple[tuple[str, ...], int | None]:
        return self.words, self.predicate

    @property
    def groups(self) -> tuple[str, str]:
        return self.document, " ".join(self.words)

    def shown(self) -> str:
        words = [f"[{x}]" if i == self.predicate else x for i, x in enumerate(self.words)]
        return " ".join(f"{word}/{tag}" for word, tag in zip(words, self.bio_tags, strict=True))

    def __str__(self) -> str:
        return str(self.place)


def standard_label(label: str) -> str:
    """PropBank's spelling, so that a model trained on one format is scored rightly on another."""
    return _SHORT_LABEL.sub(r"\1ARG", label.upper())
