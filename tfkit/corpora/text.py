"""Lines of text with their place in a file, plain or gzipped."""

import contextlib
import gzip
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from tfkit.errors import DataError

MAX_LINE_CHARACTERS = 100_000
MAX_SENTENCE_WORDS = 2_000
MAX_DOCUMENT_CHARACTERS = 200_000_000

_NOT_UTF_8 = (
    "this is not UTF-8 text. Save the file as UTF-8, or end its name in .gz if it is gzipped."
)
_UNDECODABLE = re.compile("[\udc80-\udcff\0]")
# Not `str.split`, which also splits a word at a no-break or ideographic space.
_FIELD = re.compile(r"[^ \t]+")


class Place(NamedTuple):
    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class Line(NamedTuple):
    place: Place
    text: str

    def fields(self) -> list[str]:
        return _FIELD.findall(self.text)

    def error(self, message: str) -> DataError:
        return DataError(f"{self.place}: {message}")


def read_lines(path: str | os.PathLike[str], *, strip: bool = True) -> Iterator[Line]:
    """The lines of a UTF-8 file, by default without the spaces and tabs at their ends."""
    name = os.fspath(path)
    with _opened(name) as file:
        texts = iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), "")
        for number, text in enumerate(texts, start=1):
            line = Line(Place(name, number), text.strip(" \t\n" if strip else "\n"))
            if _UNDECODABLE.search(text):
                raise line.error(_NOT_UTF_8)
            if len(text.rstrip("\n")) > MAX_LINE_CHARACTERS:
                raise line.error(
                    f"the line is over the limit of {MAX_LINE_CHARACTERS:,} characters. "
                    "Check that this is the right file."
                )
            yield line


def read_text(path: Path) -> str:
    """All of a UTF-8 file, for a format that cannot be read a line at a time."""
    with _opened(str(path)) as file:
        text = file.read(MAX_DOCUMENT_CHARACTERS + 1)
    if bad := _UNDECODABLE.search(text):
        number = text.count("\n", 0, bad.start()) + 1
        raise DataError(f"{path}:{number}: {_NOT_UTF_8}")
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise DataError(
            f"{path} is over the limit of {MAX_DOCUMENT_CHARACTERS:,} characters for a file that "
            "is read whole. Split it, or write it as JSON lines in a .jsonl file."
        )
    return text


def format_suffix(path: Path) -> str:
    """The name's ending in lower case, ignoring `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextlib.contextmanager
def _opened(name: str) -> Iterator[IO[str]]:
    opener = gzip.open if Path(name).suffix.lower() == ".gz" else open
    try:
        # Escaping bad bytes, where strict decoding would raise, lets the error name their line.
        with opener(name, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"{name}: damaged or not gzipped ({error}). Copy it again.") from error
    except OSError as error:
        raise DataError(f"{name}: {error.strerror}. Check the path.") from error


def blocks(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """The runs of lines between blank ones: the sentences of a file with a word a line."""
    block: list[Line] = []
    for line in lines:
        if line.text:
            block.append(line)
            if len(block) > MAX_SENTENCE_WORDS:
                raise block[0].error(
                    f"this sentence is over the limit of {MAX_SENTENCE_WORDS:,} words. "
                    "Put a blank line after each sentence."
                )
        elif block:
            yield block
            block = []
    if block:
        yield block
