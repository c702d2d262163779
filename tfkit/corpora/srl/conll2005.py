"""CoNLL-2005: a column that marks the predicates, then a column of roles for each.

The words are in a `.words` file beside a `.props` file. In any other file they are the first
column, and further columns may stand before the marks.
"""

import collections
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from tfkit.corpora.srl import brackets
from tfkit.corpora.srl.proposition import Proposition
from tfkit.corpora.text import blocks, read_lines
from tfkit.errors import DataError

_PROPS = re.compile(r"\.props(\.gz)?$", re.I)


def read(path: Path, notes: collections.Counter[str]) -> Iterator[Proposition]:
    return (_read_pair if _PROPS.search(path.name) else _read_joined)(path, notes)


def words_file(props: Path) -> Path:
    """The words that go with a `.props` file: beside it, or in the sibling folder `words`."""
    stem = _PROPS.sub(".words", props.name)
    for folder in (props.parent, props.parent.parent / "words"):
        for file in sorted(folder.glob("*")):
            if file.name.lower() in (stem.lower(), f"{stem.lower()}.gz"):
                return file
    raise DataError(f"{props} has roles but no words. Put {stem} beside it.")


def _read_pair(path: Path, notes: collections.Counter[str]) -> Iterator[Proposition]:
    words_path = words_file(path)
    pairs = itertools.zip_longest(
        brackets.sentences(read_lines(path)), blocks(read_lines(words_path))
    )
    for sentence, words in pairs:
        if sentence is None:
            raise words[0].error(f"{path} ends before this sentence. Use files that match.")
        block, rows = sentence
        if words is None or len(words) != len(block):
            other = f"{words[0].place} has {len(words)}" if words else f"{words_path} has ended"
            raise block[0].error(
                f"this sentence has {len(block)} words, but {other}. Use files that match."
            )
        marks, *columns = zip(*rows, strict=True)
        texts = [line.fields()[0] for line in words]
        yield from brackets.propositions(
            block, notes, document=path.name, words=texts, marks=marks, columns=columns
        )


def _read_joined(path: Path, notes: collections.Counter[str]) -> Iterator[Proposition]:
    for block, rows in brackets.sentences(read_lines(path)):
        words, *others = zip(*rows, strict=True)
        roles: list[tuple[str, ...]] = []
        while others and 2 * sum("*" in cell for cell in others[-1]) >= len(rows):
            roles.insert(0, others.pop())
        if not others or (not roles and "-" not in others[-1]):
            raise block[0].error(
                "expected PropBank, CoNLL-2005, CoNLL-2012 or Universal Propositions columns, "
                "separated by spaces or tabs. The least is a word, '-' or the predicate's lemma, "
                "and a column of roles for each predicate. Start a title with #."
            )
        yield from brackets.propositions(
            block, notes, document=path.name, words=words, marks=others[-1], columns=roles
        )
