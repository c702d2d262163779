"""The columns of syntax beside the roles, which a model can go without."""

from collections.abc import Mapping

from tfkit.corpora.headers import heading
from tfkit.corpora.reading import Reading

PART_OF_SPEECH, PARSE = "part of speech", "parse"
_ALSO_CALLED = {PART_OF_SPEECH: ["pos"], PARSE: []}


def wanted(reading: Reading, columns: Mapping[str, str]) -> dict[str, str]:
    """Return those of the columns that are to be read, and account for the others."""
    for name, column in columns.items():
        aliases = [column, *_ALSO_CALLED[name]]
        if not reading.unwanted.isdisjoint(map(heading, [name, *aliases])):
            reading.ignore([name], aliases)
    return {name: column for name, column in columns.items() if name not in reading.ignored}
