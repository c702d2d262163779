"""Universal Propositions 1.0: CoNLL-U with a roleset column, then a column for each predicate.

Roles mark head words, so every span is one word long. English keeps CoNLL-U's ten columns before
the roleset. The other languages keep eight, and add a Y at each predicate. CoNLL-2009 is
alike, with twelve columns before its Y.
"""

import re
from collections.abc import Callable, Iterator

from tfkit.corpora.reading import Reading
from tfkit.corpora.srl.proposition import Proposition, standard_label
from tfkit.corpora.srl.syntax import PART_OF_SPEECH, wanted
from tfkit.corpora.text import Line, blocks
from tfkit.tags import Span

Rows = list[list[str]]
_NOT_A_WORD = re.compile(r"\d+[-.]\d+\s")  # A multiword token or an empty node.
_NEW_DOCUMENT = re.compile(r"#\s*newdoc\b")
_UNANNOTATED = re.compile(r"#\s*propbank\s*=\s*no-up")


def read(reading: Reading) -> Iterator[Proposition]:
    return _read(reading, lambda rows: 9 if any(row[8] == "Y" for row in rows) else 10)


def read_conll2009(reading: Reading) -> Iterator[Proposition]:
    return _read(reading, lambda rows: 13)


def _read(reading: Reading, roleset_of: Callable[[Rows], int]) -> Iterator[Proposition]:
    reading.ignore(["lemmas", "features", "dependencies"])
    syntax = wanted(reading, {PART_OF_SPEECH: "column 5"})
    reading.used = {"word": "column 2", **syntax, "roles": "after the roleset"}
    document = reading.path.name
    for block in blocks(reading.lines()):
        comments = [line.text for line in block if line.text.startswith("#")]
        document = next(filter(_NEW_DOCUMENT.match, comments), document)
        lines = [x for x in block if not x.text.startswith("#") and not _NOT_A_WORD.match(x.text)]
        if any(map(_UNANNOTATED.match, comments)):
            reading.notes["sentence(s) marked as not annotated"] += 1
        elif lines:
            with reading.row():
                rows = [_row(line, number) for number, line in enumerate(lines, start=1)]
                tags = tuple(row[4] for row in rows) if syntax else None
                yield from list(_propositions(lines, rows, roleset_of(rows), document, tags))


def _propositions(
    lines: list[Line],
    rows: Rows,
    roleset: int,
    document: str,
    parts_of_speech: tuple[str, ...] | None,
) -> Iterator[Proposition]:
    predicates = [i for i, row in enumerate(rows) if row[roleset:][:1] not in ([], ["_"])]
    for line, row in zip(lines, rows, strict=True):
        roles = row[roleset + 1 :]
        if len(roles) != len(predicates) and (predicates or set(roles) - {"_"}):
            raise line.error(
                f"its sentence has {len(predicates)} predicate(s), but this line has {len(roles)} "
                "column(s) of roles. Give each predicate one column, with _ for no role."
            )
    words = tuple(row[1] for row in rows)
    if not predicates:
        yield Proposition(lines[0].place, document, words, None, (), parts_of_speech)
    for column, predicate in enumerate(predicates, start=roleset + 1):
        labels = [row[column] for row in rows]
        if labels[predicate] == "_":
            labels[predicate] = "V"
        spans = tuple(Span(standard_label(x), i, i + 1) for i, x in enumerate(labels) if x != "_")
        yield Proposition(
            lines[predicate].place, document, words, predicate, spans, parts_of_speech
        )


def _row(line: Line, number: int) -> list[str]:
    # Only with tabs between the columns can a word hold a space.
    row = (
        [x.strip(" ") or "_" for x in line.text.split("\t")] if "\t" in line.text else line.fields()
    )
    if len(row) < 10:
        raise line.error(
            f"expected CoNLL-U's 10 or more columns, found {len(row)}. Separate them with tabs, "
            "and start a title with #."
        )
    if row[0] != str(number):
        raise line.error(
            f"expected word number {number}, found {row[0]!r}. Look for a missing line, or a "
            "blank line missing or out of place."
        )
    return row
