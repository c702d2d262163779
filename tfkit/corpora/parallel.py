"""Two files whose lines go together, such as `src-train.txt` and `tgt-train.txt`."""

import itertools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from tfkit.corpora.reading import Reading
from tfkit.corpora.text import Line, read_lines

# For a word in the first file's name, the words that the second may have in its place.
Partners = Mapping[str, tuple[str, ...]]
_WORD = re.compile("[a-z]+", re.IGNORECASE)


def partner(path: Path, partners: Partners) -> Path | None:
    """Return the file beside `path` that holds the other half of each of its lines."""
    for match in _WORD.finditer(path.name):
        for other in partners.get(match[0].lower(), ()):
            for word in (other, other.upper(), other.title()):
                name = path.name[: match.start()] + word + path.name[match.end() :]
                if path.with_name(name).is_file():
                    return path.with_name(name)
    return None


def is_second(path: Path, partners: Partners) -> bool:
    seconds = {word for words in partners.values() for word in words}
    firsts = {word: tuple(x for x in partners if word in partners[x]) for word in seconds}
    return partner(path, firsts) is not None


def line_pairs(reading: Reading, partners: Partners, *roles: str) -> Iterator[tuple[Line, Line]]:
    if (other := partner(reading.path, partners)) is None:
        names = ", ".join(f"{first} and {seconds[0]}" for first, seconds in partners.items())
        raise reading.first.error(
            f"it has no partner. Name the two alike, but for one of: {names}."
        )
    return lines_beside(reading, other, *roles)


def lines_beside(reading: Reading, other: Path, *roles: str) -> Iterator[tuple[Line, Line]]:
    reading.companions.append(other)
    reading.used = dict(zip(roles, [reading.path.name, other.name], strict=True))
    for first, second in itertools.zip_longest(reading.lines(), read_lines(other)):
        if first and second and (first.text or second.text):
            yield first, second
        elif (line := first or second).text:
            shorter = other if second is None else reading.path
            counts = (f"{sum(1 for _ in read_lines(x)):,}" for x in (reading.path, other))
            raise line.error(
                f"{shorter.name} ends before this line: {reading.path.name} and {other.name} have "
                f"{' and '.join(counts)} lines. Find where one lacks a line, and add it."
            )
