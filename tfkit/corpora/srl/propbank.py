"""PropBank's release and CoNLL-2012, which share their first eight columns.

    document  sentence  token  word  POS  parse  lemma  roleset

PropBank's role columns follow directly. CoNLL-2012 has word sense, speaker and entities before
them, and coreference after.
"""

import collections
from collections.abc import Iterator
from pathlib import Path

from tfkit.corpora.srl import brackets
from tfkit.corpora.srl.proposition import Proposition
from tfkit.corpora.text import Line, read_lines


def read_propbank(path: Path, notes: collections.Counter[str]) -> Iterator[Proposition]:
    for block, columns in _sentences(path, "PropBank", 8):
        yield from _propositions(block, columns, columns[7], columns[8:], notes)


def read_conll2012(path: Path, notes: collections.Counter[str]) -> Iterator[Proposition]:
    for block, columns in _sentences(path, "CoNLL-2012", 12):
        marks, roles = columns[7], columns[11:-1]
        if sum(mark != "-" for mark in marks) < len(roles):  # A predicate may lack its roleset.
            verbs = {i for column in roles for i, cell in enumerate(column) if "(V*" in cell}
            marks = tuple("V" if i in verbs else "-" for i in range(len(block)))
        yield from _propositions(block, columns, marks, roles, notes)


def _sentences(
    path: Path, layout: str, least: int
) -> Iterator[tuple[list[Line], list[tuple[str, ...]]]]:
    for block, rows in brackets.sentences(read_lines(path)):
        if len(rows[0]) < least:
            raise block[0].error(
                f"expected {layout}'s {least} or more columns, found {len(rows[0])}. Correct the "
                "line, or set data.format."
            )
        for position, (line, row) in enumerate(zip(block, rows, strict=True)):
            if row[2] != str(position):
                raise line.error(
                    f"expected token number {position} in the third column, found {row[2]!r}. "
                    "Look for a missing line, or a blank line missing or out of place."
                )
        if all(row[3] == "[WORD]" for row in rows):
            raise block[0].error(
                "this is a skeleton file, with [WORD] for every word. Fill the words in first."
            )
        yield block, list(zip(*rows, strict=True))


def _propositions(
    block: list[Line],
    columns: list[tuple[str, ...]],
    marks: tuple[str, ...],
    roles: list[tuple[str, ...]],
    notes: collections.Counter[str],
) -> Iterator[Proposition]:
    return brackets.propositions(
        block,
        notes,
        document=columns[0][0],
        words=columns[3],
        parts_of_speech=columns[4],
        marks=marks,
        columns=roles,
    )
