"""Lines of text with their place in a file, plain or gzipped."""

import gzip
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tfkit.errors import DataError

MAX_LINE_CHARACTERS = 100_000
MAX_SENTENCE_WORDS = 2_000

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
    opener = gzip.open if Path(name).suffix.lower() == ".gz" else open
    try:
        # Escaping bad bytes, where strict decoding would raise, lets the error name their line.
        with opener(name, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
            texts = iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), "")
            for number, text in enumerate(texts, start=1):
                line = Line(Place(name, number), text.strip(" \t\n" if strip else "\n"))
                if _UNDECODABLE.search(text):
                    raise line.error(
                        "this is not UTF-8 text. Save the file as UTF-8, or end its name in .gz "
                        "if it is gzipped."
                    )
                if len(text.rstrip("\n")) > MAX_LINE_CHARACTERS:
                    raise line.error(
                        f"the line is over the limit of {MAX_LINE_CHARACTERS:,} characters. "
                        "Check that this is the right file."
                    )
                yield line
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
