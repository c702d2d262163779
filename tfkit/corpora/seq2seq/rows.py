"""Files with a pair in each row: tables, and JSON."""

import dataclasses
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from tfkit.corpora import fields, json_objects, table
from tfkit.corpora.fields import Fields, Schema
from tfkit.corpora.reading import Column, Reading
from tfkit.corpora.separators import fitting_separators
from tfkit.corpora.seq2seq import sides
from tfkit.corpora.seq2seq.pair import Pair, pair_of
from tfkit.corpora.table_header import header_of
from tfkit.corpora.text import Line

_SCHEMA = Schema(
    {
        "source": (
            *("source", "src", "input", "source_text", "input_text", "sources", "inputs"),
            *("word", "graphemes", "lemma", "before", "from"),
        ),
        "target": (
            *("target", "tgt", "trg", "output", "target_text", "output_text", "targets", "outputs"),
            *("pronunciation", "phonemes", "phones", "transliteration", "translation", "form"),
            *("reference", "references", "after", "to"),
        ),
    },
    {"features": ("features", "msd"), **fields.SPLIT},
    re.compile(r"^(instruction|prefix|context|tags?)$|(target|reference|output)_?\d"),
)
_SOURCES = _SCHEMA._replace(required={"source": _SCHEMA.required["source"]}, lists_words=True)
_LAYOUT = (
    'Write {"source": "...", "target": "..."}, or name the keys in data.source and data.target.'
)
_LANGUAGE = re.compile("[a-z]{2}([-_][a-z]{2,4})?", re.IGNORECASE)


def has_header(reading: Reading) -> bool:
    return header_of(reading, _schema(reading)) is not None


def without_targets(reading: Reading) -> Reading | None:
    """Return a reading of the sources alone, if it is plain where they are."""
    columns = {role: x for role, x in reading.options.columns.items() if role != "target"}

    def reading_as(format: str, columns: Mapping[str, Column]) -> Reading:
        options = dataclasses.replace(reading.options, columns=columns, format=format)
        return Reading(reading.path, options, strict=reading.is_strict, unlabelled=True)

    if json_objects.is_json(reading):
        return reading_as("auto", columns)
    if reading.suffix not in (".csv", ".tsv"):
        return None
    if has_header(alone := reading_as("table", columns)):
        return alone
    if not fitting_separators(reading, counts_blanks=True):
        return reading_as("table", {})
    return alone if isinstance(columns.get("source"), int) else None


def read_table(reading: Reading) -> Iterator[Pair]:
    """A header names the columns. Without one there are two, or the settings number them."""
    has_tabs = reading.suffix == ".tsv" or reading.mostly(lambda text: "\t" in text)
    if reading.sample and not has_header(reading):
        _require_columns(reading, has_tabs)
    for line, row in table.read_table(
        reading, _schema(reading), headless="\t" if has_tabs else ","
    ):
        with reading.row():
            yield from _pairs(line, row)


def read_json(reading: Reading) -> Iterator[Pair]:
    """An entry is an object, which may hold its sides in `translation`, or a list of two texts."""
    parts = Fields(reading, schema := _schema(reading))
    for line, entry in json_objects.entries(reading, _LAYOUT):
        with reading.row():
            if isinstance(entry, list) and len(entry) == 2:
                entry = dict(zip(_SCHEMA.required, entry, strict=True))
            entry = dict(json_objects.as_object(line, entry, _LAYOUT))
            if isinstance(entry.get("translation"), dict):
                entry |= entry.pop("translation")
            row = parts(line, entry)
            if missing := [side for side in schema.required if side not in row]:
                raise line.error(f"none of {', '.join(entry)} is the {missing[0]}. {_LAYOUT}")
            yield from _pairs(line, row)


def _schema(reading: Reading) -> Schema:
    return _SOURCES if reading.is_unlabelled else _SCHEMA


def _pairs(line: Line, row: Mapping[str, Any]) -> list[Pair]:
    """Features follow the source. A list of targets gives a pair for each."""
    given, targets = [row["source"], row.get("features") or ""], row.get("target", "")
    is_list = isinstance(targets, list)
    targets = targets if is_list else [targets]
    if wrong := [x for x in (*given, *targets) if not isinstance(x, str)]:
        raise line.error(f"{json.dumps(wrong[0])[:40]} is not text. Put quotation marks around it.")
    if is_list and len(targets) > 1 and all(len(x) < 4 for x in targets):
        raise line.error(
            "the target is a list of short texts, which may be its tokens or its references. Join "
            "tokens with spaces, or give each reference a line of its own."
        )
    source, split = Line(line.place, " ".join(given)), fields.split_of(line, row)
    return [pair_of(source, Line(line.place, x), split) for x in targets or [""]]


def _require_columns(reading: Reading, has_tabs: bool) -> None:
    options = reading.options
    if not (has_tabs or reading.suffix == ".csv" or options.separator):
        # Sentences have a comma often enough, but then a space follows it.
        separators = set(fitting_separators(reading))
        if not separators - ({","} if reading.mostly(lambda text: ", " in text) else set()):
            raise sides.no_direction(reading)
    cells = re.split(r"\s*[\t,;|]\s*", reading.first.text.replace('"', ""))
    if len(cells) > 1 and not options.columns and all(map(_LANGUAGE.fullmatch, cells)):
        reading.refuse_to_guess(
            reading.first,
            "this seems to be a header of languages, which does not say which is the source. Give "
            f"--set data.source={cells[0]} --set data.target={cells[1]}, or data.format=table if "
            "it is an example.",
        )
