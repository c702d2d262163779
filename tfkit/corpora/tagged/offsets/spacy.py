"""spaCy's training data: pairs of a text and its annotations, or the paragraphs of version 2."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from tfkit.corpora import json_objects
from tfkit.corpora.reading import Reading
from tfkit.corpora.tagged.offsets import objects
from tfkit.corpora.tagged.offsets.document import WORDS_KEY, Document
from tfkit.corpora.text import Line
from tfkit.tags import tags_to_spans

LAYOUT = 'Write ["Call Omar", {"entities": [[5, 9, "PER"]]}] for each text.'


def fits(reading: Reading, entry: Any) -> bool:
    if isinstance(entry, dict):
        return isinstance(entry.get("paragraphs"), list) or any(map(_is_a_pair, _listed(entry)))
    return _is_a_pair(entry)


def texts(reading: Reading, line: Line, entry: Any) -> Iterator[str]:
    return (x["text"] for x in _objects(line, entry, tagged=False))


def read(reading: Reading, line: Line, entry: Any) -> Iterator[Document]:
    for found in _objects(line, entry, tagged=True):
        yield from objects.read(reading, line, found)


def _is_a_pair(entry: Any) -> bool:
    return isinstance(entry, list) and list(map(type, entry)) == [str, dict]


def _listed(entry: dict[str, Any]) -> list[Any]:
    """The NER Annotator lists its pairs under a key, with null for a text that was skipped."""
    found = entry.get("annotations")
    return [x for x in found if x is not None] if isinstance(found, list) else []


def _objects(line: Line, entry: Any, *, tagged: bool) -> list[dict[str, Any]]:
    if isinstance(entry, dict) and "paragraphs" in entry:
        named = {"document": entry["id"]} if "id" in entry else {}
        try:
            return [_paragraph(line, x, tagged=tagged) | named for x in entry["paragraphs"]]
        except (AttributeError, LookupError, TypeError):
            raise line.error(
                'expected paragraphs of "sentences", whose "tokens" each have "orth" and "ner". '
                "Add what is missing."
            ) from None
    pairs = (_listed(entry) if isinstance(entry, dict) else []) or [entry]
    if not all(map(_is_a_pair, pairs)):
        raise line.error(f"this is not a text with its annotations. {LAYOUT}")
    return [{**annotations, "text": text} for text, annotations in pairs]


def _paragraph(line: Line, paragraph: dict[str, Any], *, tagged: bool) -> dict[str, Any]:
    sentences = [[x for x in y["tokens"] if x["orth"].strip()] for y in paragraph["sentences"]]
    tokens = list(itertools.chain(*sentences))
    pieces = [x["orth"] + " " * bool(x.get("space", True)) for x in tokens]
    found: dict[str, Any] = {"text": "".join(pieces)}
    if not tagged:
        return {"text": paragraph.get("raw") or found["text"]}
    tags = json_objects.strings(line, [x["ner"] for x in tokens], "ner", "")
    for tag in tags:
        if not re.fullmatch("O|[BILU]-.+", tag):
            raise line.error(f"the tag {tag!r} is not O or a span's, such as U-PER. Correct it.")
    starts = list(itertools.accumulate(map(len, pieces), initial=0))
    spans = tags_to_spans({"L": "E", "U": "S"}.get(tag[0], tag[0]) + tag[1:] for tag in tags)
    found["entities"] = [[starts[start], starts[stop], label] for label, start, stop in spans]
    if cats := paragraph.get("cats"):
        found["cats"] = {x["label"]: x["value"] for x in cats}
    return found | {WORDS_KEY: [[x["orth"] for x in y] for y in sentences]}
