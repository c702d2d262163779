"""Tables, as spreadsheets and people save them."""

from collections.abc import Iterator
from typing import Any

from tfkit.corpora.fields import Fields, Schema, name_of
from tfkit.corpora.headers import SEPARATORS, heading
from tfkit.corpora.reading import Reading
from tfkit.corpora.separators import describe, rows, separator_of
from tfkit.corpora.table_header import (
    column_keys,
    header_of,
    how_to_number,
    no_header,
    warn_of_an_unknown_header,
)
from tfkit.corpora.text import Line
from tfkit.display import counted

Row = tuple[Line, dict[str, Any]]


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
        keys, expected = (
            column_keys(reading, schema, header, headings),
            f"the header has {len(headings)}",
        )
    else:
        is_numbered = numbers.keys() >= schema.required.keys()
        if not is_numbered and (
            not headless or reading.options.columns.keys() & {*schema.required}
        ):
            raise no_header(reading, schema)
        separator, width = separator_of(reading, None if is_numbered else headless, schema)
        headings = keys = [name_of(number + 1) for number in range(width)]
        expected = f"the others have {width}"
        if not is_numbered:
            schema = schema._replace(required=dict(zip(schema.required, zip(keys), strict=True)))
            expected = (
                f"there is no header such as '{','.join(schema.required)}', so {width} are due"
            )
        warn_of_an_unknown_header(reading, separator, schema, is_numbered=is_numbered)
    reading.layout += f", split by {describe(separator)}"
    for role, number in numbers.items():
        if not 1 <= abs(number) <= len(keys):
            raise reading.first.error(f"there is no column {number} for the {role}. Count from 1.")
        keys[number - (number > 0)] = name_of(number)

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
            if beyond and reading.unwanted >= set(map(heading, beyond)):
                reading.ignore(beyond)
            elif beyond or len(cells) <= max(needed):
                ignoring = f'If the last are not wanted, --set "data.ignore=[{",".join(beyond)}]".'
                raise line.error(
                    f"the row has {counted(len(cells), 'cell')}, and {expected}. Separate cells "
                    f"with {separator!r}, and put quotation marks around one that holds it."
                    + f" {ignoring if found else how_to_number(schema)}"
                    * bool(beyond or not found)
                )
            yield line, fields(line, dict(zip(keys, cells, strict=False)))
