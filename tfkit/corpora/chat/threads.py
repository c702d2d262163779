"""Corpora in which only some of the candidate replies belong to a prompt."""

from collections.abc import Iterator

from tfkit.corpora import json_objects, table
from tfkit.corpora.chat.pair import BOTS, MAX_CONTEXT, Pair, pairs_of
from tfkit.corpora.fields import Fields, Schema
from tfkit.corpora.reading import Reading
from tfkit.corpora.table_header import header_of
from tfkit.corpora.text import Line

_MESSAGE = Schema(
    {"id": ("message_id", "id"), "parent": ("parent_id",), "turn": ("text", "content", "body")},
    {"speaker": ("role",)},
)
_LAYOUT = 'Give each message a "message_id", a "parent_id" and a "text".'
_UBUNTU = Schema(
    {"prompt": ("context",), "reply": ("utterance", "ground_truth_utterance")},
    {"label": ("label",)},
)


def has_parents(reading: Reading) -> bool:
    return json_objects.is_json(reading) and reading.mostly(lambda text: '"parent_id"' in text)


def read_threads(reading: Reading) -> Iterator[Pair]:
    """Read messages that name their parents, which come before them, as in OpenAssistant."""
    pick = Fields(reading, _MESSAGE)
    before: dict[str, list[Line]] = {}  # The turns that lead up to each message, and itself.
    for line, entry in json_objects.objects(reading, _LAYOUT):
        row = pick(line, entry)
        with reading.row():
            if "id" not in row or not isinstance(row.get("turn"), str):
                raise line.error(f"this message has no id or no text. {_LAYOUT}")
            parent = row.get("parent")
            if parent is not None and str(parent) not in before:
                raise line.error(f"its parent {parent!r} is not above it. Put parents first.")
            turns = [*before.get(str(parent), [])[-MAX_CONTEXT:], Line(line.place, row["turn"])]
            before[str(row["id"])] = turns
            if str(row.get("speaker", "assistant")).lower() in BOTS:
                yield from pairs_of(reading, turns)[-1:]


def is_ubuntu(reading: Reading) -> bool:
    has_marks = reading.mostly(lambda text: "__eou__" in text)
    return has_marks and header_of(reading, _UBUNTU) is not None


def read_ubuntu(reading: Reading) -> Iterator[Pair]:
    for line, row in table.read_table(reading, _UBUNTU):
        if row.get("label", "1") in ("0", "0.0"):
            reading.notes["row(s) labelled 0, as a wrong reply"] += 1
            continue
        texts = [*row["prompt"].removesuffix("__eot__").split("__eot__"), row["reply"]]
        turns = (" ".join(text.replace("__eou__", " ").split()) for text in texts)
        yield from pairs_of(reading, [Line(line.place, turn) for turn in turns])[-1:]
