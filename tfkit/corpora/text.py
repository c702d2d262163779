"""Lines of text with their place in a file, plain or gzipped."""

import contextlib
import gzip
import itertools
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from tfkit.errors import DataError, InputError

MAX_LINE_CHARACTERS = 100_000
MAX_SENTENCE_WORDS = 2_000
MAX_DOCUMENT_CHARACTERS = 200_000_000
STANDARD_INPUT = "/dev/stdin"
# It ends the name of a file that holds a program's list, with an item on each line.
FROM_PYTHON = ".from-python.jsonl"
JSON_LINES = (".jsonl", ".ndjson")

_MAX_JSON_LINE_CHARACTERS = MAX_DOCUMENT_CHARACTERS  # An annotation tool's line is a whole text.
_MOST_LINES_SAMPLED = 10_000
_BINARY = {
    ".spacy": "spaCy's binary DocBin, which is not read. Write a line of JSON for each of its "
    "Docs, with Doc.to_json()",
    **dict.fromkeys([".zip", ".tar", ".tgz"], "an archive. Unpack it, and give what it holds"),
    **dict.fromkeys(
        [".wav", ".flac", ".mp3", ".ogg", ".m4a"], "audio, and not text. Check the path"
    ),
    **dict.fromkeys([".parquet", ".arrow"], "a binary table. Save its rows as JSON lines"),
    **dict.fromkeys([".pdf", ".doc", ".docx", ".odt"], "not plain text. Save its text as UTF-8"),
}
_NOT_UTF_8 = "not UTF-8 text. Save the file as UTF-8, or end its name in .gz if it is gzipped"
_UNDECODABLE = re.compile("[\udc80-\udcff\0]")
# Not `str.split`, which also splits a word at a no-break or ideographic space.
_FIELD = re.compile(r"[^ \t]+")


class Place(NamedTuple):
    path: str
    line: int

    def __str__(self) -> str:
        if self.path.endswith(FROM_PYTHON):
            return f"{os.path.basename(self.path).removesuffix(FROM_PYTHON)}[{self.line - 1}]"
        return f"{self.path}:{self.line}" if self.line else self.path


class Line(NamedTuple):
    place: Place
    text: str

    def fields(self) -> list[str]:
        return _FIELD.findall(self.text)

    def error(self, message: str) -> InputError:
        return InputError(f"{self.place}: {message}", str(self.place))


class UnreadableLine(InputError):
    def __init__(self, line: Line, cause: str) -> None:
        super().__init__(f"{line.place}: {cause}", str(line.place))
        self.args, self.line = (line, cause), line

    def __str__(self) -> str:
        return f"{self.place}: {self.args[1]}"


def read_lines(path: str | os.PathLike[str], *, strip: bool = True) -> Iterator[Line]:
    """The lines of a UTF-8 file, by default without the spaces and tabs at their ends."""
    for line in lines_or_errors(path, strip=strip):
        if isinstance(line, InputError):
            raise line
        yield line


def lines_or_errors(
    path: str | os.PathLike[str], *, strip: bool
) -> Iterator[Line | UnreadableLine]:
    """As `read_lines`, but a bad line's error takes its place, and reading goes on."""
    name = os.fspath(path)
    holds_documents = format_suffix(Path(name)) in JSON_LINES
    most = _MAX_JSON_LINE_CHARACTERS if holds_documents else MAX_LINE_CHARACTERS
    with _opened(name) as file:
        texts = iter(lambda: file.readline(most + 1), "")
        for number, text in enumerate(texts, start=1):
            line = Line(Place(name, number), text.strip(" \t\n" if strip else "\n"))
            if _UNDECODABLE.search(text):
                yield UnreadableLine(line, _not_text(name))
                if format_suffix(Path(name)) in _BINARY:  # No later line is text either.
                    return
            elif len(text.rstrip("\n")) > most:
                yield UnreadableLine(
                    line,
                    f"the line is over the limit of {most:,} characters. "
                    "Check that this is the right file.",
                )
            else:
                yield line
            while len(text) > most and not text.endswith("\n"):
                text = next(texts, "")


def readable_lines(path: Path) -> Iterator[Line]:
    """Lines from which to tell a file's format. Its reader reports the bad ones."""
    lines = itertools.islice(lines_or_errors(path, strip=True), _MOST_LINES_SAMPLED)
    return (line for line in lines if isinstance(line, Line))


def read_text(path: Path, newline: str | None = None) -> str:
    """All of a UTF-8 file, for a format that cannot be read a line at a time."""
    with _opened(str(path), newline) as file:
        text = file.read(MAX_DOCUMENT_CHARACTERS + 1)
    if bad := _UNDECODABLE.search(text):
        number = text.count("\n", 0, bad.start()) + 1
        raise DataError(f"{path}:{number}: {_not_text(path)}")
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise DataError(
            f"{path} is over the limit of {MAX_DOCUMENT_CHARACTERS:,} characters for a file that "
            "is read whole. Split it, or write it as JSON lines in a .jsonl file."
        )
    return text


def format_suffix(path: Path) -> str:
    """The name's ending in lower case, ignoring `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _not_text(path: str | Path) -> str:
    return f"this is {_BINARY.get(format_suffix(Path(path)), _NOT_UTF_8)}."


@contextlib.contextmanager
def _opened(name: str, newline: str | None = None) -> Iterator[IO[str]]:
    opener = gzip.open if Path(name).suffix.lower() == ".gz" else open
    try:
        # Some programs give their children a socket, which cannot be opened by its name.
        source: Any = os.dup(0) if name == STANDARD_INPUT and Path(name).is_socket() else name
        # Escaping bad bytes, where strict decoding would raise, lets the error name their line.
        with opener(
            source, "rt", encoding="utf-8-sig", errors="surrogateescape", newline=newline
        ) as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"{name}: damaged or not gzipped ({error}). Copy it again.") from error
    except IsADirectoryError as error:
        files = os.path.join(name, "*.txt")
        raise DataError(f"{name} is a folder. Give the files in it, as with {files}.") from error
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


def within_limit(line: Line, words: Sequence[str]) -> tuple[str, ...]:
    if len(words) > MAX_SENTENCE_WORDS:
        raise line.error(
            f"this sentence is over the limit of {MAX_SENTENCE_WORDS:,} words. Give one a line."
        )
    return tuple(words)
