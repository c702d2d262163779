"""JSON objects with a text and a list of spans: a program's own, and doccano's."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from tfkit.corpora import fields, json_objects
from tfkit.corpora.fields import Fields, Schema
from tfkit.corpora.headers import heading
from tfkit.corpora.reading import Reading
from tfkit.corpora.tagged import labels
from tfkit.corpora.tagged.offsets.document import WORDS_KEY, Document, marks_of
from tfkit.corpora.text import Line
from tfkit.errors import DataError, DataWarning

LAYOUT = 'Write a line such as {"text": "Call Omar", "spans": [[5, 9, "PER"]]} for each text.'
TEXT = ("text", "sentence", "utterance", "content", "data")
_SPANS = ("spans", "entities", "ents", "label", "labels", "annotations", "ner")
_WORDS = ("tokens", "words", "token", "word")
_ABOUT_A_TASK = ("id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time")
_SCHEMA = Schema(
    {"word": TEXT},
    {"label": ("cats", *labels.NAMES, "accept")} | json_objects.DOCUMENT | fields.SPLIT,
)


def fits(reading: Reading, entry: Any) -> bool:
    """One that lists its words has a tag for each, or spans that count words."""
    if not isinstance(entry, dict) or not isinstance(_text(reading, entry), str):
        return False
    listed = (x for key, x in entry.items() if heading(key) in _WORDS and isinstance(x, list))
    has_words = any(isinstance(word, str) for words in listed for word in words[:1])
    if has_words and "word" not in reading.options.columns:
        return False
    is_marked = not entry.keys().isdisjoint(["annot_utt", "sentence_annotation"])
    return not is_marked and bool(_span_keys(reading, entry) or "annotation_id" in entry)


def fits_doccano(reading: Reading, entry: Any) -> bool:
    if not fits(reading, entry) or "annotation_id" in entry:
        return False
    keys = _span_keys(reading, entry)
    has_its_spans = any("start_offset" in x for key in keys for x in entry[key][:1])
    has_its_keys = isinstance(entry.get("cats"), list) or entry.keys() & {"Comments", "relations"}
    return bool(has_its_spans or has_its_keys or keys[0] in ("label", "labels"))


def texts(reading: Reading, line: Line, entry: Any) -> Iterator[str]:
    if not isinstance(text := _text(reading, json_objects.as_object(line, entry, LAYOUT)), str):
        raise line.error(
            f'there is no "text" that is a string among the keys {list(entry)}. Add it, or set '
            "data.word_column to the key."
        )
    yield text


def read(
    reading: Reading, line: Line, entry: Any, units: Sequence[str] = ("characters",)
) -> Iterator[Document]:
    (text,) = texts(reading, line, entry)
    if entry.get("answer") in ("reject", "ignore"):  # Prodigy's.
        reading.notes["text(s) that the annotator did not accept"] += 1
        return
    rest = dict(entry)
    spans = _take_spans(reading, line, rest)
    sentences = rest.pop(WORDS_KEY, None)
    if sentences is not None:
        listed = sentences if isinstance(sentences, list) else [sentences]
        sentences = [json_objects.strings(line, x, WORDS_KEY, "Remove it.") for x in listed]
    if _are_spans(rest.get("label")):  # Not the sentence's label, then.
        reading.ignore(["label"] * bool(rest.pop("label")))
    told = set(reading.ignored)
    row = Fields(reading, _SCHEMA)(line, rest)
    if "annotation_id" in entry and "label" not in row:
        _mention_choices(
            reading, line, {k: rest[k] for k in reading.ignored if k in rest.keys() - told}
        )
    marks = [mark for span in spans for mark in marks_of(reading, line, span)]
    if any(mark.quote for mark in marks):
        units = list(dict.fromkeys([*units, "utf-16"]))
    name = json_objects.document_of(line, row) if "document" in row else None
    label, split = _label(reading, line, row.get("label")), fields.split_of(line, row)
    yield Document(line, text, marks, units, name, label, split, sentences)


def read_doccano(reading: Reading, line: Line, entry: Any) -> Iterator[Document]:
    """Its page counts UTF-16 units or, as an option, graphemes. What it imported, it keeps."""
    return read(reading, line, entry, ("utf-16", "characters", "graphemes"))


def _mention_choices(reading: Reading, line: Line, entry: dict[str, Any]) -> None:
    """Label Studio's JSON-MIN writes a choice just as it does the task's own data."""
    settled = {*_ABOUT_A_TASK, *reading.unwanted}
    for key, value in entry.items() if labels.is_wanted(reading) else ():
        if heading(key) not in settled and isinstance(value, str):
            message = (
                f"{line.place}: {key!r} is not read. If it is the label of the whole text, train "
                f"with data.columns.label={key}, or export the project as JSON. If not, set "
                f"data.ignore=[{key}]."
            )
            warnings.warn(message, DataWarning, stacklevel=2)


def _text(reading: Reading, entry: dict[str, Any]) -> Any:
    by_name = {heading(key): value for key, value in entry.items()}
    return next((by_name[x] for x in _SCHEMA.names(reading)["word"] if x in by_name), None)


def _are_spans(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(x, list | dict) for x in value[:1])


def _span_keys(reading: Reading, entry: dict[str, Any]) -> list[str]:
    keys = {heading(key): key for key, value in entry.items() if _are_spans(value)}
    return [keys[x] for x in Schema({"tag": _SPANS}).names(reading)["tag"] if x in keys]


def _take_spans(reading: Reading, line: Line, entry: dict[str, Any]) -> list[Any]:
    keys = _span_keys(reading, entry)
    if not keys and "annotation_id" in entry:  # Label Studio's JSON-MIN leaves out an empty list.
        others = [key for key, value in entry.items() if value and _are_spans(value)]
        if not others:
            return []
        keys = others * ("tag" not in reading.options.columns)
    if not keys:
        wanted = reading.options.columns.get("tag", "spans")
        raise line.error(
            f'there is no list of "{wanted}" among the keys {list(entry)}. Add it, as [] if there '
            "are none, or set data.column to the key."
        )
    filled = [key for key in keys if entry[key]]
    # doccano exports the list that it was given beside its own, if their keys differ.
    if len(filled) > 1 or (filled and {"label", "entities"} <= {*keys}):
        raise DataError(
            f"{line.place}: both {keys[0]!r} and {keys[1]!r} could be its spans. Set data.column "
            "to one."
        )
    reading.used["tag"] = key = (filled or keys)[0]
    return list(entry.pop(key))


def _label(reading: Reading, line: Line, value: Any) -> str | None:
    if value is None or not labels.take(reading, reading.used["label"]):
        return None
    if isinstance(value, dict) and all(isinstance(x, int | float) for x in value.values()):
        value = [name for name, score in value.items() if score >= 0.5]  # spaCy's `cats`.
    return labels.of_value(reading, line, value)
