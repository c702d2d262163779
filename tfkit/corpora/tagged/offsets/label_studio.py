"""Label Studio's JSON export: tasks, each with its data and the annotations that people made."""

import json
from collections.abc import Iterator
from typing import Any

from tfkit.corpora import fields, json_objects
from tfkit.corpora.fields import Fields, Schema
from tfkit.corpora.headers import heading
from tfkit.corpora.reading import Reading
from tfkit.corpora.tagged import labels
from tfkit.corpora.tagged.offsets.document import Document, marks_of
from tfkit.corpora.tagged.offsets.objects import TEXT
from tfkit.corpora.text import Line
from tfkit.errors import DataError

LAYOUT = "Export the project from Label Studio as JSON."
_ABOUT = Schema({}, json_objects.DOCUMENT | fields.SPLIT)
Json = dict[str, Any]


def fits(reading: Reading, entry: Any) -> bool:
    if not (isinstance(entry, dict) and isinstance(entry.get("data"), dict)):
        return False
    has_annotations = not entry.keys().isdisjoint(["annotations", "completions", "predictions"])
    return has_annotations or entry.keys() <= {"id", "data", "meta"}


def texts(reading: Reading, line: Line, entry: Any) -> Iterator[str]:
    key = _text_key(reading, line, entry)
    yield entry["data"][key]


def require_chosen_control(reading: Reading) -> None:
    """A task may lack a control, so a wrong name shows only once all are read."""
    if "tag" in reading.options.columns and "tag" not in reading.used and reading.ignored:
        raise DataError(
            f"{reading.path}: data.column is {reading.options.columns['tag']!r}, but no task has "
            f"spans of that name. Give one of: {', '.join(reading.ignored)}."
        )


def read(reading: Reading, line: Line, entry: Any) -> Iterator[Document]:
    key = reading.used["word"] = _text_key(reading, line, entry)
    data = dict(entry["data"])
    text, row = data.pop(key), Fields(reading, _ABOUT)(line, data)
    reading.ignore(["predictions"] * bool(entry.get("predictions")))
    if (results := _results(reading, line, entry)) is None:
        return
    spans, choices = [], {}
    for result in results:
        kind, control = result.get("type", "labels"), str(result.get("from_name", "label"))
        value = json_objects.as_object(line, result.get("value", {}), LAYOUT)
        if str(kind).endswith("labels") and _is_chosen(reading, "tag", control):
            reading.used["tag"] = control
            spans.append(value)
        elif kind == "choices" and "start" not in value and _is_chosen(reading, "label", control):
            if labels.take(reading, control):
                choices[control] = value.get("choices")
        else:
            reading.ignore([control if "from_name" in result else f"each {kind}"])
    if len(choices) > 1:
        raise DataError(
            f"{line.place}: {' and '.join(choices)} could each be the sentence's label. Set "
            "data.columns.label to one, or data.ignore=[label]."
        )
    marks = [mark for span in spans for mark in marks_of(reading, line, span)]
    name = json_objects.document_of(line, row) if "document" in row else None
    label = labels.of_value(reading, line, next(iter(choices.values()), None))
    # Early versions counted UTF-16 units.
    yield Document(
        line, text, marks, ("characters", "utf-16"), name, label, fields.split_of(line, row)
    )


def _text_key(reading: Reading, line: Line, entry: Any) -> str:
    task = json_objects.as_object(line, entry, LAYOUT)
    data = json_objects.as_object(line, task.get("data"), LAYOUT)
    keys = {heading(key): key for key, value in data.items() if isinstance(value, str)}
    names = Schema({"word": (*TEXT, *list(keys) * (len(keys) == 1))}).names(reading)["word"]
    if (key := next((keys[name] for name in names if name in keys), None)) is None:
        raise line.error(
            f"the task's text is not among the keys {list(data)} of its data. Set "
            "data.word_column to the key."
        )
    return key


def _is_chosen(reading: Reading, role: str, control: str) -> bool:
    return heading(control) in Schema({role: (heading(control),)}).names(reading)[role]


def _results(reading: Reading, line: Line, task: Json) -> list[Json] | None:
    """Return those of the annotation that is marked as ground truth, or else of the latest."""
    annotations = _objects(line, task.get("annotations", task.get("completions")))
    done = [x for x in annotations if not (x.get("was_cancelled") or x.get("skipped"))]
    if not done:
        reading.notes["skipped task(s)" if annotations else "task(s) with no annotation"] += 1
        return None
    done.sort(key=lambda x: (bool(x.get("ground_truth")), str(x.get("updated_at") or "")))
    found = [_objects(line, x.get("result")) for x in done]
    said = {frozenset(json.dumps(x.get("value"), sort_keys=True) for x in y) for y in found}
    if len(said) > 1 and not done[-1].get("ground_truth"):
        what = "task(s) whose annotations differ, of which the latest is read"
        reading.amend(what, line, f"task {task.get('id')!r}, annotation {done[-1].get('id')!r}")
    return found[-1]


def _objects(line: Line, value: Any) -> list[Json]:
    listed = value if isinstance(value, list) else [] if value is None else [value]
    return [json_objects.as_object(line, x, LAYOUT) for x in listed]
