"""PropBank's release and CoNLL-2012, which share their first eight columns.

    document  sentence  token  word  POS  parse  lemma  roleset

PropBank's role columns follow directly. CoNLL-2012 has word sense, speaker and entities before
them, and coreference after.
"""

from collections.abc import Iterator

from tfkit.corpora.reading import Reading
from tfkit.corpora.srl import brackets
from tfkit.corpora.srl.proposition import Proposition
from tfkit.corpora.text import Line


def read_propbank(reading: Reading) -> Iterator[Proposition]:
    _account(reading, "columns 9 and on", ["lemma"])
    for block in brackets.sentences(reading.lines()):
        with reading.row():
            columns = _columns(block, "PropBank", 8)
            yield from list(_propositions(block, columns, columns[7], columns[8:], reading))


def read_conll2012(reading: Reading) -> Iterator[Proposition]:
    ignored = ["lemma", "word sense", "speaker", "entities", "coreference"]
    _account(reading, "columns 12 and on", ignored)
    for block in brackets.sentences(reading.lines()):
        with reading.row():
            columns = _columns(block, "CoNLL-2012", 12)
            marks, roles = columns[7], columns[11:-1]
            if sum(mark != "-" for mark in marks) < len(roles):  # A predicate may lack its roleset.
                verbs = {i for column in roles for i, cell in enumerate(column) if "(V*" in cell}
                marks = tuple("V" if i in verbs else "-" for i in range(len(block)))
            yield from list(_propositions(block, columns, marks, roles, reading))


def _account(reading: Reading, roles: str, ignored: list[str]) -> None:
    """A corpus with no parses fills their column with a placeholder."""
    has_parses = any(cell[0] == "(" for line in reading.sample for cell in line.fields()[5:6])
    parse = {"parse": "column 6"} if has_parses else {}
    reading.used = {"word": "column 4", "part of speech": "column 5", **parse}
    reading.used |= {"predicate": "column 8", "roles": roles}
    reading.ignore(ignored if has_parses else ["parse", *ignored])


def _columns(block: list[Line], layout: str, least: int) -> list[tuple[str, ...]]:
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


def _propositions(
    block: list[Line],
    columns: list[tuple[str, ...]],
    marks: tuple[str, ...],
    roles: list[tuple[str, ...]],
    reading: Reading,
) -> Iterator[Proposition]:
    is_parsed = "parse" in reading.used
    return brackets.propositions(
        block,
        reading.notes,
        document=columns[0][0],
        words=columns[3],
        parts_of_speech=columns[4],
        phrases=brackets.read_phrases(block, columns[5], reading.notes) if is_parsed else (),
        marks=marks,
        columns=roles,
    )
