"""Readers of pairs of texts, such as words with their pronunciations."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from tfkit.corpora import json_objects
from tfkit.corpora.reading import Format, Options, Reading, always, read_as
from tfkit.corpora.seq2seq import dictionaries, rows, sides
from tfkit.corpora.seq2seq.pair import Pair
from tfkit.corpora.text import format_suffix

_DICTIONARY = re.compile(r"(cmudict|lexicon)[-_.\d]*[a-z]?(\.gz)?", re.IGNORECASE)

FORMATS: list[Format[Pair]] = [
    Format("jsonl", "JSON lines", json_objects.is_json, rows.read_json),
    Format("json", "JSON", json_objects.is_json, rows.read_json),
    Format("parallel", "a source a line, with its target in another file", sides.fits, sides.read),
    Format("table", "a table with a pair a row", rows.has_header, rows.read_table),
    Format("dictionary", "a pronouncing dictionary", dictionaries.fits, dictionaries.read),
    Format("table", "a table with a pair a row", always, rows.read_table),
]


def has_usual_name(path: Path) -> bool:
    return format_suffix(path)[1:] in sides.FORMAT_ENDINGS


def is_corpus_file(path: Path) -> bool:
    return has_usual_name(path) or bool(_DICTIONARY.fullmatch(path.name)) or sides.is_a_side(path)


def is_a_list(reading: Reading) -> bool:
    """Whether a file to predict on is plain text, with a source on each line."""
    is_table = rows.has_header(reading) or reading.mostly(lambda text: "\t" in text)
    is_named = reading.suffix in (".csv", ".tsv", ".dict", ".lex")
    return not (is_table or is_named or json_objects.is_json(reading))


def read_sources(reading: Reading) -> Iterator[Pair]:
    """As `read_pairs`, but a table or a JSON file need not have the targets."""
    return read_pairs(rows.without_targets(reading) or reading)


def files_to_read(files: Iterable[Path], options: Options) -> list[Path]:
    """Parallel files are read together, from the one that has the sources."""
    if options.format not in ("auto", "parallel"):
        return list(files)
    found = ((sides.sides_of(file, options) or [file])[0] for file in files)
    return list(dict.fromkeys(found))


def read_pairs(source: Path | Reading) -> Iterator[Pair]:
    return read_as(FORMATS, Reading.of(source))
