"""Tables with a header, as spreadsheets and people save them."""

import csv
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tfkit.corpora.text import Line, read_lines
from tfkit.errors import DataError

_SEPARATORS = "\t,;|"
_MOST_TITLE_LINES = 20
# For each column that a reader wants, the headings that mean it, best first.
Columns = Mapping[str, Sequence[str]]


def read_table(
    path: Path, required: Columns, optional: Columns
) -> Iterator[tuple[Line, dict[str, str]]]:
    """The rows that are not empty. The header is the first line that names all of `required`."""
    lines = (line for line in read_lines(path, strip=False) if line.text.strip(" " + _SEPARATORS))
    header, separator, headings = _find_header(path, lines, required)
    positions = {}
    for name, synonyms in {**required, **optional}.items():
        if heading := next((h for h in synonyms if h in headings), None):
            if headings.count(heading) > 1:
                raise header.error(f"two columns are headed '{heading}'. Rename one.")
            positions[name] = headings.index(heading)

    for line in lines:
        try:
            cells = _cells(line, separator)
        except csv.Error as error:
            raise line.error(
                'a quotation mark is out of place. Keep each row on one line, and write "" for a '
                "mark inside a quoted cell."
            ) from error
        if not any(cells) or list(map(_heading, cells)) == headings:
            continue
        if any(cells[len(headings) :]) or len(cells) <= max(positions[name] for name in required):
            raise line.error(
                f"the row has {len(cells)} cell(s), and the header has {len(headings)}. Separate "
                f"cells with {separator!r}, and put quotation marks around one that holds it."
            )
        yield line, {name: cells[i] for name, i in positions.items() if i < len(cells)}


def _find_header(
    path: Path, lines: Iterator[Line], required: Columns
) -> tuple[Line, str, list[str]]:
    for line in itertools.islice(lines, _MOST_TITLE_LINES):
        for separator in _SEPARATORS:
            headings = list(map(_heading, line.text.split(separator)))
            if all(set(synonyms) & set(headings) for synonyms in required.values()):
                while not headings[-1]:  # Or they would hide a row's stray separator.
                    headings.pop()
                return line, separator, headings
    wanted = "; ".join(f"the {name}: {', '.join(names)}" for name, names in required.items())
    raise DataError(
        f"{path}:1: there is no header. Add a first line, split by commas or tabs, that names a "
        f"column for each of these ({wanted})."
    )


def _heading(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().strip('"').strip().lower())


def _cells(line: Line, separator: str) -> list[str]:
    if separator != "\t":
        rows = csv.reader(
            [line.text.strip()], delimiter=separator, skipinitialspace=True, strict=True
        )
        return [cell.strip() for cell in next(rows)]
    # Common Voice has bare quotation marks, so only a cell that is wholly quoted loses them.
    cells = (cell.strip() for cell in line.text.split("\t"))
    return [c[1:-1].replace('""', '"') if re.fullmatch('"([^"]|"")*"', c) else c for c in cells]
