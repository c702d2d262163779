"""PropBank's release and CoNLL-2012, which share their first eight columns.

    document  sentence  token  word  POS  parse  lemma  roleset

PropBank's role columns follow directly. CoNLL-2012 has word sense, speaker and entities before
them, and coreference after.
"""

import collections
from collections.abc import Callable, Iterator

from tfkit.corpora.reading import Reading
from tfkit.corpora.srl import brackets
from tfkit.corpora.srl.proposition import Proposition
from tfkit.corpora.srl.syntax import PARSE, PART_OF_SPEECH, wanted
from tfkit.corpora.text import Line
from tfkit.errors import InputError
from tfkit.tags import Span

_Column = tuple[str, ...]
# From a sentence's columns to the one that marks its predicates, and those of their roles.
_Roles = Callable[[list[_Column]], tuple[_Column, list[_Column]]]
_NO_PHRASES = "TOP", "NOPARSE"


def read_propbank(reading: Reading) -> Iterator[Proposition]:
    reading.ignore(["lemma"])
    return _read(reading, "PropBank", 8, "columns 9 and on", lambda x: (x[7], x[8:]))


def read_conll2012(reading: Reading) -> Iterator[Proposition]:
    def marked_roles(columns: list[_Column]) -> tuple[_Column, list[_Column]]:
        marks, roles = columns[7], columns[11:-1]
        if sum(mark != "-" for mark in marks) < len(roles):  # A predicate may lack its roleset.
            verbs = {i for column in roles for i, cell in enumerate(column) if "(V*" in cell}
            marks = tuple("V" if i in verbs else "-" for i in range(len(marks)))
        return marks, roles

    reading.ignore(["lemma", "word sense", "speaker", "entities", "coreference"])
    return _read(reading, "CoNLL-2012", 12, "columns 12 and on", marked_roles)


def _read(
    reading: Reading, layout: str, least: int, roles_from: str, marked_roles: _Roles
) -> Iterator[Proposition]:
    syntax = wanted(reading, {PART_OF_SPEECH: "column 5", PARSE: "column 6"})
    reading.used = {"word": "column 4", **syntax, "predicate": "column 8", "roles": roles_from}
    parsed: collections.Counter[bool] = collections.Counter()
    for block in brackets.sentences(reading.lines()):
        with reading.row():
            columns = _columns(block, layout, least)
            phrases = _phrases(block, columns[5], reading) if PARSE in syntax else ()
            marks, roles = marked_roles(columns)
            found = brackets.propositions(
                block,
                reading.notes,
                document=columns[0][0],
                words=columns[3],
                parts_of_speech=columns[4] if PART_OF_SPEECH in syntax else None,
                phrases=phrases,
                marks=marks,
                columns=roles,
            )
            yield from list(found)
            parsed[bool(phrases)] += 1
    if not parsed[True]:
        reading.used.pop(PARSE, None)
    elif parsed[False]:
        reading.notes["sentence(s) with no usable parse"] += parsed[False]


def _phrases(block: list[Line], column: _Column, reading: Reading) -> tuple[Span, ...]:
    """A sentence's roles are worth learning even if its parse is missing or flawed."""
    if set(column) <= {"*", "-", "_"}:
        return ()
    try:
        spans = [span for span, _ in brackets.nested_spans(block, column)]
    except InputError as error:
        reading.amended.setdefault("malformed parse(s) left out", []).append(str(error))
        return ()
    return tuple(span for span in spans if span.label not in _NO_PHRASES)


def _columns(block: list[Line], layout: str, least: int) -> list[_Column]:
    rows = brackets.rows_of(block)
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
    return list(zip(*rows, strict=True))
