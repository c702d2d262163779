"""A split's records, with an account of everything in its files that is not among them."""

import collections
import dataclasses
import hashlib
from collections.abc import Hashable
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from tfkit.corpora.text import Place

_LEAST_GROUPS = 10


class Record(Protocol):
    @property
    def place(self) -> Place: ...

    @property
    def length(self) -> float:
        """What `max_length` limits."""

    @property
    def content(self) -> Hashable:
        """Equal for two records that are the same example."""

    @property
    def groups(self) -> tuple[str, ...]:
        """What it shares with records that belong in its split, coarsest first."""


R = TypeVar("R", bound=Record)


@dataclasses.dataclass(frozen=True)
class Split(Generic[R]):
    files: list[Path]
    records: list[R]
    # Counts of examples by the setting that removed them, and of other things by what they are.
    removed: dict[str, int] = dataclasses.field(default_factory=dict)
    notes: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)

    def limited(self, max_length: float | None) -> "Split[R]":
        kept = [r for r in self.records if max_length is None or r.length <= max_length]
        if len(kept) == len(self.records):
            return self
        removed = {f"max_length={max_length:g}": len(self.records) - len(kept)}
        return dataclasses.replace(self, records=kept, removed={**self.removed, **removed})

    def carve(self, fraction: float) -> tuple["Split[R]", "Split[R]"]:
        """The rest, and about `fraction` of the records in whole groups. No seed affects it."""
        keys: tuple[str, ...] = ()
        for keys in zip(*(record.groups for record in self.records), strict=True):
            if len(set(keys)) >= _LEAST_GROUPS:
                break
        sizes = collections.Counter(keys)
        held, size = set(), 0
        for key in sorted(sizes, key=lambda key: hashlib.sha256(key.encode()).digest())[:-1]:
            if size < fraction * len(keys) and size + sizes[key] <= max(len(keys) / 2, 1):
                held.add(key)
                size += sizes[key]
        parts: tuple[list[R], list[R]] = ([], [])
        for record, key in zip(self.records, keys, strict=True):
            parts[key in held].append(record)
        return dataclasses.replace(self, records=parts[0]), Split([], parts[1])

    def account(self) -> list[str]:
        removed = [f"{count:,} removed by {reason}" for reason, count in self.removed.items()]
        return removed + [f"{count:,} {what}" for what, count in self.notes.items()]

    def why_empty(self) -> str:
        if self.removed:
            return f"all {sum(self.removed.values()):,} removed by {' and '.join(self.removed)}"
        if not self.files:
            return "train has too few different examples to carve it from"
        found = f"only {', '.join(self.account())}" if self.notes else "no examples"
        return f"{describe_files(self.files)} has {found}"


def describe_files(files: list[Path]) -> str:
    return str(files[0]) + (f" (with {len(files) - 1:,} more files)" if len(files) > 1 else "")
