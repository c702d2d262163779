"""Rows of words through a back end in batches, and what it gives for each row."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tfkit.inference.backend import Arrays, Backend, Card, batches_by_length
from tfkit.inference.predictor import Given, ItemT, Predictor
from tfkit.inference.results import CONFIDENCE_DIGITS
from tfkit.inference.tagging import sentences
from tfkit.inference.tagging.calibration import Curves, calibrated
from tfkit.inference.tagging.results import Span
from tfkit.inference.tagging.sentences import Document, splitter_of
from tfkit.tags import tags_to_spans

# Each output as a Python value, or as a list with one for each word.
Row = dict[str, Any]

_BATCH_WORDS = 2000
# A training record is an input too, so its other keys are let through.
_KEYS = ("text", "words", "tokens", "tags", "spans", "label", "document")


class RowPredictor(Predictor[ItemT]):
    """Its card may have `conventions` and `splitting` for raw text, and a `calibration`."""

    window_size = 16 * _BATCH_WORDS
    other_keys: tuple[str, ...] = ()

    def __init__(self, backend: Backend, card: Card) -> None:
        super().__init__(backend, card)
        self.splitter = splitter_of(card)

    def document(self, given: Given) -> Document:
        fields = given.fields(*_KEYS, *self.other_keys)
        return sentences.from_words(given, fields, self.splitter) or sentences.from_text(
            given, given.text(fields["text"], "text, or words=[...]"), self.splitter
        )

    def run(self, rows: Sequence[Sequence[str]], **others: np.ndarray) -> list[Row]:
        found: list[Row] = [{}] * len(rows)
        for batch in batches_by_length(list(map(len, rows)), _BATCH_WORDS):
            lengths = [len(rows[position]) for position in batch]
            words = np.full((len(batch), lengths[-1]), "", object)
            for padded, position in zip(words, batch, strict=True):
                padded[: len(rows[position])] = rows[position]
            outputs = self.backend({"words": words, **{k: x[batch] for k, x in others.items()}})
            each = rows_of(as_shown(outputs, self.card.get("calibration", {})), lengths)
            for position, row in zip(batch, each, strict=True):
                found[position] = row
        return found


def as_shown(outputs: Arrays, curves: Curves) -> Arrays:
    """Return the outputs with their confidences calibrated and rounded."""
    return {
        name: x.astype(float).round(CONFIDENCE_DIGITS) if x.dtype.kind == "f" else x
        for name, x in calibrated(outputs, curves).items()
    }


def rows_of(outputs: Arrays, lengths: Sequence[int]) -> Iterator[Row]:
    """Yield each row of a batch without its padding."""
    columns = {name: array.tolist() for name, array in outputs.items()}
    for i, length in enumerate(lengths):
        row = {k: x[i][:length] if isinstance(x[i], list) else x[i] for k, x in columns.items()}
        yield {"confidence": [None] * length} | row  # The oldest exports give none.


def spans_in(document: Document, row: Row, first: int) -> list[Span]:
    """Return the spans of a row that begins at the document's word `first`."""
    return [
        document.span(label, first + start, first + stop, row["confidence"][start])
        for label, start, stop in tags_to_spans(row["tags"])
    ]
