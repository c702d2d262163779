"""A table's header beside what a reader wants: whether there is one, and what it names."""

import contextlib
import itertools
import warnings
from collections.abc import Sequence

from tfkit.corpora.fields import Schema, name_of
from tfkit.corpora.headers import SEPARATORS, Header, find_header, splitting_at
from tfkit.corpora.reading import Reading
from tfkit.corpora.separators import rows
from tfkit.corpora.text import Line
from tfkit.errors import DataWarning, InputError

_ROWS_COMPARED, _LONGEST_SHOWN = 20, 120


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


def column_keys(
    reading: Reading, schema: Schema, header: Line, headings: Sequence[str]
) -> list[str]:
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


def how_to_number(schema: Schema) -> str:
    example = ", ".join(f"{role}: {number}" for number, role in enumerate(schema.required, 1))
    return f'To choose columns by number or heading, use --set "data.columns={{{example}}}".'


def no_header(reading: Reading, schema: Schema) -> InputError:
    names = schema.names(reading)
    wanted = "; ".join(f"the {role}: {', '.join(names[role])}" for role in schema.required)
    return reading.first.error(
        f"there is no header that names a column for each of these ({wanted}). The first line is "
        f"{reading.first.text[:_LONGEST_SHOWN]!r}. Add one above it, or use its headings. "
        f"{how_to_number(schema)}"
    )


def warn_of_an_unknown_header(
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
