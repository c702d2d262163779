"""A text with its spans, as an annotation tool wrote them."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from tfkit.corpora.reading import Reading
from tfkit.corpora.tagged import labels
from tfkit.corpora.text import Line

# The words of each sentence. doccano keeps a key that it does not know, and exports it again.
WORDS_KEY = "tfkit_words"
# The names that each part of a span goes by, when it is a JSON object.
_PARTS = (
    ("start", "start_offset", "start_char"),
    ("end", "end_offset", "end_char"),
    ("label", "labels", "type", "entity", "entity_group"),
)
_WHOLE = re.compile(r"(-?\d{1,12})(\.0)?")  # Also as a string, or as pandas writes it.


class Mark(NamedTuple):
    """A span by character offset."""

    line: Line
    start: int
    end: int
    label: str
    quote: str | None = None  # What the file says that it covers.
    is_fragment: bool = False  # Whether it goes on from the mark before.


class Document(NamedTuple):
    line: Line
    text: str
    marks: Sequence[Mark]
    # What its offsets may count, the likeliest first.
    units: Sequence[str] = ("characters",)
    name: str | None = None
    label: str | None = None
    split: str | None = None
    sentences: Sequence[Sequence[str]] | None = None  # Their words, where the file has them.
    is_a_file: bool = False  # Whether the text's lines are those of a file.


def marks_of(reading: Reading, line: Line, span: Any) -> list[Mark]:
    """Read `[start, end, label]` or an object. Several labels give a mark each."""
    parts, quote = span, None
    if isinstance(span, dict):
        # Where there are both, as in tfkit's results, `start` counts words.
        keys = [sorted(names, key=lambda x: not x.endswith("_char")) for names in _PARTS]
        parts = [next((span[x] for x in names if x in span), None) for names in keys]
        quote = span.get("text") if isinstance(span.get("text"), str) else None
    ends = [_WHOLE.fullmatch(str(x)) for x in parts[:2]] if isinstance(parts, list) else []
    if not (ends and all(ends) and parts[2:]):
        raise line.error(
            f"{_shown(span)} is not a span. Write [start, end, label], where start and end are "
            "whole numbers that count characters."
        )
    (start, end), label = (int(x[1]) for x in ends if x), parts[2]
    if not 0 <= start < end:
        raise line.error(f"the span {_shown(span)} does not start before it ends. Correct it.")
    names = label if isinstance(label, list) and label else [label]
    return [Mark(line, start, end, _name(reading, line, x, span), quote) for x in names]


def _name(reading: Reading, line: Line, label: Any, span: Any) -> str:
    if type(label) is int:
        if 0 <= label < len(names := reading.options.labels or ()):
            return names[label]
        raise line.error(
            f"the span {_shown(span)} has an id for its label. Export the labels as text, or list "
            "their names in order of id, from 0, as data.labels."
        )
    if not (isinstance(label, str) and labels.is_a_name(label)):
        raise line.error(f"the span {_shown(span)} has no name for its label. Give it one.")
    return label.strip()


def _shown(span: Any) -> str:
    return json.dumps(span, ensure_ascii=False)[:80]
