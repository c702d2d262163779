"""Taking a record's parts from named values, whether a table's row or a JSON object holds them."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tfkit.corpora.discovery import split_named
from tfkit.corpora.headers import heading
from tfkit.corpora.reading import Column, Reading
from tfkit.corpora.text import Line
from tfkit.errors import DataError

# For each part that a reader wants, the names that mean it, best first.
Names = Mapping[str, Sequence[str]]
SPLIT = {"split": ("split", "data_split", "subset", "partition")}


class Schema(NamedTuple):
    required: Names
    optional: Names = {}  # noqa: RUF012
    # The names of other values that could change what a record means.
    meaningful: re.Pattern[str] | None = None
    lists_words: bool = False  # Then what reads like a heading below the first line is a word.

    def names(self, reading: Reading) -> Names:
        """With the user's own choices in place of the usual names."""
        chosen = {
            role: (name_of(column), *[role] * reading.options.takes_own_names)
            for role, column in reading.options.columns.items()
        }
        return {
            role: chosen.get(role) or [name for name in usual if name not in reading.unwanted]
            for role, usual in {**self.required, **self.optional}.items()
        }


def name_of(column: Column) -> str:
    return f"column {column}" if isinstance(column, int) else heading(column)


class Fields:
    """Picks the parts out of each row, and accounts for every other value in it."""

    def __init__(self, reading: Reading, schema: Schema) -> None:
        self._reading, self._schema = reading, schema
        self._plan = functools.lru_cache(maxsize=64)(self._planned)

    def __call__(self, line: Line, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the parts that the row has, by role."""
        taken, others, doubtful = self._plan(tuple(values))
        self._reading.used |= taken
        self._reading.ignore(others)
        for key in doubtful:
            if values[key] not in (None, "", [], {}):
                roles = ", ".join({**self._schema.required, **self._schema.optional})
                raise DataError(
                    f"{line.place}: {key!r} is not read, but could change what this example means. "
                    f"Set data.ignore=[{','.join(doubtful)}] to go without it, or name it in "
                    f"data.columns as one of: {roles}."
                )
        return self.peek(values)

    def peek(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the parts, to see whether the row is of this schema at all."""
        return {role: values[key] for role, key in self._plan(tuple(values))[0].items()}

    def _planned(self, keys: tuple[str, ...]) -> tuple[dict[str, str], list[str], list[str]]:
        options, meaningful = self._reading.options, self._schema.meaningful
        by_name = {key if key.startswith("column ") else heading(key): key for key in keys}
        names, taken = self._schema.names(self._reading), {}
        # What the user chose for one part is no other's.
        for role in sorted(names, key=lambda role: role not in options.columns):
            if found := next((name for name in names[role] if name in by_name), None):
                taken[role] = by_name.pop(found)
        others = [key for key in keys if key not in taken.values()]
        unsettled = (key for key in others if heading(key) not in self._reading.unwanted)
        doubtful = [key for key in unsettled if meaningful and meaningful.search(heading(key))]
        return {role: taken[role] for role in names if role in taken}, others, doubtful


def split_of(line: Line, row: Mapping[str, Any]) -> str | None:
    """Return the split that a row names for itself, where one file holds several."""
    if row.get("split") in (None, ""):
        return None
    if name := split_named(str(row["split"])):
        return name
    raise DataError(
        f"{line.place}: its split is {row['split']!r}. Write train, dev or test there, or name "
        "that column in data.ignore."
    )
