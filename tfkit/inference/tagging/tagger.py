"""The tagger's predictor."""

import collections
from collections.abc import Iterable, Sequence
from pathlib import Path

from tfkit.corpora import tagged
from tfkit.corpora.reading import Options, Reading
from tfkit.corpora.tagged.schemes import are_span_tags
from tfkit.corpora.tagged.untagged import read_untagged
from tfkit.errors import InputError
from tfkit.inference.predictor import Given
from tfkit.inference.results import CONFIDENCE_DIGITS
from tfkit.inference.tagging.results import TaggerResult
from tfkit.inference.tagging.rows import Row, RowPredictor, spans_in
from tfkit.inference.tagging.sentences import Document


class TaggerPredictor(RowPredictor[Document]):
    """Its card has `spans`, whether the tags mark any, and the settings for `reading` files."""

    def names_file(self, argument: str) -> bool:
        is_like_one = " " not in argument and "." in argument
        is_a_corpus = is_like_one and tagged.is_corpus_file(Path(argument), version=1)
        return is_a_corpus or super().names_file(argument)

    def read(self, path: Path) -> Iterable[Given | InputError]:
        reading = Reading(path, Options.of(self.card.get("reading", {})), strict=True)
        # A pipe can be read only once, so its layout is not looked into.
        if not path.is_file() or (found := read_untagged(reading)) is None:
            return self.read_lines(path)
        return (Given(at.place, x if isinstance(x, str) else {"words": x}) for at, x in found)

    def prepare(self, given: Given) -> Document:
        return self.document(given)

    def answer(self, items: Sequence[Document]) -> list[TaggerResult]:
        rows = iter(self.run([x.for_model(passage) for x in items for passage in x.passages]))
        return [self._result(item, [next(rows) for _ in item.passages]) for item in items]

    def _result(self, document: Document, rows: list[Row]) -> TaggerResult:
        tags, confidences = (
            tuple(x for row in rows for x in row[k]) for k in ("tags", "confidence")
        )
        marks_spans = self.card["spans"] if "spans" in self.card else are_span_tags(tags)
        passages = zip(rows, document.passages, strict=True) if marks_spans else ()
        spans = tuple(x for row, (first, _) in passages for x in spans_in(document, row, first))
        read = tuple((*x, row.get("label")) for x, row in zip(document.passages, rows, strict=True))
        return TaggerResult(
            *(document.text, document.words, tags, spans, document.offsets, confidences),
            *(marks_spans, *voted_label(rows), document.sentences_around(spans), read),
            source=document.source,
        )


def voted_label(rows: Sequence[Row]) -> tuple[str | None, float | None]:
    """Each passage votes for its label, with its words times its confidence."""
    if not rows or "label" not in rows[0]:
        return None, None
    if len(rows) == 1:
        return rows[0]["label"], rows[0]["label_confidence"]
    votes: dict[str, float] = collections.defaultdict(float)
    for row in rows:
        votes[row["label"]] += len(row["tags"]) * row["label_confidence"]
    best, words = max(votes, key=votes.__getitem__), sum(len(row["tags"]) for row in rows)
    return best, round(votes[best] / words, CONFIDENCE_DIGITS)
