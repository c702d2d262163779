"""Lists of utterances with fixed fields and no header: LJSpeech, Festival and STM."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from tfkit.corpora.reading import Reading
from tfkit.corpora.separators import describe
from tfkit.corpora.speech.audio import is_audio, locate
from tfkit.corpora.speech.manifests import AUDIO_FOLDERS, channel, has_header, seconds
from tfkit.corpora.speech.utterance import Clip, Utterance
from tfkit.corpora.text import Line
from tfkit.errors import DataError

_FESTIVAL = re.compile(r'\(\s*(\S+)\s+"(.*)"\s*\)')
_STM = re.compile(r"(\S+)\s+(\S+)\s+(\S+)\s+(\S+)\s+(\S+)\s*(?:<[^\s<>]*,[^\s<>]*>|<o?>)?\s*(.*)")
_UNSCORED = "ignore_time_segment_in_scoring"


def separator_of(reading: Reading) -> str | None:
    """Return what follows a recording's name on each line, if nothing else names the columns."""
    if reading.options.columns or has_header(reading):
        return None
    if reading.mostly(lambda text: re.match(r"([^|\s]+|[^|\t]+\.\w{3,4}) *\|", text)):
        return "|"
    for separator in "\t:" if reading.suffix == ".tsv" else ":":
        name, _, rest = reading.first.text.partition(separator)
        if rest and len(name) < 200 and _recording(reading, name).is_file():
            return separator
    return None


def read_ljspeech(reading: Reading) -> Iterator[Utterance]:
    """The third field spells the second out. Speech synthesis has the speaker second instead."""
    separator = separator_of(reading) or "|"
    most = 1 if separator == ":" else -1  # A transcript may have a colon of its own.
    rows = [line.text.split(separator, most) for line in reading.sample]
    width = len(rows[0])
    is_id = [
        all(re.fullmatch(r"[\w.-]*\d[\w.-]*", x[i]) for x in rows if len(x) > i) for i in (1, -1)
    ]
    is_a_time = width == 3 and re.fullmatch(r"\d*\.\d+", rows[0][1])
    if width > 3 or (width == 3 and is_id[1]) or is_a_time:
        raise DataError(
            f"{reading.first.place}: no header says which of its {width} columns is the "
            'transcript. Number them, as in --set "data.columns={audio: 1, transcript: 2}".'
        )
    has_speaker = width == 3 and is_id[0]
    reading.layout += f", split by {describe(separator)}"
    reading.used = {"audio": "column 1", "transcript": f"column {width}"}
    if has_speaker:
        reading.used["speaker"] = "column 2"
    elif width == 3:
        reading.ignore(["column 2"])
    for line in filter(lambda line: line.text, reading.lines()):
        with reading.row():
            name, *others = (cell.strip() for cell in line.text.split(separator, most))
            if len(others) != width - 1:
                raise line.error(
                    f"expected {width} fields between {separator!r}, as on the first line."
                )
            text = others[-1] or ("" if has_speaker else others[0])
            clip = Clip(_recording(reading, name))
            yield Utterance(line.place, clip, text, others[0] if has_speaker else None)


def has_paths(reading: Reading) -> bool:
    if reading.suffix in (".zip", ".fileids") or is_audio(reading.path):
        return False
    first = reading.first.text
    return is_audio(Path(first)) and os.path.isfile(_recording(reading, first))


def read_paths(reading: Reading) -> Iterator[Utterance]:
    for line in filter(lambda line: line.text, reading.lines()):
        yield Utterance(line.place, Clip(_recording(reading, line.text)))


def is_festival(reading: Reading) -> bool:
    return bool(_FESTIVAL.fullmatch(reading.first.text))


def read_festival(reading: Reading) -> Iterator[Utterance]:
    reading.used = {"audio": "the id", "transcript": "the quoted text"}
    for line in filter(lambda line: line.text, reading.lines()):
        with reading.row():
            if not (match := _FESTIVAL.fullmatch(line.text)):
                raise line.error('expected ( id "text" ), as on the first line.')
            text = match[2].replace('\\"', '"')
            yield Utterance(line.place, Clip(_recording(reading, match[1])), text)


def read_stm(reading: Reading) -> Iterator[Utterance]:
    roles = ("audio", "channel", "speaker", "start", "end")
    reading.used = {role: f"field {n}" for n, role in enumerate(roles, 1)} | {
        "transcript": "the rest"
    }
    for line in reading.lines():
        if line.text and not line.text.startswith(";;"):
            with reading.row():
                if _UNSCORED in line.text.lower():
                    reading.notes["segment(s) marked as not to be scored"] += 1
                else:
                    yield _segment(reading, line)


def _segment(reading: Reading, line: Line) -> Utterance:
    if not (match := _STM.fullmatch(line.text)):
        raise line.error("expected 'RECORDING CHANNEL SPEAKER START END TEXT'.")
    name, side, speaker, start, end, text = match.groups()
    number = channel(line, side) - side.isdecimal()  # Its numbers start at 1.
    times = seconds(line, "start", start), seconds(line, "end", end)
    clip = Clip(_recording(reading, name), *times, channel=max(number, 0))
    return Utterance(line.place, clip, re.sub(r"(?<=\w)\(\d\)|\{\w+\}", "", text), speaker)


def _recording(reading: Reading, name: str) -> Path:
    folder = reading.path.parent
    beside = [parent / x for parent in (folder, folder.parent) for x in (*AUDIO_FOLDERS, "sph")]
    return locate(name.strip().replace("\0", ""), [folder, *beside, Path()], reading.version)
