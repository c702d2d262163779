"""The label of a whole sentence, such as its intent, wherever a file keeps it."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tfkit.corpora import parallel
from tfkit.corpora.fields import Schema
from tfkit.corpora.headers import heading
from tfkit.corpora.reading import Reading
from tfkit.corpora.tagged.sentence import Written
from tfkit.corpora.text import Line, read_lines
from tfkit.errors import DataError, DataWarning

# `label` is last, since it is also a name for a sentence's tags or spans.
NAMES = ("intent", "intents", "intent_label", "sentence_label", "label")
PARTNERS = dict.fromkeys(["in", "words", "tokens", "sentences", "text"], ("intent", "intents"))
_BESIDE_SEQ_IN = ("label", "intent", "seq.label")
_COMMENT = re.compile(r"#(?: *([\w.-]+) *=| +([\w.-]+):)([^\t]*)")
_NOT_TEXT = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")


def is_wanted(reading: Reading, name: str = "label") -> bool:
    """`data.ignore` drops it by its name in the file, or as `label` whatever that is."""
    return not reading.is_first_version and reading.unwanted.isdisjoint({"label", heading(name)})


def names(reading: Reading) -> list[str]:
    return list(Schema({"label": NAMES}).names(reading)["label"])


def take(reading: Reading, name: str, source: str | None = None) -> bool:
    """Account for a place that holds labels, and return whether they are to be read."""
    if wanted := is_wanted(reading, name):
        reading.used["label"] = source or name
    else:
        reading.used.pop("label", None)
        reading.ignore([source or name], aliases=("label", name))
    return wanted


def of_value(reading: Reading, line: Line, value: Any) -> str | None:
    """Several labels are joined into one by `#`, as ATIS joins them."""
    parts = [] if value is None else value if isinstance(value, list) else [value]
    if any(type(x) not in (str, int) or _NOT_TEXT.search(str(x).strip()) for x in parts):
        raise line.error(
            f"the sentence's label is {json.dumps(value)[:40]}, which is not a name. Correct it, "
            "or set data.ignore=[label] to go without sentence labels."
        )
    label = "#".join(found := sorted({str(x).strip() for x in parts} - {""}))
    if len(found) > 1:
        reading.amend("text(s) with several labels, which are read as one class", line, label)
    return label or None


def is_a_name(text: str) -> bool:
    return bool(text.strip()) and not _NOT_TEXT.search(text.strip())


def in_comment(reading: Reading, line: Line) -> str | None:
    """Return the value of a comment such as `# intent = x`, or None for any other line."""
    if not (match := _COMMENT.fullmatch(line.text.strip(" \t"))):
        return None
    key = match[1] or match[2]
    source = f"the comment '# {key}'"
    if heading(key) in reading.unwanted:
        reading.ignore([source], aliases=[key])
    if heading(key) not in names(reading) or not take(reading, key, source):
        return None
    return match[3].strip()


def in_a_file(reading: Reading) -> list[Line]:
    """Return the lines of the file that has a label for each line of the one being read."""
    path = _file_beside(reading)
    if path is None or not take(reading, path.name.removesuffix(".gz"), path.name):
        return []
    reading.companions.append(path)
    lines = list(read_lines(path))
    count, sentences = (
        max((line.place.line for line in x if line.text), default=0)
        for x in (lines, reading.lines())
    )
    if count != sentences:
        raise DataError(
            f"{path}:{min(count, sentences) + 1}: it has {count:,} lines of labels, and "
            f"{reading.path.name} has {sentences:,} of sentences. Use files that match, or set "
            "data.ignore=[label]."
        )
    return lines


def _file_beside(reading: Reading) -> Path | None:
    chosen, path = reading.options.columns.get("label"), reading.path
    usual = _BESIDE_SEQ_IN if path.name.lower().startswith("seq.") else ()
    beside = (path.parent / f"{x}{y}" for x in ([chosen] if chosen else usual) for y in ("", ".gz"))
    found = next(filter(Path.is_file, beside), None)
    return found or (None if chosen else parallel.partner(path, PARTNERS))


def checked(sentences: Iterable[Written], reading: Reading) -> Iterator[Written]:
    """Say so if only some sentences have a label, or if the one asked for is nowhere."""
    labelled, unlabelled, first = 0, 0, None
    for written in sentences:
        if written.label is None:
            unlabelled, first = unlabelled + 1, first or written.lines[0].place
        else:
            labelled += 1
        yield written
    if labelled and unlabelled:
        reading.notes["sentence(s) with no label"] += unlabelled
        message = (
            f"{first}: this sentence has no label, though {labelled:,} of the file's "
            f"{labelled + unlabelled:,} have one. Only the tags of such a sentence are used. Label "
            "each, or set data.ignore=[label] to go without labels."
        )
        warnings.warn(message, DataWarning, stacklevel=2)
    elif unlabelled and "label" in reading.options.columns and is_wanted(reading):
        raise DataError(
            f"{first}: data.columns.label is {reading.options.columns['label']!r}, but no sentence "
            "has a label there. Name the key, column, comment or file that holds them."
        )
