"""Splitting a table's lines into cells, and telling what separates them."""

import collections
import csv
import itertools
from collections.abc import Iterable, Iterator

from tfkit.corpora.fields import Schema
from tfkit.corpora.headers import QUOTED, SEPARATORS
from tfkit.corpora.reading import Reading
from tfkit.corpora.text import Line
from tfkit.errors import DataError, InputError

_MOST_LINES_IN_A_CELL = 100


def describe(separator: str) -> str:
    return {"\t": "tabs", " ": "spaces"}.get(separator, repr(separator))


def fitting_separators(
    reading: Reading, width: int | None = None, *, counts_blanks: bool = False
) -> dict[str, int]:
    """Return the separators that split nearly all rows alike, each with its number of cells."""
    found = {}
    for separator in reading.options.separator or SEPARATORS:
        lines = itertools.islice(reading.lines(strip=False), len(reading.sample) + 1)
        sizes: collections.Counter[int] = collections.Counter()
        try:
            filled = (cells for _, cells in rows(lines, separator, width) if any(cells))
            sizes.update(len(x if counts_blanks else _trimmed(x)) for x in filled)
        except InputError:
            sizes[0] += 1
        for size, count in sizes.most_common(1):
            if size > 1 and size == (width or size) and count >= 0.9 * sizes.total():
                found[separator] = size
    return found


def separator_of(reading: Reading, usual: str | None, schema: Schema) -> tuple[str, int]:
    """Return the separator and the width of a table with no header."""
    width = len(schema.required) if usual else None
    if usual and (reading.is_first_version or usual == "\t") and not reading.options.separator:
        return usual, len(schema.required)
    found = fitting_separators(reading, width)
    if not (found or usual):  # A last column, such as one for notes, may be blank in many rows.
        found = fitting_separators(reading, counts_blanks=True)
    if len(found) > 1 and "\t" not in found:
        first, second, *_ = found
        raise DataError(
            f"{reading.first.place}: the separator is ambiguous, since both {first!r} and "
            f"{second!r} split every row alike. Set data.separator to one, or add a header."
        )
    if not (found or usual):
        raise reading.first.error("no separator splits the rows alike. Set data.separator.")
    return next(iter(found.items()), (reading.options.separator or usual or "", width or 0))


def rows(
    lines: Iterable[Line], separator: str, width: int | None = None
) -> Iterator[tuple[Line, list[str]]]:
    """Yield each row's first line and its cells. A quoted cell may span lines.

    Between tabs a quotation mark is often bare, so there that needs the table's `width`.
    """
    lines, ahead = iter(lines), collections.deque[Line]()
    while line := ahead.popleft() if ahead else next(lines, None):
        if separator != "\t":
            yield line, _csv_row(itertools.chain([line], lines), separator, line)
            continue
        cells = [cell.strip() for cell in line.text.split("\t")]
        if width and any(cell.startswith('"') and cell.count('"') % 2 for cell in cells):
            ahead.extend(itertools.islice(lines, _MOST_LINES_IN_A_CELL - len(ahead)))
            if joined := _joined(line, ahead, width):
                yield line, joined
                continue
        yield line, [x[1:-1].replace('""', '"') if QUOTED.fullmatch(x) else x for x in cells]


def _joined(line: Line, ahead: collections.deque[Line], width: int) -> list[str] | None:
    """Return the row that a spreadsheet wrote over several lines, unless each is a whole row."""
    texts = [line.text, *(later.text for later in ahead)]
    reader = csv.reader((f"{text}\n" for text in texts), delimiter="\t", strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    are_rows = all(text.count("\t") + 1 == width for text in texts[: reader.line_num] if text)
    if are_rows or not len(_trimmed(cells)) <= width <= len(cells):
        return None
    for _ in range(reader.line_num - 1):
        ahead.popleft()
    return [cell.strip() for cell in cells]


def _csv_row(lines: Iterable[Line], separator: str, first: Line) -> list[str]:
    texts = (f"{part.text.strip()}\n" for part in lines)
    try:
        cells = next(csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise first.error(
            'a quotation mark is out of place. Close each quoted cell, and write "" for a mark '
            "inside one."
        ) from error
    return [cell.strip() for cell in cells]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]
