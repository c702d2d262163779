"""Tables, as spreadsheets and people save them."""

import collections
import contextlib
import csv
import itertools
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tfkit.corpora.fields import Fields, Schema, name_of
from tfkit.corpora.headers import QUOTED, SEPARATORS, Header, find_header, heading, splitting_at
from tfkit.corpora.reading import Reading
from tfkit.corpora.text import Line
from tfkit.display import counted
from tfkit.errors import DataError, DataWarning, InputError

_MOST_LINES_IN_A_CELL = 100
_ROWS_COMPARED, _LONGEST_SHOWN = 20, 120
Row = tuple[Line, dict[str, Any]]


def header_of(reading: Reading, schema: Schema) -> tuple[Header, str] | None:
    """Return the first line that names all the required columns, and its separator."""
    separators, names = reading.options.separator or SEPARATORS, schema.names(reading)
    required = [[*names[role], *usual] for role, usual in schema.required.items()]
    lines = (line for line in reading.lines(strip=False) if line.text.strip(" " + SEPARATORS))
    try:
        header = find_header(lines, required, list(map(splitting_at, separators)))
    except InputError:  # Whichever reader takes the file reports that line.
        return None
    if header and schema.lists_words:
        header = header if header.line.place == reading.first.place else None
    chosen = reading.options.columns
    if header is None and any(isinstance(chosen.get(role), int) for role in schema.required):
        usual = {name for x in {**schema.required, **schema.optional}.values() for name in x}
        header = find_header([reading.first], [usual], list(map(splitting_at, separators)))
        is_plain = (
            header and len(header.headings) > 1 and all(map(str.isidentifier, header.headings))
        )
        header = header if is_plain else None
    return header and (header, separators[header.splitter])


def read_table(reading: Reading, schema: Schema, *, headless: str | None = None) -> Iterator[Row]:
    """Yield each row that is not empty, with its parts by role.

    With no header, `data.columns` numbers the columns. Failing that, a table that is split by
    `headless` holds just the required ones, in order.
    """
    lines = reading.lines(strip=False)
    numbers = {role: x for role, x in reading.options.columns.items() if isinstance(x, int)}
    if found := header_of(reading, schema):
        (header, headings, _), separator = found
        lines = (line for line in lines if line.place.line > header.place.line)
        above = (x for x in reading.sample if x.place.line < header.place.line)
        reading.notes.update("line(s) above the header" for x in above if x.text.strip(SEPARATORS))
        keys, expected = _keys(reading, schema, header, headings), f"the header has {len(headings)}"
    else:
        is_numbered = numbers.keys() >= schema.required.keys()
        if not is_numbered and (
            not headless or reading.options.columns.keys() & {*schema.required}
        ):
            raise _no_header(reading, schema)
        separator, width = separator_of(reading, None if is_numbered else headless, schema)
        headings = keys = [name_of(number + 1) for number in range(width)]
        expected = f"the others have {width}"
        if not is_numbered:
            schema = schema._replace(required=dict(zip(schema.required, zip(keys), strict=True)))
            expected = (
                f"there is no header such as '{','.join(schema.required)}', so {width} are due"
            )
        _warn_of_an_unknown_header(reading, separator, schema, is_numbered=is_numbered)
    reading.layout += f", split by {describe(separator)}"
    for role, number in numbers.items():
        if not 1 <= abs(number) <= len(keys):
            raise reading.first.error(f"there is no column {number} for the {role}. Count from 1.")
        keys[number - (number > 0)] = name_of(number)

    ignored = set(map(heading, reading.options.ignore))
    fields, names = Fields(reading, schema), schema.names(reading)
    may_repeat = len(headings) > 1 or not schema.lists_words
    needed = [next(keys.index(x) for x in names[role] if x in keys) for role in schema.required]
    for line, cells in rows(lines, separator, None if reading.is_first_version else len(keys)):
        if not any(cells) or (
            may_repeat and list(map(heading, cells[: len(headings)])) == headings
        ):
            continue
        with reading.row():
            beyond = [name_of(i) for i, cell in enumerate(cells, 1) if cell and i > len(keys)]
            if beyond and ignored >= set(map(heading, beyond)):
                reading.ignore(beyond)
            elif beyond or len(cells) <= max(needed):
                ignoring = f'If the last are not wanted, --set "data.ignore=[{",".join(beyond)}]".'
                raise line.error(
                    f"the row has {counted(len(cells), 'cell')}, and {expected}. Separate cells "
                    f"with {separator!r}, and put quotation marks around one that holds it."
                    + f" {ignoring if found else _number_them(schema)}"
                    * bool(beyond or not found)
                )
            yield line, fields(line, dict(zip(keys, cells, strict=False)))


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


def _keys(reading: Reading, schema: Schema, header: Line, headings: Sequence[str]) -> list[str]:
    """Return a distinct name for each column."""
    for role, names in schema.names(reading).items():
        found = next((name for name in names if name in headings), None)
        if found and headings.count(found) > 1:
            raise header.error(f"two columns are headed '{found}'. Rename one.")
        is_wanted = role in schema.required or role in reading.options.columns
        if is_wanted and not found and not isinstance(reading.options.columns.get(role), int):
            raise header.error(
                f"no column is headed as the {role} should be ({', '.join(names)}). Rename one of "
                f"{', '.join(headings)}, or name it in data.columns."
            )
    return [x if x and headings.count(x) == 1 else name_of(i) for i, x in enumerate(headings, 1)]


def _number_them(schema: Schema) -> str:
    example = ", ".join(f"{role}: {number}" for number, role in enumerate(schema.required, 1))
    return f'To choose columns by number or heading, use --set "data.columns={{{example}}}".'


def _no_header(reading: Reading, schema: Schema) -> InputError:
    names = schema.names(reading)
    wanted = "; ".join(f"the {role}: {', '.join(names[role])}" for role in schema.required)
    return reading.first.error(
        f"there is no header that names a column for each of these ({wanted}). The first line is "
        f"{reading.first.text[:_LONGEST_SHOWN]!r}. Add one above it, or use its headings. "
        f"{_number_them(schema)}"
    )


def _warn_of_an_unknown_header(
    reading: Reading, separator: str, schema: Schema, *, is_numbered: bool
) -> None:
    """A header has names alone, or no digit where the rows below it all have one."""
    filled = (row for row in rows(reading.lines(strip=False), separator) if any(row[1]))
    if not (opening := list(itertools.islice(filled, 1))):
        return
    with contextlib.suppress(InputError):  # The reader reports that row.
        opening.extend(itertools.islice(filled, _ROWS_COMPARED))
    first, *others = (cells for _, cells in opening)
    has_names = all(cell.isidentifier() and len(cell) > 2 for cell in first if cell)
    digits = (
        [any(map(str.isdigit, x)) for x in column] for column in zip(first, *others, strict=False)
    )
    heads_numbers = len(others) > 2 and any(all(below) and not top for top, *below in digits)
    if heads_numbers or (has_names and not is_numbered):
        remedy = f"change it to '{separator.join(schema.required)}'. If not, add that above it"
        message = (
            f"{opening[0][0].place}: '{separator.join(first)}' is read as an example. If it is a "
            f"header, {'choose the columns by their headings' if is_numbered else remedy}."
        )
        warnings.warn(message, DataWarning, stacklevel=2)
