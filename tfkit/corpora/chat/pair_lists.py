"""Files that list prompts and replies: on alternate lines, in two columns, or in two files."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tfkit.corpora import fields, parallel, table
from tfkit.corpora.chat.pair import Pair, pairs_of
from tfkit.corpora.fields import Schema
from tfkit.corpora.reading import Reading
from tfkit.corpora.separators import fitting_separators
from tfkit.corpora.table_header import header_of
from tfkit.corpora.text import Line, readable_lines
from tfkit.errors import DataError

_PROMPT = (
    *("prompt", "question", "input", "query", "message"),
    *("user", "human", "customer", "source", "context", "q"),
)
_REPLY = (
    *("reply", "response", "answer", "output", "completion"),
    *("assistant", "bot", "agent", "target", "a"),
)
MEANINGFUL = re.compile(
    r"(instruction|context|history|system|persona|knowledge|passage)(?!_?id$)"
    r"|^input$|^label$|rejected|parent"
)
_FIRST_SCHEMA = Schema({"prompt": _PROMPT, "reply": _REPLY})
_SCHEMA = Schema(
    {
        "prompt": (*_PROMPT, "questions", "prompts", "inputs", "src"),
        "reply": (*_REPLY, "answers", "responses", "replies", "outputs", "targets", "tgt"),
    },
    {"input": (), **fields.SPLIT},
    MEANINGFUL,
)
_INSTRUCTED = Schema(
    {**_SCHEMA.required, "prompt": ("instruction",)},
    {"input": ("input", "context"), **fields.SPLIT},
    MEANINGFUL,
)
PARTNERS = {
    "src": ("tgt", "trg", "dst"),
    "source": ("target",),
    "sources": ("targets",),
    "enc": ("dec",),
    "from": ("to",),
    "input": ("output", "target"),
    "inputs": ("outputs", "targets"),
    "question": ("answer",),
    "questions": ("answers",),
    "prompt": ("reply", "response"),
    "prompts": ("replies", "responses"),
    "post": ("response",),
    "context": ("response",),
}
_LINES_SAMPLED = 20
Exchange = tuple[Line, Line, str | None]  # A prompt, its reply, and the split that it names.


def schemas(reading: Reading) -> list[Schema]:
    """Those that a row may have, the most particular first."""
    if reading.is_first_version:
        return [_FIRST_SCHEMA]
    is_off = "prompt" in reading.options.columns or "instruction" in reading.unwanted
    return [_SCHEMA] if is_off else [_INSTRUCTED, _SCHEMA]


def exchange(line: Line, row: Mapping[str, Any]) -> Exchange:
    """The prompt is the instruction, and then any input."""
    prompt = "\n".join(filter(None, [row["prompt"], row.get("input")]))
    return Line(line.place, prompt), Line(line.place, row["reply"]), fields.split_of(line, row)


def is_table(reading: Reading) -> bool:
    if reading.suffix in (".csv", ".tsv") or _has_tabs(reading):
        return True
    if reading.is_first_version:
        return False
    is_asked = reading.options.columns or reading.options.separator
    return bool(is_asked or any(header_of(reading, x) for x in schemas(reading)))


def read_table(reading: Reading) -> Iterator[Pair]:
    """A header names the columns. Without one there are two."""
    *_, plain = options = schemas(reading)
    schema = next((x for x in options if header_of(reading, x)), plain)
    separator = "," if reading.suffix != ".tsv" and not _has_tabs(reading) else "\t"
    rows = table.read_table(reading, schema, headless=separator)
    sample = list(itertools.islice(rows, _LINES_SAMPLED))
    if reading.used.get("prompt") == "column 1" and not reading.options.columns:
        _require_prompts(reading, [row["prompt"] for _, row in sample])
    return chained(reading, itertools.starmap(exchange, itertools.chain(sample, rows)))


def read_parallel(reading: Reading) -> Iterator[Pair]:
    pairs = parallel.line_pairs(reading, PARTNERS, "prompt", "reply")
    return chained(reading, ((prompt, reply, None) for prompt, reply in pairs))


def read_lines(reading: Reading) -> Iterator[Pair]:
    reading.used = {"prompt": "odd lines", "reply": "even lines"}
    if not reading.is_first_version:
        _require_no_columns_or_partner(reading)
    return chained(reading, _line_pairs(reading))


def chained(reading: Reading, exchanges: Iterable[Exchange]) -> Iterator[Pair]:
    """A prompt that repeats the reply before it goes on with that dialogue."""
    turns: list[Line] = []
    split = None
    for prompt, reply, its_split in exchanges:
        if not turns or turns[-1].text != prompt.text or its_split != split:
            yield from pairs_of(reading, turns, split)
            turns, split = [prompt], its_split
        turns.append(reply)
    yield from pairs_of(reading, turns, split)


def _has_tabs(reading: Reading) -> bool:
    tabbed = ["\t" in line.text for line in reading.sample[:_LINES_SAMPLED]]
    return 2 * sum(tabbed) > len(tabbed)


def _require_prompts(reading: Reading, cells: list[str]) -> None:
    are_ids = all(re.fullmatch(r"\w?\d+", cell) for cell in cells)
    are_speakers = len(set(cells)) <= 3 and all(re.fullmatch(r"\w+:?", cell) for cell in cells)
    if len(cells) >= 4 and (are_ids or (are_speakers and len(set(cells)) > 1)):
        reading.refuse_to_guess(
            reading.first,
            "the first column seems to hold ids or speakers, and not prompts. Add a header such as "
            "'dialogue_id,text' for a turn a row, or 'prompt,reply'.",
        )


def _require_no_columns_or_partner(reading: Reading) -> None:
    remedy = "or set data.format=lines if prompts and replies are on alternate lines."
    for separator in fitting_separators(reading, width=2):
        # Ordinary sentences have a comma often enough, but then a space follows it.
        is_prose = separator == "," and reading.mostly(lambda text: ", " in text)
        if len(reading.sample) > 2 and not is_prose:
            message = f"each line has two parts. Set data.separator={separator!r}, {remedy}"
            reading.refuse_to_guess(reading.first, message)
    name = re.split(r"([^a-z]+)", reading.path.name.lower())
    for other in reading.path.parent.iterdir():
        parts = re.split(r"([^a-z]+)", other.name.lower())
        changed = [x for x in itertools.zip_longest(name, parts, fillvalue="") if x[0] != x[1]]
        are_languages = len(changed) == 1 and all(re.fullmatch("[a-z]{2}", x) for x in changed[0])
        if are_languages and other.is_file() and _lines_in(other) == _lines_in(reading.path):
            reading.refuse_to_guess(
                reading.first,
                f"{other.name} has as many lines, so the two seem to be parallel. Put 'src' and "
                f"'tgt' in their names, {remedy}",
            )


def _lines_in(path: Path) -> int:
    try:
        return sum(1 for _ in readable_lines(path))
    except DataError:
        return -1


def _line_pairs(reading: Reading) -> Iterator[Exchange]:
    """Blank lines may part pairs. One inside a pair may be an empty turn, so it is refused."""
    for filled, lines in itertools.groupby(reading.lines(), lambda line: bool(line.text)):
        for prompt, reply in itertools.zip_longest(*[iter(lines)] * 2) if filled else ():
            if reply is None:
                raise prompt.error(
                    "this prompt has no reply on the next line, or a line above it has no partner. "
                    "Put each reply on the line after its prompt, with blank lines only between "
                    "pairs. If blank lines part whole dialogues, set data.format=dialogues."
                )
            yield prompt, reply, None
