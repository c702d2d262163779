"""A split's records, with an account of everything in its files that is not among them."""

import collections
import dataclasses
import functools
import hashlib
import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from tfkit.corpora.reading import VERSION
from tfkit.corpora.records import Records
from tfkit.corpora.text import FROM_PYTHON, Place
from tfkit.display import counted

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

    @property
    def group_names(self) -> tuple[str, ...]: ...

    @property
    def split(self) -> str | None:
        """The split that it names for itself, where one file holds several."""

    def shown(self) -> str:
        """The example as it was understood, for a person to check."""


R = TypeVar("R", bound=Record)


class Reason(NamedTuple):
    """Why examples were removed."""

    code: str  # of the finding that reports it
    text: str  # It follows "removed", as in "by max_seconds=2".


class HeldOut(NamedTuple):
    """The groups of train that became dev."""

    kind: str
    groups: list[str]


@dataclasses.dataclass
class FileAccount:
    """How some files, all of one layout, were understood."""

    files: list[str]
    layout: str
    used: dict[str, str]  # The column or key that each part came from.
    ignored: list[str]
    first_example: str | None

    def __str__(self) -> str:
        used = ", ".join(f"{part} from {source}" for part, source in self.used.items())
        ignored = f"ignoring {', '.join(self.ignored)}" if self.ignored else ""
        return "; ".join(filter(None, [self.layout, used, ignored]))


@dataclasses.dataclass(frozen=True)
class Split(Generic[R]):
    files: list[Path]
    records: Sequence[R]
    removed: dict[Reason, list[str]] = dataclasses.field(default_factory=dict)
    # Counts of what the files hold that is not an example.
    notes: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    # For each file that could not be read to its end, the error.
    faults: list[str] = dataclasses.field(default_factory=list)
    # A digest of what the records depend on besides `files`: a user's reader, or other files.
    digest: bytes = b""
    readings: list[FileAccount] = dataclasses.field(default_factory=list)
    held_out: HeldOut | None = None
    replayed: int = 0  # How many of the records, at their end, are from an earlier run.
    # By kind, the places where examples differ from their files, as when a span was widened.
    amended: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    # The names for what its files hold and its records do not.
    ignored: set[str] = dataclasses.field(default_factory=set)

    def without(self, reason: Reason, unwanted: Callable[[R], bool]) -> "Split[R]":
        """`unwanted` is asked once of each record, in order."""
        marks = np.fromiter(map(unwanted, self.records), bool)
        if not marks.any():
            return self
        others = list(map(str, itertools.compress(self.records, marks)))
        return self.keeping(self._only(~marks), reason, others)

    def keeping(self, records: Sequence[R], reason: Reason, others: list[str]) -> "Split[R]":
        removed = {**self.removed, reason: others} if others else self.removed
        return dataclasses.replace(self, records=records, removed=removed)

    def hold_out(self, fraction: float, version: int = VERSION) -> tuple["Split[R]", "Split[R]"]:
        """The rest, and about `fraction` of the records in whole groups. No seed affects it.

        The groups are the coarsest that give from half to twice that share.
        """
        if not self.records:
            return self, Split([], [])
        wanted, names = fraction * len(self.records), self.records[0].group_names
        most = max(len(self.records) / 2, 1)
        most = most if version == 1 else min(most, max(2 * wanted, 1))
        for level, name in enumerate(names):
            # Without the folder that all share, so that the split stays when the corpus moves.
            shared = functools.reduce(_shared_folder, (r.groups[level] for r in self.records))
            skip = 0 if version == 1 else shared.rfind("/") + 1
            keys = np.fromiter((_rank(r.groups[level][skip:]) for r in self.records), np.uint64)
            is_finest = name == names[-1]
            marks = np.isin(keys, _held(keys, wanted, most, at_least_one=is_finest and version > 1))
            is_enough = version == 1 or marks.sum() >= wanted / 2
            if len(np.unique(keys)) >= _LEAST_GROUPS and is_enough:
                break
        dev = self._only(marks)
        named: dict[str, str] = {}
        for record in dev:  # A group whose key is its text or a hash is named by its place.
            key = record.groups[level][skip:]
            named.setdefault(key, str(record) if is_finest or name == "dialogue" else key)
        rest = dataclasses.replace(self, records=self._only(~marks))
        return rest, Split([], dev, held_out=HeldOut(name, list(named.values())))

    def account(self) -> list[str]:
        removed = [f"{len(x):,} removed {reason.text}" for reason, x in self.removed.items()]
        return removed + [_with_count(what, count) for what, count in self.notes.items()]

    def amendments(self) -> dict[str, list[str]]:
        """Return the places of each kind, under a phrase such as "2 spans widened"."""
        return {_with_count(what, len(x)): x for what, x in self.amended.items()}

    def why_empty(self) -> str:
        if self.removed:
            count = sum(map(len, self.removed.values()))
            return f"all {count:,} removed {' and '.join(r.text for r in self.removed)}"
        if not self.files:
            return "train has too few different examples to hold some out"
        found = f"only {', '.join(self.account())}" if self.notes else "no examples"
        return f"{describe_files(self.files)} has {found}"

    def _only(self, marks: np.ndarray) -> Records[R]:
        return Records(itertools.compress(self.records, marks))


def _with_count(what: str, count: int) -> str:
    return f"{count:,} {what.replace('(s)', '' if count == 1 else 's')}"


def sample(records: Sequence[R], count: int) -> Iterable[R]:
    """Return about `count` of the records, in their finest groups. No seed affects it."""
    if count >= len(records) or not count:
        return records if count else ()
    keys = np.fromiter((_rank(record.groups[-1]) for record in records), np.uint64)
    return itertools.compress(records, keys <= np.partition(keys, count - 1)[count - 1])


def _shared_folder(one: str, other: str) -> str:
    while not other.startswith(one):
        one = one[: one.rfind("/", 0, -1) + 1]
    return one


def _held(keys: np.ndarray, wanted: float, most: float, *, at_least_one: bool) -> list[int]:
    groups, sizes = np.unique(keys, return_counts=True)
    held, size = [], 0
    for group, more in zip(groups[:-1], sizes, strict=False):
        if size < wanted and size + more <= most:
            held.append(group)
            size += more
    if at_least_one and not held and len(groups) > 1:
        return [groups[sizes.argmin()]]
    return held


def _rank(group: str) -> int:
    return int.from_bytes(hashlib.sha256(group.encode()).digest()[:8])


def describe_files(files: list[Path]) -> str:
    if files[0].name.endswith(FROM_PYTHON):
        return "the list of records"
    return str(files[0]) + (
        f" (with {counted(len(files) - 1, 'more file')})" if len(files) > 1 else ""
    )
