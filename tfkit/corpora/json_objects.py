"""JSON entries with their lines: one on each line, or a document that lists them."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tfkit.corpora.reading import Reading
from tfkit.corpora.text import JSON_LINES, Line, Place, format_suffix, read_text

DOCUMENT = {"document": ("document", "doc_id", "document_id")}
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_START = re.compile(r'(\[\s*)?\{\s*"[^"\t]+"\s*:')
_SPACE = re.compile(r"\s*")
_PUNCTUATION = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def is_json_lines(path: Path) -> bool:
    return format_suffix(path) in JSON_LINES


def is_json(reading: Reading) -> bool:
    start = " ".join(line.text for line in reading.sample[:3])
    return is_json_lines(reading.path) or reading.suffix == ".json" or bool(_START.match(start))


def entries(reading: Reading, layout: str) -> Iterator[tuple[Line, Any]]:
    """Yield each entry with the line that it starts on. `layout` is an error's remedy."""
    if _is_a_document(reading):
        reading.layout = "JSON"
        yield from in_document(reading.path, layout)
        return
    for line in reading.lines():
        if line.text:
            with reading.row():
                yield line, parse(line, layout)


def objects(reading: Reading, layout: str) -> Iterator[tuple[Line, dict[str, Any]]]:
    for line, entry in entries(reading, layout):
        with reading.row():
            yield line, as_object(line, entry, layout)


def parse(line: Line, layout: str) -> Any:
    try:
        return json.loads(line.text)
    except (RecursionError, ValueError) as error:
        cause = getattr(error, "msg", "it is too deep, or a number too long")
        raise line.error(f"this line is not JSON on its own ({cause}). {layout}") from error


def as_object(line: Line, entry: Any, layout: str) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise line.error(f"this is not a JSON object, or in Python a dict. {layout}")
    return entry


def in_document(path: Path, layout: str) -> Iterator[tuple[Line, Any]]:
    """Read a list of entries, an object of them by id, or one entry after another."""
    document = Line(Place(str(path), 1), read_text(path))
    number, counted = 1, 0
    for entry, start in _with_starts(document, layout):
        number, counted = number + document.text.count("\n", counted, start), start
        yield Line(Place(str(path), number), ""), entry


def document_of(line: Line, row: dict[str, Any]) -> str:
    """Return the document that the row names, or else its file's name."""
    return ascii(row["document"]) if "document" in row else Path(line.place.path).name


def strings(line: Line, values: Any, key: str, layout: str) -> list[str]:
    if not isinstance(values, list):
        raise line.error(f'"{key}" is not a list. {layout}')
    for value in values:
        if not isinstance(value, str):
            raise line.error(
                f'"{key}" holds {json.dumps(value)[:40]}, which is not a string. Give a flat '
                "list, with quotation marks around each item."
            )
        if _NOT_TEXT.search(value):
            raise line.error(f'"{key}" holds {value!a}, which is not text. Correct its \\u escape.')
    return values


def _is_a_document(reading: Reading) -> bool:
    if reading.given_lines is not None or is_json_lines(reading.path):
        return False
    try:
        first = json.loads(reading.first.text)
    except (RecursionError, ValueError):
        return True
    return isinstance(first, list) or _is_by_id(first)


def _is_by_id(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(x, dict) for x in value.values())


def _with_starts(document: Line, layout: str) -> Iterator[tuple[Any, int]]:
    text, start = document.text, 0
    while (start := _after(_SPACE, text, start)) < len(text):
        value, end = _decode(document, start, layout)
        if (by_id := _is_by_id(value)) or isinstance(value, list):
            position = start + 1
            while (position := _after(_PUNCTUATION, text, position)) < end - 1:
                start = position
                if by_id:
                    position = _after(_PUNCTUATION, text, _decode(document, position, layout)[1])
                entry, position = _decode(document, position, layout)
                yield entry, start
        else:
            yield value, start
        start = end


def _after(pattern: re.Pattern[str], text: str, position: int) -> int:
    return match.end() if (match := pattern.match(text, position)) else position


def _decode(document: Line, start: int, layout: str) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(document.text, start)
    except json.JSONDecodeError as error:
        place = document.place._replace(line=error.lineno)
        raise Line(place, "").error(f"this is not JSON ({error.msg}). {layout}") from error
    except (RecursionError, ValueError) as error:
        raise document.error(f"the JSON is too deep, or a number too long. {layout}") from error
