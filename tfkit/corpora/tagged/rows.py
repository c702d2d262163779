"""Files with a sentence in each row: JSON, tables with lists in their cells, and lines of text."""

import ast
import contextlib
import functools
import itertools
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from tfkit.corpora import fields, json_objects, parallel, table
from tfkit.corpora.fields import Fields, Schema
from tfkit.corpora.headers import heading
from tfkit.corpora.reading import Reading
from tfkit.corpora.tagged import labels, markup
from tfkit.corpora.tagged.schemes import are_span_tags
from tfkit.corpora.tagged.sentence import Written
from tfkit.corpora.text import Line, read_lines, read_text, within_limit
from tfkit.errors import DataError
from tfkit.tags import OUTSIDE, Span, spans_to_tags

_RUNNING_TEXT = ("sentence", "text", "utterance")
_FIRST_SCHEMA = Schema(
    {"word": ("tokens", "words"), "tag": ("tags", "labels", "ner_tags")}, json_objects.DOCUMENT
)
_SCHEMA = Schema(
    {
        "word": ("tokens", "words", "token", "word", *_RUNNING_TEXT),
        "tag": (
            *("tags", "labels", "ner_tags", "ner", "tag", "word_labels", "slots", "slot_labels"),
            "label",
        ),
    },
    {"marked": ("annot_utt", "sentence_annotation"), "label": labels.NAMES}
    | json_objects.DOCUMENT
    | fields.SPLIT,
)
_UNTAGGED = Schema({"word": _SCHEMA.required["word"]})
LAYOUT = 'Write a line such as {"tokens": ["Ada", "left"], "tags": ["B-PER", "O"]} a sentence.'
PARTNERS = {
    "in": ("out",),
    **dict.fromkeys(["words", "tokens", "sentences", "text"], ("tags", "labels", "slots")),
}
LABEL_FILES = ("labels.txt", "label.txt", "classes.txt", "label.json", "labels.json")
_ITEM = r"""\s*('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+\b)\s*,?"""
_LIST = re.compile(rf"\[(?:{_ITEM})*+\s*\]", re.DOTALL)
_DYGIE = 'Write {"sentences": [["Ada", "left"]], "ner": [[[0, 0, "PER"]]]} for a document.'


def read_json(
    reading: Reading, entries: Iterable[tuple[Line, Any]] | None = None
) -> Iterator[Written]:
    pick = Fields(reading, _FIRST_SCHEMA if reading.is_first_version else _SCHEMA)

    def rows() -> Iterator[table.Row]:
        for line, entry in entries or json_objects.objects(reading, LAYOUT):
            row = pick(line, json_objects.as_object(line, entry, LAYOUT))
            with reading.row():
                if isinstance(row.get("marked"), str):
                    if reading.used.get("tag") == "label" and "label" not in row:
                        row["label"], reading.used["label"] = row["tag"], reading.used.pop("tag")
                    row |= markup.without_slot_marks(row["marked"])
                for role, setting in [("word", "word_column"), ("tag", "column")]:
                    if role not in row:
                        key = reading.options.columns.get(role, _SCHEMA.required[role][0])
                        raise line.error(
                            f'there is no "{key}" among the keys {list(entry)}. Add it, or set '
                            f"data.{setting} to the key.{_by_offset(entry)}"
                        )
                if all(isinstance(row[role], str) for role in _SCHEMA.required):
                    row = _in_cells(line, row)
                yield line, row

    return _sentences(reading, rows())


def _by_offset(entry: dict[str, Any]) -> str:
    if not isinstance(entry.get("text"), str):
        return ""
    setting = ", and set data.word_column=text" * bool(entry.keys() & {"tokens", "words"})
    return f' For spans by character offset, write "spans": [[5, 9, "PER"]] or []{setting}.'


def has_spaced_tags(reading: Reading, entry: Any) -> bool:
    """Whether a JSON entry has a text, and a string with a tag for each of its words."""
    row = Fields(reading, _SCHEMA).peek(entry) if isinstance(entry, dict) else {}
    words, tags = row.get("word"), row.get("tag")
    if not (isinstance(words, str) and isinstance(tags, str)) or tags is entry.get("label"):
        return False
    return len(words.split()) == len(tags.split())


def has_sentences_in_cells(reading: Reading) -> bool:
    """Whether it is a table whose rows mostly have several words, and a tag for each."""
    trial = Reading(reading.path, reading.options, strict=True)
    found = []
    with contextlib.suppress(DataError), warnings.catch_warnings(action="ignore"):
        for _, row in itertools.islice(_table(trial), 20):
            words, tags = row["word"], row["tag"]
            is_spaced = len(tags.split()) > 1 and len(words.split()) > 1
            found.append(is_spaced or bool(_LIST.fullmatch(tags)))
    return 2 * sum(found) > len(found)


def read_table(reading: Reading) -> Iterator[Written]:
    def rows() -> Iterator[table.Row]:
        for line, row in _table(reading):
            with reading.row():
                yield line, _in_cells(line, row)

    return _sentences(reading, rows())


def read_parallel(reading: Reading) -> Iterator[Written]:
    def rows() -> Iterator[table.Row]:
        found = None
        for words, tags in parallel.line_pairs(reading, PARTNERS, "word", "tag"):
            found = labels.in_a_file(reading) if found is None else found
            label = found[words.place.line - 1].text if words.place.line <= len(found) else None
            yield words, {"word": words.fields(), "tag": tags.fields(), "label": label}

    return _sentences(reading, rows())


def read_inline(reading: Reading) -> Iterator[Written]:
    return _sentences(reading, markup.joined_rows(reading))


def is_dygie(reading: Reading) -> bool:
    return reading.mostly(lambda text: re.search(r'"sentences": ?\[\[', text) and '"ner"' in text)


def read_dygie(reading: Reading) -> Iterator[Written]:
    """A span is [first word, last word, label], and words are counted through the document."""
    pick = Fields(
        reading, Schema({"word": ("sentences",), "tag": ("ner",)}, {"document": ("doc_key",)})
    )

    def rows(line: Line, document: dict[str, Any]) -> Iterator[table.Row]:
        offset = 0
        for words, found in zip(document["word"], document["tag"], strict=True):
            spans: list[Span] = []
            for first, last, label in sorted(found, key=lambda span: (span[0], -span[1])):
                if not offset <= first <= last < offset + len(words):
                    raise ValueError
                if spans and first - offset < spans[-1].stop:
                    reading.notes["span(s) that overlap an earlier one, which is kept"] += 1
                else:
                    spans.append(Span(label, first - offset, last - offset + 1))
            yield line, document | {"word": words, "tag": spans_to_tags(spans, len(words))}
            offset += len(words)

    for line, entry in json_objects.objects(reading, _DYGIE):
        with reading.row():
            try:
                found = list(rows(line, pick(line, entry)))
            except (LookupError, TypeError, ValueError):
                raise line.error(f"its spans do not fit its sentences. {_DYGIE}") from None
            yield from _sentences(reading, found)


def read_untagged(reading: Reading) -> Iterator[tuple[Line, str | list[str]]]:
    """Yield each row's text, or its words if it lists them, from JSON or a table with a header."""
    rows: Iterable[table.Row]
    if json_objects.is_json(reading):
        pick = Fields(reading, _UNTAGGED)
        rows = ((line, pick(line, x)) for line, x in json_objects.objects(reading, LAYOUT))
    else:
        rows = table.read_table(reading, _UNTAGGED)
    for line, row in rows:
        if (value := row.get("word")) is None:
            raise line.error('there is no "text" or "tokens". Add one.')
        is_cell = isinstance(value, str) and reading.used["word"] not in _RUNNING_TEXT
        yield line, _in_cell(line, value) if is_cell else value


def has_text_column(reading: Reading) -> bool:
    """Whether a header names a column whose cells mostly hold several words."""
    trial, found = Reading(reading.path, reading.options, strict=True), []
    with contextlib.suppress(DataError):
        for _, row in itertools.islice(table.read_table(trial, _UNTAGGED), 20):
            found.append(" " in row["word"])
    is_a_table = bool(trial.ignored) or reading.suffix in (".csv", ".tsv")
    return is_a_table and 2 * sum(found) > len(found)


def _table(reading: Reading) -> Iterator[table.Row]:
    return table.read_table(reading, _SCHEMA, headless="\t")


def _in_cells(line: Line, row: dict[str, Any]) -> dict[str, Any]:
    if re.match(r"""[^\[].*\[['"].*['"], ['"]""", row["word"]):
        raise line.error("there is other text around the list of words. Remove it.")
    if re.match(r"""\[\s*(\{\s*["']|\[\s*\d)""", row["tag"]):
        raise line.error(
            "its spans are by character offset, which are not read from a table. Export them as "
            "JSON or JSON lines."
        )
    return row | {role: _in_cell(line, row[role]) for role in _SCHEMA.required}


def _in_cell(line: Line, cell: str) -> list[Any]:
    """Read a list as JSON, Python or NumPy writes it, or else words between spaces."""
    with contextlib.suppress(RecursionError, ValueError):
        if isinstance(found := json.loads(cell), list):
            return found
    if not re.match(r"""\[\s*['"\d]""", cell) or not cell.endswith("]"):
        return Line(line.place, cell.replace("\n", " ")).fields()
    with contextlib.suppress(SyntaxError, ValueError):
        if _LIST.fullmatch(cell):
            return [ast.literal_eval(item) for item in re.findall(_ITEM, cell[1:], re.DOTALL)]
    raise line.error(f"the list {cell[:40]!r} is cut short or malformed. Save the rows as JSON.")


def _sentences(reading: Reading, rows: Iterable[table.Row]) -> Iterator[Written]:
    names = functools.cache(lambda: _label_names(reading))
    for line, row in rows:
        with reading.row():
            keys = [reading.used.get(role, role) for role in ("word", "tag")]
            words = within_limit(line, json_objects.strings(line, row["word"], keys[0], LAYOUT))
            tags = row["tag"]
            if isinstance(tags, list) and any(type(tag) is int for tag in tags):
                tags = [_named(line, keys[1], tag, names()) for tag in tags]
            tags = [tag.strip() for tag in json_objects.strings(line, tags, keys[1], LAYOUT)]
            if len(tags) != len(words):
                raise line.error(
                    f"there are {len(words)} token(s) and {len(tags)} tag(s). Give each token one "
                    "tag."
                )
            label = _label(reading, line, row.get("label"), len(words))
            if words[:1] + words[-1:] == ("BOS", "EOS") and not reading.is_first_version:
                reading.ignore(["BOS and EOS"])
                is_atis = label is None and tags[-1] != OUTSIDE
                if is_atis and labels.take(reading, "label", "the tag of EOS"):
                    label = labels.of_value(reading, line, tags[-1])
                words, tags = words[1:-1], tags[1:-1]
            if words:
                document, split = json_objects.document_of(line, row), fields.split_of(line, row)
                yield Written([line] * len(words), document, words, tags, split, label=label)
            else:
                reading.notes["line(s) with no tokens"] += 1


def _label(reading: Reading, line: Line, value: Any, length: int) -> str | None:
    if value is None:
        return None
    key = reading.used["label"]
    if heading(key) == "label" and "label" not in reading.options.columns:
        is_listed = isinstance(value, str) and _LIST.fullmatch(value)
        is_spaced = isinstance(value, str) and len(value.split()) == length > 1
        if isinstance(value, list) or is_listed or (is_spaced and are_span_tags(value.split())):
            reading.ignore([reading.used.pop("label")])  # It is a second set of tags.
            return None
    return labels.of_value(reading, line, value) if labels.take(reading, key) else None


def _label_names(reading: Reading) -> Sequence[str]:
    """Return the tags in order of id, from the settings or from a file beside the corpus."""
    if reading.options.labels:
        return reading.options.labels
    folders = (reading.path.parent, reading.path.parent.parent)
    path = next(filter(Path.is_file, (x / name for x in folders for name in LABEL_FILES)), None)
    if path is None or reading.given_lines is not None:
        return []
    reading.companions.append(path)
    reading.used["tag names"] = path.name
    if path.suffix == ".txt":
        names = [line.text for line in read_lines(path) if line.text]
    else:
        names = _in_order_of_id(path)
    if not names or len(set(names)) < len(names) or any(len(x.split()) != 1 for x in names):
        raise DataError(f"{path} should list each tag once, in order of id. Or set data.labels.")
    return names


def _in_order_of_id(path: Path) -> list[str]:
    with contextlib.suppress(AttributeError, KeyError, RecursionError, ValueError):
        found = json.loads(read_text(path))
        if isinstance(found, dict):  # Either way round.
            pairs = ((k, x) if isinstance(x, str) else (x, k) for k, x in found.items())
            by_id = {str(number): name for number, name in pairs}
            found = [by_id[str(number)] for number in range(len(by_id))]
        return list(map(str, found)) if isinstance(found, list) else []
    return []


def _named(line: Line, key: str, tag: Any, names: Sequence[str]) -> str:
    if not names:
        raise DataError(
            f'{line.place}: "{key}" holds {tag}, which is not a string. List the tags in order of '
            "id, as data.labels=[O,B-PER,...] or a line each in labels.txt beside this file."
        )
    if type(tag) is not int or not 0 <= tag < len(names):
        raise line.error(f"the tag {tag!r} is not an id from 0 to {len(names) - 1}. Correct it.")
    return names[tag]
