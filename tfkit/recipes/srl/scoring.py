"""Exact-span scores by the rules of the CoNLL-2005 shared task (Carreras and Màrquez 2005).

A `C-X` span continues the latest `X` before it, and the pieces are one argument, right only if all
are. With no `X` before it, it is an `X` itself. `V` is not scored. `R-X` is a role of its own.
"""

import collections
from collections.abc import Iterable, Sequence
from typing import Any

from tfkit.runs.recipe import Mistake
from tfkit.tags import Span, bio_to_spans

Argument = tuple[str, tuple[tuple[int, int], ...]]


def arguments(spans: Iterable[Span]) -> set[Argument]:
    found: list[tuple[str, list[tuple[int, int]]]] = []
    latest: dict[str, list[tuple[int, int]]] = {}
    for label, start, stop in sorted(spans, key=lambda span: span.start):
        role = label.removeprefix("C-")
        if role == label or role not in latest:
            latest[role] = []
            found.append((role, latest[role]))
        latest[role].append((start, stop))
    return {(role, tuple(pieces)) for role, pieces in found if role != "V"}


def score(
    gold: Iterable[Sequence[Span]], predicted: Iterable[Sequence[Span]]
) -> tuple[dict[str, float], dict[str, dict[str, float]]]:
    """Precision, recall and F1 in percent overall, and with their counts for each role."""
    counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for expected, got in zip(map(arguments, gold), map(arguments, predicted), strict=True):
        for kind, found in [("gold", expected), ("predicted", got), ("correct", expected & got)]:
            for role, _ in found:
                counts[role][kind] += 1
    by_role = {
        role: {**{kind: count[kind] for kind in ("gold", "predicted", "correct")}, **_rates(count)}
        for role, count in sorted(counts.items(), key=lambda item: (-item[1]["gold"], item[0]))
    }
    return _rates(sum(counts.values(), collections.Counter())), by_role


def mistake(prediction: dict[str, Any]) -> Mistake:
    words = prediction["words"]
    sides = {"gold": prediction["gold"], "predicted": prediction["tags"]}
    spans = {side: bio_to_spans(tags) for side, tags in sides.items()}
    marked = (f"[{w}]" if i == prediction["predicate"] else w for i, w in enumerate(words))
    rows = {
        side: "; ".join(f"{label}: {' '.join(words[start:stop])}" for label, start, stop in found)
        for side, found in spans.items()
    }
    wrong = len(arguments(spans["gold"]) ^ arguments(spans["predicted"]))
    rows = {"sentence": " ".join(marked), **rows}
    return Mistake(wrong, "missed or spurious", prediction["source"], rows)


def _rates(count: collections.Counter[str]) -> dict[str, float]:
    def percent(total: float) -> float:
        return 100 * count["correct"] / total if total else 0.0

    return {
        "precision": percent(count["predicted"]),
        "recall": percent(count["gold"]),
        "f1": percent((count["predicted"] + count["gold"]) / 2),
    }
