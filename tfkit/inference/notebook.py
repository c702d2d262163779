"""Results as HTML for a notebook. Users' text stays text."""

import bisect
import html
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

from tfkit.display import printable

Spans = Sequence[tuple[str, int, int]]  # Each label, with its range of words.
_MARK = "padding: 2px 4px; border-radius: 4px"
_CELL = "padding: 2px 6px; text-align: center; border-radius: 4px"


def escaped(value: Any) -> str:
    """A notebook would take text between dollar signs for a formula, unless a tag parts them."""
    return html.escape(printable(str(value))).replace("$", "<span>$</span>")


def marked(text: str, marks: Iterable[tuple[int, int, str]]) -> str:
    parts, done = [], 0
    for start, end, label in sorted(marks, key=lambda mark: (mark[0], -mark[1])):
        if start >= done:  # A predicate may lie inside a role.
            mark = f'<mark style="{_MARK}; {_colour(label)}">{escaped(text[start:end])} '
            mark += f"<b><small>{escaped(label)}</small></b>"
            parts += [escaped(text[done:start]), mark, "</mark>"]
            done = end
    return f'<p style="white-space: pre-wrap">{"".join(parts)}{escaped(text[done:])}</p>'


def table(headings: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    def row(cells: Iterable[Any], tag: str = "td") -> str:
        return f"<tr>{''.join(f'<{tag}>{escaped(cell)}</{tag}>' for cell in cells)}</tr>"

    return f"<table>{row(headings, 'th')}{''.join(map(row, rows))}</table>"


def frames(
    words: Sequence[str], sentences: Sequence[tuple[int, int]], each: Iterable[Spans]
) -> str:
    """Draw each sentence as a row of words, with a row of bars below it for each frame.

    A frame's first span is its predicate.
    """
    starts = [start for start, _ in sentences]
    rows = [[_bar(escaped(word), 1) for word in words[slice(*x)]] for x in sentences]
    tables = [["".join(row)] for row in rows]
    for spans in each:
        at = bisect.bisect(starts, spans[0][1]) - 1
        cells, (done, end) = "", sentences[at]
        for label, start, stop in sorted(spans, key=lambda span: (span[1], -span[2])):
            if done <= start < end:  # A predicate may lie inside a role.
                bar = _bar(escaped(label), stop - start, f"{_colour(label)}; font-size: smaller")
                cells += _bar("", start - done) + bar
                done = stop
        tables[at].append(cells + _bar("", end - done))
    style = "border-collapse: separate; border-spacing: 2px; table-layout: auto"
    drawn = (f'<table style="{style}"><tr>{"</tr><tr>".join(x)}</tr></table>' for x in tables)
    return f'<div style="overflow-x: auto">{"".join(drawn)}</div>'


def _bar(content: str, words: int, style: str = "") -> str:
    return f'<td colspan="{words}" style="{_CELL}; {style}">{content}</td>' * (words > 0)


def _colour(label: str) -> str:
    if label == "V":
        return "background: #333; color: #fff"
    hue = zlib.crc32(label.encode()) % 360
    return f"background: hsl({hue} 70% 85%); color: #000"
