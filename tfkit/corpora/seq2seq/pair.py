"""The record of a mapping: a source, and a target that is right for it."""

import dataclasses
import re
from collections.abc import Iterable
from typing import ClassVar

from tfkit.corpora.text import Line, Place

MAX_CHARACTERS = 4000
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


@dataclasses.dataclass(frozen=True, slots=True)
class Pair:
    place: Place
    source: str
    target: str
    split: str | None = None  # Where one file holds several splits.
    other_targets: tuple[str, ...] = ()  # Of the later pairs with its source, once `merged`.
    group_names: ClassVar = ("source",)

    @property
    def references(self) -> tuple[str, ...]:
        return self.target, *self.other_targets

    @property
    def content(self) -> tuple[str, str]:
        return self.source, self.target

    @property
    def groups(self) -> tuple[str]:
        return (self.source,)

    def shown(self) -> str:
        return f"{self.source!r} -> {self.target!r}"

    def __str__(self) -> str:
        return str(self.place)


def pair_of(source: Line, target: Line, split: str | None = None) -> Pair:
    return Pair(source.place, checked_text(source), checked_text(target), split)


def checked_text(line: Line) -> str:
    if _NOT_TEXT.search(line.text):
        raise line.error("the text holds a null or half of a character. Write it as UTF-8.")
    if len(line.text) > MAX_CHARACTERS:
        raise line.error(
            f"the text is over the limit of {MAX_CHARACTERS:,} characters. Split it into sentences."
        )
    return line.text.strip()


def merged(pairs: Iterable[Pair]) -> list[Pair]:
    """Return the first pair of each source, with all that source's targets."""
    found: dict[str, tuple[Pair, dict[str, None]]] = {}
    for pair in pairs:
        found.setdefault(pair.source, (pair, {}))[1].update(dict.fromkeys(pair.references))
    return [
        dataclasses.replace(first, other_targets=tuple(targets)[1:])
        for first, targets in found.values()
    ]
