"""The record of tagging, and a sentence as a file has it."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from tfkit.corpora.text import Line, Place
from tfkit.tags import Span, spans_to_tags


@dataclasses.dataclass(frozen=True, slots=True)
class Sentence:
    place: Place  # of its first word
    document: str
    words: tuple[str, ...]
    tags: tuple[str, ...] = ()
    spans: tuple[Span, ...] | None = None  # None where the file's tags mark no spans.
    split: str | None = None  # Where one file holds several splits.
    spaces: tuple[bool, ...] | None = None  # Whether whitespace follows each word, if that is told.
    label: str | None = None  # Of the whole sentence, such as its intent.
    cuts: tuple[int, ...] = ()  # Where a trained run would begin another passage of it.
    group_names: ClassVar = ("document", "sentence")

    @property
    def length(self) -> int:
        return len(self.words)

    @property
    def bio_tags(self) -> list[str]:
        """The tags in the BIO scheme, or as they are written if they mark no spans."""
        return list(self.tags) if self.spans is None else spans_to_tags(self.spans, self.length)

    @property
    def content(self) -> tuple[str, ...]:
        return self.words

    @property
    def groups(self) -> tuple[str, str]:
        return self.document, " ".join(self.words)

    def shown(self) -> str:
        tagged = " ".join(f"{word}/{tag}" for word, tag in zip(self.words, self.tags, strict=True))
        return tagged if self.label is None else f"[{self.label}] {tagged}"

    def __str__(self) -> str:
        return str(self.place)


class Written(NamedTuple):
    """A sentence whose tags have yet to be interpreted."""

    lines: Sequence[Line]  # One for each word.
    document: str
    words: Sequence[str]
    tags: Sequence[str]
    split: str | None = None
    spaces: tuple[bool, ...] | None = None
    label: str | None = None
    is_bio: bool = False  # Whether the tags were made from spans, whatever `data.scheme` says.
    cuts: tuple[int, ...] = ()
