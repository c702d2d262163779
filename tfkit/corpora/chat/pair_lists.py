"""Files that list prompts and replies: on alternate lines, or in two columns."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from tfkit.corpora.chat.pair import Pair, pairs_of
from tfkit.corpora.table import read_table
from tfkit.corpora.text import Line, read_lines

COLUMNS = {
    "prompt": (
        *("prompt", "question", "input", "query", "message"),
        *("user", "human", "customer", "source", "context", "q"),
    ),
    "reply": (
        *("reply", "response", "answer", "output", "completion"),
        *("assistant", "bot", "agent", "target", "a"),
    ),
}


def read_line_pairs(path: Path) -> Iterator[Pair]:
    return chained(_line_pairs(path))


def read_columns(path: Path, separator: str) -> Iterator[Pair]:
    """A header names the columns. Without one there are two, split by `separator`."""
    rows = read_table(path, COLUMNS, {}, headless_separator=separator)
    return chained(
        (Line(line.place, row["prompt"]), Line(line.place, row["reply"])) for line, row in rows
    )


def chained(exchanges: Iterable[tuple[Line, Line]]) -> Iterator[Pair]:
    """A prompt that repeats the reply before it goes on with that dialogue."""
    turns: list[Line] = []
    for prompt, reply in exchanges:
        if not turns or turns[-1].text != prompt.text:
            yield from pairs_of(turns)
            turns = [prompt]
        turns.append(reply)
    yield from pairs_of(turns)


def _line_pairs(path: Path) -> Iterator[tuple[Line, Line]]:
    """Blank lines may part pairs. One inside a pair may be an empty turn, so it is refused."""
    for filled, lines in itertools.groupby(read_lines(path), lambda line: bool(line.text)):
        for prompt, reply in itertools.zip_longest(*[iter(lines)] * 2) if filled else ():
            if reply is None:
                raise prompt.error(
                    "this prompt has no reply on the next line, or a line above it has no partner. "
                    "Put each reply on the line after its prompt, with blank lines only between "
                    "pairs."
                )
            yield prompt, reply
