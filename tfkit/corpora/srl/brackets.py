"""Columns of bracketed spans, one a predicate: `(ARG0*`, `*`, `*)`, `(V*)`."""

import collections
import functools
import re
from collections.abc import Iterable, Iterator, Sequence

from tfkit.corpora.srl.proposition import Proposition, standard_label
from tfkit.corpora.text import Line, blocks
from tfkit.tags import Span

_CELL = re.compile(r"((?:\([^()*]+)*)\*((?:[^()*]*\))*)")


def sentences(lines: Iterable[Line]) -> Iterator[list[Line]]:
    return blocks(line for line in lines if not _is_comment(line))


def rows_of(block: list[Line]) -> list[list[str]]:
    """A sentence's fields, which are equally many on every line."""
    rows = [line.fields() for line in block]
    usual = collections.Counter(map(len, reversed(rows))).most_common(1)[0][0]
    for line, row in zip(block, rows, strict=True):
        if len(row) != usual:
            raise line.error(
                f"this line has {len(row)} columns, and others in its sentence have {usual}. "
                "Give each word the same columns, put a blank line between sentences, and "
                "start a title with #."
            )
    return rows


def propositions(
    block: list[Line],
    notes: collections.Counter[str],
    *,
    document: str,
    words: Sequence[str],
    marks: Sequence[str],
    columns: Sequence[Sequence[str]],
    parts_of_speech: Sequence[str] | None = None,
    phrases: tuple[Span, ...] = (),
) -> Iterator[Proposition]:
    """`marks` is "-" but at the predicates, which own the `columns` in order."""
    predicates = [position for position, mark in enumerate(marks) if mark != "-"]
    if len(predicates) != len(columns):
        raise block[0].error(
            f"this sentence marks {len(predicates)} predicate(s) but has {len(columns)} column(s) "
            "of roles. Give each predicate one column, and mark other words with '-'."
        )
    of_sentence = functools.partial(
        Proposition,
        document=document,
        words=tuple(words),
        parts_of_speech=None if parts_of_speech is None else tuple(parts_of_speech),
        phrases=phrases,
    )
    if not predicates:
        yield of_sentence(block[0].place, predicate=None)
    for predicate, column in zip(predicates, columns, strict=True):
        spans = read_spans(block, column, notes)
        verbs = [range(s.start, s.stop) for s in spans if s.label in ("V", "C-V")]
        if verbs and not any(predicate in verb for verb in verbs):
            raise block[predicate].error(
                f"the predicate {words[predicate]!r} is not in the V span of its column. Put the "
                "columns in the order of their predicates."
            )
        yield of_sentence(block[predicate].place, predicate=predicate, spans=spans)


def _is_comment(line: Line) -> bool:
    """A word can start with # too, but then its line ends in a mark or a bracket."""
    return line.text.startswith("#") and not line.text.endswith(("-", "*", "*)"))


@functools.lru_cache(maxsize=4096)
def _parse_cell(cell: str) -> tuple[list[str], int] | None:
    match = _CELL.fullmatch(cell)
    return match and ([standard_label(x) for x in match[1].split("(")[1:]], match[2].count(")"))


def read_spans(
    block: list[Line], column: Sequence[str], notes: collections.Counter[str]
) -> tuple[Span, ...]:
    found = list(nested_spans(block, column))
    if inner := sum(depth > 0 for _, depth in found):
        notes["span(s) inside another, of which the outer is kept"] += inner
    return tuple(span for span, depth in found if not depth)


def nested_spans(block: list[Line], column: Sequence[str]) -> Iterator[tuple[Span, int]]:
    """Yield each span as it closes, with the number of those that hold it."""
    opened: list[tuple[str, int]] = []
    for position, cell in enumerate(column):
        if cell == "*":
            continue
        if (parsed := _parse_cell(cell)) is None:
            raise block[position].error(f"expected (ARG0*, *, *) or (V*), found {cell!r}.")
        labels, closings = parsed
        opened += [(label, position) for label in labels]
        if closings > len(opened):
            raise block[position].error(
                f"{cell!r} closes a span that is not open. Add its '(LABEL'."
            )
        for _ in range(closings):
            label, start = opened.pop()
            yield Span(label, start, position + 1), len(opened)
    if opened:
        label, start = opened[0]
        raise block[start].error(f"the span ({label} is never closed. End it with '*)'.")
