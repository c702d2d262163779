"""A tagging model's errors, by kind and by label."""

import collections
import dataclasses
from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

from tfkit.analysis.matching import KINDS, Item, Match, match
from tfkit.analysis.reliability import Bin, reliability

_MOST_SHOWN = 5  # Errors of each kind.


class Judged(NamedTuple):
    """An example with what its scorer counts on each side."""

    source: str
    words: Sequence[str]
    gold: Set[Item]
    predicted: Set[Item]


class Error(NamedTuple):
    gold: str  # The label and words, or nothing.
    predicted: str
    times: int
    source: str  # Of the first.


@dataclasses.dataclass(frozen=True)
class ErrorAnalysis:
    unit: str  # What is counted, such as "span".
    counts: dict[str, int]  # Of "correct", and of each kind of error that is possible.
    # By kind, gold label and predicted label. What one side lacks has the label None.
    matches: collections.Counter[tuple[str, str | None, str | None]]
    commonest: dict[str, list[Error]]  # By kind.
    reliability: list[Bin]  # Empty where the predictions have no confidences.


def analyse(
    unit: str,
    examples: Iterable[Judged],
    outcomes: Iterable[tuple[float, bool]] = (),
    kinds: Sequence[str] = KINDS,
) -> ErrorAnalysis:
    """`outcomes` are confidences with whether each was right, and `kinds` the possible errors."""
    counts = dict.fromkeys(["correct", *kinds], 0)
    matches: collections.Counter[tuple[str, str | None, str | None]] = collections.Counter()
    sources: dict[str, dict[tuple[str, str], list[str]]] = {kind: {} for kind in kinds}
    for example in examples:
        for found in match(example.gold, example.predicted):
            gold, predicted = (x.label if x else None for x in (found.gold, found.predicted))
            counts[found.kind] += 1
            matches[found.kind, gold, predicted] += 1
            if found.kind != "correct":
                texts = _texts(found, example.words)
                sources[found.kind].setdefault(texts, []).append(example.source)
    commonest = {
        kind: [
            Error(*texts, len(places), places[0])
            for texts, places in sorted(errors.items(), key=lambda x: -len(x[1]))[:_MOST_SHOWN]
        ]
        for kind, errors in sources.items()
    }
    return ErrorAnalysis(unit, counts, matches, commonest, reliability(outcomes))


def _texts(found: Match, words: Sequence[str]) -> tuple[str, str]:
    def text(item: Item | None) -> str:
        if item is None:
            return ""
        if not words:
            return item.label
        return f"{item.label}: " + " … ".join(" ".join(words[a:b]) for a, b in item.pieces)

    return text(found.gold), text(found.predicted)
