"""The predictor of semantic roles."""

import bisect
import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfkit.corpora import srl
from tfkit.errors import InputError
from tfkit.inference.predictor import Given
from tfkit.inference.tagging import sentences
from tfkit.inference.tagging.results import Frame, SrlResult
from tfkit.inference.tagging.rows import Row, RowPredictor, spans_in
from tfkit.inference.tagging.sentences import Document
from tfkit.segmentation.sentences import Offsets

_MARK = re.compile(r"\[\s*([^\[\]\s][^\[\]]*)\]")


class Marked(NamedTuple):
    document: Document
    predicates: list[int] | None  # None if the model is to find them.

    @property
    def size(self) -> int:
        return self.document.size * max(len(self.predicates or ()), 1)


class _Bracketed(NamedTuple):
    text: str


class _Predicate(NamedTuple):
    position: int
    passage: Offsets
    confidence: float | None = None


class SrlPredictor(RowPredictor[Marked]):
    """If its card has `finds_predicates`, the back end finds them when it is given only words."""

    other_keys = ("predicates", "predicate")

    @property
    def _finds_predicates(self) -> bool:
        return bool(self.card.get("finds_predicates"))

    def names_file(self, argument: str) -> bool:
        is_one_word = not (" " in argument or _MARK.search(argument))
        is_no_sentence = not self._finds_predicates or srl.is_corpus_file(Path(argument))
        return (is_one_word and is_no_sentence) or super().names_file(argument)

    def read(self, path: Path) -> Iterable[Given | InputError]:
        if not path.is_file() or (found := srl.read_untagged(path)) is None:
            return self.read_lines(path)
        return (Given(x.place, {"words": x.words, "predicate": x.predicate}) for x in found)

    def typed(self, given: Given) -> Given:
        """Brackets mark predicates in a line or an argument. In a program's string they do not."""
        if _MARK.search(given.value):
            return given._replace(value=_Bracketed(given.value))
        if not self._finds_predicates:
            raise given.error(
                'no predicate is marked. Put it in square brackets: "She [left] early."'
            )
        return given

    def prepare(self, given: Given) -> Marked:
        if isinstance(given.value, _Bracketed):
            return self._bracketed(given, given.value.text)
        document, fields = (
            self.document(given),
            given.value if isinstance(given.value, Mapping) else {},
        )
        if (predicates := fields.get("predicates", fields.get("predicate"))) is None:
            if self._finds_predicates:
                return Marked(document, None)
            raise given.error(
                "this model has not learnt to find predicates. Give predicates=[...] as positions "
                "among the words, or train a new run."
            )
        positions = list(predicates) if isinstance(predicates, Iterable) else [predicates]
        for position in positions:
            is_number = isinstance(position, numbers.Integral) and not isinstance(position, bool)
            if not (is_number and 0 <= position < len(document.words)):
                raise given.error(
                    f"the predicate is {position!r}. Give predicates=[...] as positions among the "
                    f"{len(document.words)} words, counted from 0."
                )
        if len(set(positions)) < len(positions):
            raise given.error("a predicate is given twice. Give each position once.")
        return Marked(document, list(map(int, positions)))

    def answer(self, items: Sequence[Marked]) -> list[SrlResult]:
        documents, predicates = [item.document for item in items], self._predicates(items)
        pairs = [(x, y) for x, some in zip(documents, predicates, strict=True) for y in some]
        positions = np.array([x.position - x.passage[0] for _, x in pairs], np.int32)
        rows = iter(self.run([x.for_model(y.passage) for x, y in pairs], predicate=positions))
        results = []
        for document, some in zip(documents, predicates, strict=True):
            frames = tuple(_frame(document, predicate, next(rows)) for predicate in some)
            around = document.sentences_around(span for x in frames for span in x.spans)
            fields = document.text, document.words, frames, document.offsets, around
            results.append(SrlResult(*fields, source=document.source))
        return results

    def _predicates(self, items: Sequence[Marked]) -> list[list[_Predicate]]:
        unmarked = (item.document for item in items if item.predicates is None)
        rows = iter(self.run([x.for_model(passage) for x in unmarked for passage in x.passages]))
        found: list[list[_Predicate]] = []
        for document, given in items:
            starts = [start for start, _ in document.passages]
            found.append(
                [
                    _Predicate(i, document.passages[bisect.bisect(starts, i) - 1])
                    for i in given or ()
                ]
            )
            for passage in document.passages if given is None else ():
                row = next(rows)
                found[-1] += (
                    _Predicate(passage[0] + i, passage, row["predicate_confidence"][i])
                    for i, is_one in enumerate(row["is_predicate"])
                    if is_one
                )
        return found

    def _bracketed(self, given: Given, text: str) -> Marked:
        """Read `She [left] early.` If brackets hold several words, the first is the predicate."""
        blanked = _MARK.sub(lambda mark: f" {mark[0][1:-1]} ", text)
        document = sentences.from_text(given, blanked, self.splitter)._replace(text=text)
        position_at = {start: position for position, (start, _) in enumerate(document.offsets)}
        return Marked(document, [position_at[mark.start(1)] for mark in _MARK.finditer(text)])


def _frame(document: Document, predicate: _Predicate, row: Row) -> Frame:
    position, passage, confidence = predicate
    if confidence is None and row["confidence"][0] is not None:
        confidence = 1.0  # It was given.
    spans, itself = spans_in(document, row, passage[0]), ("V", position, position + 1)
    roles = tuple(span for span in spans if (span.label, span.start, span.stop) != itself)
    tagged = tuple(spans), tuple(row["tags"]), tuple(row["confidence"])
    return Frame(document.span(*itself, confidence), roles, *tagged, passage)
