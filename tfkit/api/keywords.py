"""The types of the API's arguments, and the note that turns a message's flags into keywords."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tfkit.errors import DataError, DivergenceError, UsageError

PathLike = str | os.PathLike[str]
Data = PathLike | Iterable[Any]  # A file, a folder, or records.
Settings = Mapping[str, Any]
FLAGS_NOTE = "In Python, a flag such as --out is the keyword out=, and --set is settings={...}."


@contextlib.contextmanager
def explaining_flags() -> Iterator[None]:
    """One message serves Python and the command, so a remedy may be worded in flags."""
    try:
        yield
    except (DataError, DivergenceError, UsageError) as error:
        if " --" in str(error) and FLAGS_NOTE not in getattr(error, "__notes__", []):
            error.add_note(FLAGS_NOTE)
        raise
