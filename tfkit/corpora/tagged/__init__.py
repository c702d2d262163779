"""Readers of corpora with a tag for each word. An example is a sentence."""

import collections
import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from tfkit.corpora import json_objects, parallel
from tfkit.corpora.reading import VERSION, Format, Reading, always, read_as
from tfkit.corpora.tagged import columns, labels, markup, offsets, rows
from tfkit.corpora.tagged.layout import kind_of
from tfkit.corpora.tagged.schemes import are_span_tags, interpret
from tfkit.corpora.tagged.sentence import Sentence, Written
from tfkit.errors import DataError

_ENDING = re.compile(
    r"(conll\w*|\.(txt|[tc]sv|jsonl?|ndjson|bio|bioes|bmes|iob\d?|ner|pos|annotated"
    r"|train|dev|test[ab]?))(\.gz)?$",
    re.IGNORECASE,
)
_WORD_AND_TAG = re.compile(r"\S+\s+(O|[BIES]-\S+)")
# Spaces, and the marks of no width that come along when text is pasted from a page.
_AROUND_A_CELL = re.compile(r"^[\s\u200b\ufeff]+|[\s\u200b\ufeff]+$")


def _read_json(reading: Reading) -> Iterator[Written]:
    are_records = reading.given_lines is not None and not reading.is_first_version
    return offsets.read_records(reading) if are_records else rows.read_json(reading)


def _is(kind: str, reading: Reading) -> bool:
    return kind_of(reading) == kind


def _in_columns(kind: str, description: str) -> Format[Written]:
    fits = always if kind == "columns" else functools.partial(_is, kind)
    return Format(kind, description, fits, functools.partial(columns.read, kind=kind), since=1)


_WRITTEN: list[Format[Written]] = [
    *offsets.FORMATS,
    Format("dygie", "DyGIE's documents", rows.is_dygie, rows.read_dygie),
    Format("jsonl", "JSON lines", json_objects.is_json, _read_json, since=1),
    Format(
        "parallel",
        "a sentence a line, with its tags in another file",
        lambda reading: parallel.partner(reading.path, rows.PARTNERS),
        rows.read_parallel,
    ),
    Format("inline", "a sentence a line, as word/TAG", markup.joiner_of, rows.read_inline),
    Format("rows", "a table with a sentence a row", rows.has_sentences_in_cells, rows.read_table),
    _in_columns("conllu", "CoNLL-U"),
    _in_columns("propbank", "PropBank's columns"),
    _in_columns("columns", "a word a line"),
]


def _interpreted(written: Format[Written]) -> Format[Sentence]:
    def read(reading: Reading) -> Iterator[Sentence]:
        return interpret(labels.checked(_filled(written.read(reading), reading), reading), reading)

    return Format(written.name, written.description, written.fits, read, written.since)


FORMATS = list(map(_interpreted, _WRITTEN))


def is_corpus_file(path: Path, version: int = VERSION) -> bool:
    """A treebank's raw text lies beside its CoNLL-U file, and is none."""
    if version > 1:
        if parallel.partner(path, rows.PARTNERS):
            return True
        if parallel.is_second(path, labels.PARTNERS):
            return False
        if not path.suffix and path.is_file() and path.name != "label":
            return _is_tagged_text(path) or bool(_ENDING.search(path.name))
        if path.name in rows.LABEL_FILES or parallel.is_second(path, rows.PARTNERS):
            return False
    is_raw = path.suffix == ".txt" and path.with_suffix(".conllu").exists()
    return bool(_ENDING.search(path.name)) and not is_raw


def _is_tagged_text(path: Path) -> bool:
    """The files of the Brown corpus and of WikiANN have no ending."""
    try:
        reading = Reading(path)
        return bool(markup.joiner_of(reading)) or reading.mostly(_WORD_AND_TAG.fullmatch)
    except DataError:
        return False


def read_sentences(source: Path | Reading) -> Iterator[Sentence]:
    reading = Reading.of(source)
    if not reading.is_first_version and offsets.brat.lacks_annotations(reading):
        raise DataError(
            f"{reading.path}: brat's other texts here have an .ann file, and this has none. If it "
            f"has no span, add an empty {reading.path.stem}.ann. If it is not annotated yet, "
            "move it away."
        )
    try:
        yield from read_as(FORMATS, reading)
    except DataError as error:
        if reading.format != "columns" or not _is_prose(reading):
            raise
        raise DataError(
            f"{reading.first.place}: this looks like text with no labels. To label it, correct "
            "what tfkit predict --format doccano makes of it. If it is a word and its tag on each "
            "line, put a tab between them."
        ) from error


def _is_prose(reading: Reading) -> bool:
    """Whether its lines are words between spaces, and neither end in tags nor are of one length."""
    rows = [line.text.split(" ") for line in reading.sample if "\t" not in line.text]
    untagged = [row for row in rows if not are_span_tags(row[-1:])]
    widths = collections.Counter(len(row) for row in untagged if len(row) > 3)
    is_varied = 2 * max(widths.values(), default=0) <= len(rows) + 1
    is_plain = reading.suffix == ".txt" and reading.options.format == "auto"
    return is_plain and is_varied and 2 * widths.total() > len(reading.sample)


def _filled(sentences: Iterable[Written], reading: Reading) -> Iterator[Written]:
    """Leave out the rows that have a tag and no word, as tokenisers make of spaces."""
    for written in sentences:
        if not (reading.is_first_version or reading.is_strict):
            words = [word.strip() for word in written.words]
            tags = [_AROUND_A_CELL.sub("", tag) for tag in itertools.compress(written.tags, words)]
            lines = list(itertools.compress(written.lines, words))
            spaces = written.spaces and tuple(itertools.compress(written.spaces, words))
            kept = list(filter(None, words))
            written = written._replace(lines=lines, words=kept, tags=tags, spaces=spaces)
            if "" in words:
                reading.notes["row(s) with no word left out"] += words.count("")
        with reading.row():
            for what, values in [("word", written.words), ("tag", written.tags)]:
                if "" in values:
                    raise written.lines[values.index("")].error(
                        f"a {what} is empty. Fill it in, or remove the word and its tag."
                    )
            if written.words:
                yield written
