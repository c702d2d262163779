"""Files of whole dialogues, in which each turn but the first is a reply."""

import itertools
import re
from collections.abc import Iterable, Iterator

from tfkit.corpora import fields, table
from tfkit.corpora.chat.pair import Pair, replies_of
from tfkit.corpora.fields import Fields, Schema
from tfkit.corpora.headers import heading
from tfkit.corpora.reading import Reading
from tfkit.corpora.table_header import header_of
from tfkit.corpora.text import Line
from tfkit.errors import DataError

_EOU = "__eou__"
_SPEAKER = re.compile(r"(#?[^\W\d][\w .'#]{0,23}):\s+(.*)")
_NUMBERED = re.compile(r"(\d{1,4}) (.*)")
_PERSONA = re.compile(r"(your|partner's) persona:")
_TURN_ROWS = Schema(
    {
        "dialogue": ("dialogue_id", "dialog_id", "conversation_id", "conv_id", "chat_id"),
        "turn": ("utterance", "text", "message", "content", "line"),
    },
    {
        "speaker": ("role", "speaker", "sender"),
        "order": ("utterance_idx", "utterance_id", "turn_id", "turn_number", "turn_index"),
        **fields.SPLIT,
    },
    re.compile("parent|in_re(sponse|ply)_to|^(reply|response)$"),
)
_PARLAI = Schema(
    {"prompt": ("text",), "reply": ("labels", "eval_labels")}, {"end": ("episode_done",)}
)


def has_eou(reading: Reading) -> bool:
    return reading.mostly(lambda text: text.endswith(_EOU) and "\t" not in text)


def read_eou(reading: Reading) -> Iterator[Pair]:
    reading.used = {"turn": f"the text before each {_EOU}"}
    for line in filter(lambda line: line.text, reading.lines()):
        texts = line.text.removesuffix(_EOU).split(_EOU)
        yield from _dialogue(reading, [line._replace(text=text) for text in texts])


def read_blocks(reading: Reading) -> Iterator[Pair]:
    reading.used = {"turn": "each line"}
    for block in _between_blank_lines(reading):
        yield from _dialogue(reading, block)


def is_conv(reading: Reading) -> bool:
    return reading.first.text == "E" and reading.mostly(lambda text: text.startswith("M "))


def read_conv(reading: Reading) -> Iterator[Pair]:
    reading.used = {"turn": "each line that starts with M"}
    lines = (line for line in reading.lines() if line.text)
    for is_a_start, run in itertools.groupby(lines, lambda line: line.text == "E"):
        turns = [line._replace(text=line.text.removeprefix("M")) for line in run]
        yield from () if is_a_start else _dialogue(reading, turns)


def has_speakers(reading: Reading) -> bool:
    names = [match[1] for line in reading.sample if (match := _SPEAKER.fullmatch(line.text))]
    are_few = len(set(names)) <= max(2, len(names) / 2)
    return len(names) >= max(2, 0.8 * len(reading.sample)) and are_few


def read_speakers(reading: Reading) -> Iterator[Pair]:
    reading.used = {"speaker": "before the colon", "turn": "after it"}
    names = {match[1].lower() for x in reading.sample if (match := _SPEAKER.fullmatch(x.text))}
    are_questions = names in ({"q", "a"}, {"question", "answer"})
    for block in _between_blank_lines(reading):
        with reading.row():
            turns = list(map(_spoken, block))
            if are_questions:
                turns = [("assistant" if name[0] == "a" else name, x) for name, x in turns]
            yield from replies_of(reading, turns)


def is_parlai(reading: Reading) -> bool:
    return reading.mostly(lambda text: re.search(r"(^|\t)text:.*\t(eval_)?labels:", text))


def read_parlai(reading: Reading) -> Iterator[Pair]:
    pick, turns = Fields(reading, _PARLAI), []
    for line in filter(lambda line: line.text, reading.lines()):
        row = pick(line, dict(cell.partition(":")[::2] for cell in line.text.split("\t")))
        if not row.keys() >= {"prompt", "reply"}:
            raise line.error("expected text: and labels:, with a tab between them.")
        reply, *others = row["reply"].split("|")
        reading.notes.update(["further label(s) of a prompt"] * len(others))
        for role, text in [("user", row["prompt"]), ("assistant", reply)]:
            text = text.replace("\\n", "\n").replace("\\t", "\t").replace("__PIPE__", "|")
            turns.append((role, line._replace(text=text)))
        if row.get("end", "").lower() in ("true", "1"):
            yield from replies_of(reading, turns)
            turns = []
    yield from replies_of(reading, turns) if turns else ()


def is_numbered(reading: Reading) -> bool:
    """As in PersonaChat and the bAbI dialogues: `1 prompt<tab>reply`, counted in each dialogue."""
    matches = [_NUMBERED.fullmatch(line.text) for line in reading.sample]
    numbers = [int(match[1]) if match else 0 for match in matches]
    counts = numbers[:1] == [1] and all(b in (1, a + 1) for a, b in itertools.pairwise(numbers))
    return counts and 2 in numbers and any("\t" in line.text for line in reading.sample)


def read_numbered(reading: Reading) -> Iterator[Pair]:
    reading.used = {"prompt": "column 1, after its number", "reply": "column 2"}
    turns: list[tuple[str, Line]] = []
    for line in filter(lambda line: line.text, reading.lines()):
        if not (match := _NUMBERED.fullmatch(line.text)):
            raise line.error("expected a number, a prompt, a tab and its reply.")
        if match[1] == "1" and turns:
            yield from replies_of(reading, turns)
            turns = []
        prompt, *rest = match[2].split("\t")
        if rest:
            reading.ignore(["the columns after the reply"] * (len(rest) > 1))
            turns += [("user", line._replace(text=prompt)), ("bot", line._replace(text=rest[0]))]
        elif (name := "persona" if _PERSONA.match(prompt) else "facts") in reading.unwanted:
            reading.ignore([name])
            reading.notes[f"line(s) of {name}"] += 1
        else:
            raise DataError(
                f"{line.place}: this line has no reply, and the replies after it may depend on it. "
                f"Set data.ignore=[{name}] to go without such lines."
            )
    yield from replies_of(reading, turns) if turns else ()


def has_turn_rows(reading: Reading) -> bool:
    found = header_of(reading, _TURN_ROWS)
    return found is not None and {"reply", "response", "answer"}.isdisjoint(found[0].headings)


def read_turn_rows(reading: Reading) -> Iterator[Pair]:
    seen = set()
    rows = table.read_table(reading, _TURN_ROWS)
    for dialogue, group in itertools.groupby(rows, lambda row: row[1]["dialogue"]):
        found = list(group)
        line, first = found[0]
        if dialogue in seen:
            raise line.error(f"dialogue {dialogue!r} began further up. Sort the rows by dialogue.")
        seen.add(dialogue)
        if all(row.get("order", "").isdecimal() for _, row in found):
            found.sort(key=lambda pair: float(pair[1]["order"]))
        # EmpatheticDialogues spells its commas out.
        texts = (at._replace(text=row["turn"].replace("_comma_", ",")) for at, row in found)
        roles = (heading(row.get("speaker", "")) for _, row in found)
        turns = list(zip(roles, texts, strict=True))
        yield from replies_of(reading, turns, fields.split_of(line, first))


def _spoken(line: Line) -> tuple[str, Line]:
    if not (match := _SPEAKER.fullmatch(line.text)):
        raise line.error(
            "expected 'Speaker: text', as on the other lines. Keep a turn on one line."
        )
    return match[1].lower(), line._replace(text=match[2])


def _between_blank_lines(reading: Reading) -> Iterator[list[Line]]:
    runs = itertools.groupby(reading.lines(), lambda line: bool(line.text))
    return (list(lines) for is_filled, lines in runs if is_filled)


def _dialogue(reading: Reading, turns: Iterable[Line]) -> list[Pair]:
    return replies_of(reading, [("", turn) for turn in turns])
