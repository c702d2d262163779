"""JSON lines with a sentence each: `{"tokens": ["Ada", "left"], "tags": ["B-PER", "O"]}`."""

import collections
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tfkit.corpora.tagged.sentence import Column, Wanted, Written
from tfkit.corpora.text import Line, read_lines
from tfkit.corpora.typed import within_limit

_WORD_KEYS = ("tokens", "words")
_TAG_KEYS = ("tags", "labels", "ner_tags")
_DOCUMENT_KEYS = ("document", "doc_id", "document_id")
_LAYOUT = 'Write a line such as {"tokens": ["Ada", "left"], "tags": ["B-PER", "O"]} a sentence.'
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def read(path: Path, wanted: Wanted, notes: collections.Counter[str]) -> Iterator[Written]:
    for line in read_lines(path):
        if not line.text:
            continue
        entry = _entry(line)
        words = within_limit(line, _strings(line, entry, wanted.word, _WORD_KEYS, "word_column"))
        tags = _strings(line, entry, wanted.tag, _TAG_KEYS, "column") if wanted.tagged else []
        if wanted.tagged and len(tags) != len(words):
            raise line.error(
                f"there are {len(words)} token(s) and {len(tags)} tag(s). Give each token one tag."
            )
        if words:
            document = next(
                (ascii(entry[key]) for key in _DOCUMENT_KEYS if key in entry), path.name
            )
            yield Written([line] * len(words), document, words, [x.strip() for x in tags])
        else:
            notes["line(s) with no tokens"] += 1


def _entry(line: Line) -> dict[str, Any]:
    try:
        entry = json.loads(line.text)
    except (RecursionError, ValueError) as error:
        cause = getattr(error, "msg", "it is too deep, or a number too long")
        raise line.error(f"this line is not JSON on its own ({cause}). {_LAYOUT}") from error
    if not isinstance(entry, dict):
        raise line.error(f"this is not a JSON object. {_LAYOUT}")
    return {key.strip().lower(): value for key, value in entry.items()}


def _strings(
    line: Line, entry: dict[str, Any], chosen: Column | None, usual: Sequence[str], setting: str
) -> list[str]:
    keys = usual if chosen is None else [str(chosen).lower()]
    key = next((key for key in keys if key in entry), None)
    if key is None:
        raise line.error(
            f'there is no "{keys[0]}" among the keys {list(entry)}. Add it, or set data.{setting} '
            "to the key."
        )
    values = entry[key]
    if not isinstance(values, list):
        raise line.error(f'"{key}" is not a list. {_LAYOUT}')
    for value in values:
        if not isinstance(value, str):
            raise line.error(
                f'"{key}" holds {json.dumps(value)[:40]}, which is not a string. Put quotation '
                'marks around each token, and write a tag as its name, such as "B-PER", not its id.'
            )
        if _NOT_TEXT.search(value):
            raise line.error(f'"{key}" holds {value!a}, which is not text. Correct its \\u escape.')
    return values
