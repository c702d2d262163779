"""The tagger's errors and tallies: of spans or of each word's tag, and of sentences' labels."""

import operator
from collections.abc import Iterator, Sequence

from tfkit.analysis.bootstrap import Tally
from tfkit.analysis.error_analysis import ErrorAnalysis, Judged, analyse
from tfkit.analysis.matching import Item
from tfkit.tasks.tagging import analysis
from tfkit.tasks.tagging.analysis import Row


def find_errors(rows: Sequence[Row]) -> list[ErrorAnalysis]:
    if _mark_spans(rows):
        outcomes = analysis.span_outcomes(rows, "spans", "label")
        found = analyse("span", analysis.judged(rows, analysis.span_items), outcomes)
    else:
        words = analysis.judged(rows, analysis.word_items)
        found = analyse("tag", words, _word_outcomes(rows), ["wrong_label"])
    if not (labelled := [row for row in rows if _has_labels(row)]):
        return [found]
    confident = (row for row in labelled if row.get("label_confidence") is not None)
    labels = ((x["label_confidence"], x["label"] == x["gold_label"]) for x in confident)
    return [found, analyse("sentence label", map(_label, labelled), labels, ["wrong_label"])]


def tallies(rows: Sequence[Row]) -> dict[str, Tally]:
    if _mark_spans(rows):
        f1 = analysis.f1_tally(analysis.judged(rows, analysis.span_items), "missed or spurious")
    else:
        f1 = analysis.accuracy_tally(analysis.judged(rows, analysis.word_items), "wrong tags")
    labels = analysis.accuracy_tally(list(map(_label, rows)), "wrong labels")
    return {"f1": f1} | ({"label_accuracy": labels} if any(labels.denominators) else {})


def _mark_spans(rows: Sequence[Row]) -> bool:
    return any("spans" in row for row in rows)


def _word_outcomes(rows: Sequence[Row]) -> Iterator[tuple[float, bool]]:
    for row in rows:
        if "confidence" in row:
            right = map(operator.eq, row["tags"], row["gold"])
            yield from zip(row["confidence"], right, strict=True)


def _has_labels(row: Row) -> bool:
    return row.get("gold_label") is not None and row.get("label") is not None


def _label(row: Row) -> Judged:
    """It is given no words, so that errors are counted by their pair of labels."""
    whole = ((0, 1),)
    gold, predicted = (
        {Item(row[key], whole)} if _has_labels(row) else set() for key in ("gold_label", "label")
    )
    return Judged(row["source"], (), gold, predicted)
