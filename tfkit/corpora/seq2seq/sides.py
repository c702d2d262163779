"""Parallel files: which of them belong together, and which holds the sources.

Their names are alike but for one word, which tells the side: `train.src`, `train.de.gz` or
`src-train.txt`.
"""

import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tfkit.corpora import parallel
from tfkit.corpora.discovery import split_named
from tfkit.corpora.reading import Options, Reading
from tfkit.corpora.seq2seq.pair import Pair, pair_of
from tfkit.errors import DataError

FORMAT_ENDINGS = {"txt", "text", "tsv", "csv", "json", "jsonl", "ndjson", "dict", "dic", "lex"}
_NOT_SIDES = {*FORMAT_ENDINGS, "gz", "md", "py", "sh", "zip", "log", "bak", "old", "new", "xlsx"}
_DIRECTED = {
    **dict.fromkeys(["src", "source"], ("tgt", "trg", "dst", "target")),
    **dict.fromkeys(["in", "input"], ("out", "output", "target")),
    **dict.fromkeys(["sources", "inputs"], ("targets", "outputs")),
    "from": ("to",),
}
_WORDS = re.compile("([a-z]+)")


class Sides(NamedTuple):
    source: Path
    target: Path


def versions(path: Path) -> list[dict[str, Path]]:
    """For each word of the name that other files vary, those files and itself, by that word."""
    parts, found = _parts(path), []
    alike = _by_name(path.parent, path.parent.stat().st_mtime_ns)
    for at in reversed(range(1, len(parts), 2)):
        files = alike.get((*parts[:at], "", *parts[at + 1 :]), {})
        if len(files) > 1 and parts[at] in files:
            found.append(files)
    return found


def sides_of(path: Path, options: Options) -> Sides | None:
    """Return the two versions of `path` that the names or the settings give as its sides."""
    source, target = (str(options.columns.get(x, "")).lower() for x in Sides._fields)
    if source and target:
        wanted = [(source, target)]
    else:
        wanted = [(first, x) for first, seconds in _DIRECTED.items() for x in seconds]
    for files in versions(path):
        for first, second in wanted:
            if first in files and second in files:
                return Sides(files[first], files[second])
    return None


def is_a_side(path: Path) -> bool:
    """Whether a file is plainly one of several, by a language's code or by an ending of its own."""
    return sides_of(path, Options()) is not None or bool(_undirected(path))


def fits(reading: Reading) -> bool:
    """A file with tabs is a table, whatever files stand beside it, unless they are its sides."""
    if sides_of(reading.path, reading.options):
        return True
    is_a_table = reading.suffix in (".csv", ".tsv") or reading.mostly(lambda text: "\t" in text)
    return not is_a_table and bool(_undirected(reading.path))


def read(reading: Reading) -> Iterator[Pair]:
    if not (sides := sides_of(reading.path, reading.options)):
        raise no_direction(reading)
    for source, target in parallel.lines_beside(reading, sides.target, *Sides._fields):
        with reading.row():
            yield pair_of(source, target)


def no_direction(reading: Reading) -> DataError:
    path, given = reading.path, reading.options.columns
    if not (files := _undirected(path) or next(iter(versions(path)), {})):
        return DataError(
            f"{path} has one text a line, and no file beside it has the other side. Name the two "
            "alike, as train.src and train.tgt, or put both on one line with a tab between them."
        )
    first, second, *_ = words = sorted(files)
    problem = "do not say which is the source"
    if given.keys() >= {"source", "target"}:
        problem = f"do not have both {given['source']} and {given['target']}"
    return DataError(
        f"{path} seems to be parallel to other files, whose names ({', '.join(words)}) {problem}. "
        f"Give the direction, as in --set data.source={first} --set data.target={second}."
    )


def _undirected(path: Path) -> dict[str, Path]:
    ending = "." + _parts(path)[-2] if len(_parts(path)) > 1 else ""
    for files in versions(path):
        (own,) = (word for word, file in files.items() if file.name == path.name)
        is_ending = f".{own}" == ending and "".join(_parts(path)).endswith(ending)
        if is_ending or all(len(word) == 2 for word in files):
            return files
    return {}


def _parts(path: Path) -> list[str]:
    """Words are at the odd places."""
    return _WORDS.split(path.name.lower().removesuffix(".gz"))


@functools.lru_cache(maxsize=8)
def _by_name(folder: Path, _modified: int) -> dict[tuple[str, ...], dict[str, Path]]:
    """Index a folder's files by their names with a word left out, and then by that word."""
    index: dict[tuple[str, ...], dict[str, Path]] = {}
    for file in sorted(filter(Path.is_file, folder.iterdir())):
        parts = _parts(file)
        for at in range(1, len(parts), 2):
            if parts[at] not in _NOT_SIDES and not split_named(parts[at]):
                index.setdefault((*parts[:at], "", *parts[at + 1 :]), {})[parts[at]] = file
    return index
