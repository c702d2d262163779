"""A split's records, with an account of everything in its files that is not among them."""

import collections
import dataclasses
import hashlib
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeVar

from tfkit.corpora.text import Place

_LEAST_GROUPS = 5


class Record(Protocol):
    @property
    def place(self) -> Place: ...

    @property
    def content(self) -> Hashable:
        """Equal for two records that are the same example."""

    @property
    def groups(self) -> tuple[str, ...]:
        """What it shares with records that belong in its split, coarsest first."""


R = TypeVar("R", bound=Record)


class Reason(NamedTuple):
    """Why examples were removed."""

    code: str  # of the finding that reports it
    text: str  # It follows "removed", as in "by max_seconds=2".


@dataclasses.dataclass(frozen=True)
class Split(Generic[R]):
    files: list[Path]
    records: list[R]
    removed: dict[Reason, list[str]] = dataclasses.field(default_factory=dict)
    # Counts of what the files hold that is not an example.
    notes: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    # For each file that could not be read to its end, the error.
    faults: list[str] = dataclasses.field(default_factory=list)

    def without(self, reason: Reason, unwanted: Callable[[R], bool]) -> "Split[R]":
        kept = [record for record in self.records if not unwanted(record)]
        return self.keeping(kept, reason, [str(r) for r in self.records if unwanted(r)])

    def keeping(self, records: list[R], reason: Reason, others: list[str]) -> "Split[R]":
        removed = {**self.removed, reason: others} if others else self.removed
        return dataclasses.replace(self, records=records, removed=removed)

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
        removed = [
            f"{len(names):,} removed {reason.text}" for reason, names in self.removed.items()
        ]
        return removed + [f"{count:,} {what}" for what, count in self.notes.items()]

    def why_empty(self) -> str:
        if self.removed:
            count = sum(map(len, self.removed.values()))
            return f"all {count:,} removed {' and '.join(r.text for r in self.removed)}"
        if not self.files:
            return "train has too few different examples to carve it from"
        found = f"only {', '.join(self.account())}" if self.notes else "no examples"
        return f"{describe_files(self.files)} has {found}"


def describe_files(files: list[Path]) -> str:
    return str(files[0]) + (f" (with {len(files) - 1:,} more files)" if len(files) > 1 else "")
