"""Lists with a row an utterance: JSON (DeepSpeech2, NeMo, SpeechBrain and others) and tables."""

import dataclasses
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tfkit.corpora import discovery, fields, json_objects, table
from tfkit.corpora.fields import Fields, Schema
from tfkit.corpora.reading import Reading
from tfkit.corpora.records import Records
from tfkit.corpora.speech.audio import Recordings, locate
from tfkit.corpora.speech.utterance import Clip, Utterance
from tfkit.corpora.table_header import header_of
from tfkit.corpora.text import Line
from tfkit.errors import DataError

_AUDIO = (
    *("audio_filepath", "path", "file_name", "filename", "wav_filename"),
    *("audio_path", "audio", "file", "wav", "feat"),
)
_TRANSCRIPT = ("text", "sentence", "transcript", "transcription")
_SPEAKER = ("speaker", "speaker_id", "client_id", "utt2spk")
_FIRST_SCHEMA = Schema(
    {"audio": _AUDIO, "transcript": _TRANSCRIPT},
    {"speaker": _SPEAKER, "start": ("offset",), "duration": ("duration",)},
)


def _times(*words: str) -> tuple[str, ...]:
    endings = ("", "_time", "time", "_s", "_sec", "_secs", "_seconds", "_ms", "_time_ms")
    return tuple(word + ending for word in words for ending in endings)


_SCHEMA = Schema(
    {
        "audio": (*_AUDIO, "wav_path", "audio_file", "file_path", "filepath", "wav_file"),
        "transcript": (*_TRANSCRIPT, "words", "wrd", "normalized_text", "txt"),
    },
    {
        "speaker": (*_SPEAKER, "spk_id", "spk", "speakerid", "user_id"),
        "start": _times("offset", "start", "begin"),
        "end": _times("end", "stop"),
        "duration": (*_times("duration"), "length"),
        "channel": ("channel", "channel_id", "channel_selector"),
        **fields.SPLIT,
    },
    re.compile(
        r"start|begin|onset|offset|(^|_)(end|stop|from|to|t\d|times?(tamps?)?|segments|chan|track)"
        r"($|_)|(?<!num_)channel(?!s)"
    ),
)
_AUDIO_SCHEMA = _SCHEMA._replace(
    required={"audio": _SCHEMA.required["audio"]},
    optional={**_SCHEMA.optional, "transcript": _SCHEMA.required["transcript"]},
)
_LAYOUT = 'Write a line such as {"audio_filepath": "a.wav", "text": "hello"} for each utterance.'
# What a start and an end may count: seconds, milliseconds, or samples at a usual rate.
_PER_SECOND = (1, 1000, 8000, 16000, 22050, 24000, 32000, 44100, 48000)
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,3}):(\d\d(?:[.,]\d+)?)")
_ROOT = re.compile(r"^\$?\{?data_root\}?[/\\]")
AUDIO_FOLDERS = ("clips", "wavs", "wav", "audio")


def _schema(reading: Reading) -> Schema:
    if reading.is_unlabelled:
        first = header_of(reading, _AUDIO_SCHEMA)
        is_first = first and first[0].line.place == reading.first.place
        return _AUDIO_SCHEMA if is_first else _SCHEMA
    return _FIRST_SCHEMA if reading.is_first_version else _SCHEMA


def read_json(reading: Reading) -> Iterator[Utterance]:
    pick = Fields(reading, _schema(reading))
    rows = ((line, pick(line, entry)) for line, entry in json_objects.objects(reading, _LAYOUT))
    return _utterances(reading, rows)


def has_header(reading: Reading) -> bool:
    found = header_of(reading, _schema(reading))
    is_first = found and found[0].line.place == reading.first.place
    return bool(is_first or (found and not reading.is_first_version))


def is_table(reading: Reading) -> bool:
    return (
        reading.suffix in (".csv", ".tsv") or bool(reading.options.columns) or has_header(reading)
    )


def read_rows(reading: Reading) -> Iterator[Utterance]:
    """Common Voice's TSV files, and any other table."""
    return _utterances(reading, table.read_table(reading, _schema(reading)))


def with_absolute_audio(record: Any) -> Any:
    """Return a program's record, with its recording named from any working folder."""
    if not isinstance(record, Mapping):
        return record
    return {
        key: os.path.abspath(value)
        if str(key).lower() in _SCHEMA.required["audio"] and isinstance(value, str | os.PathLike)
        else value
        for key, value in record.items()
    }


def seconds(line: Line, name: str, value: Any) -> float:
    if isinstance(value, str) and (clock := _CLOCK.fullmatch(value)):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    try:
        is_european = isinstance(value, str) and re.fullmatch(r"\d+,\d\d?|0,\d+", value)
        if 0 <= (number := float(value.replace(",", ".") if is_european else value)) < math.inf:
            return number
    except (OverflowError, TypeError, ValueError):
        pass
    raise line.error(f"the {name} is {value!r}. Give a number of seconds, such as 1.5.")


def channel(line: Line, value: Any) -> int:
    letters = {"a": 0, "left": 0, "b": 1, "right": 1}
    text = str(value).lower()
    if text not in letters and not re.fullmatch(r"\d{1,2}", text):
        raise line.error(f"the channel is {value!r}. Count from 0, or name it in data.ignore.")
    return letters[text] if text in letters else int(text)


def _utterances(reading: Reading, rows: Iterable[table.Row]) -> Iterator[Utterance]:
    found: Records[Utterance] = Records()
    below = Recordings(reading.path.parent, reading.version)
    for line, row in rows:
        with reading.row():
            found.append(_utterance(reading, line, row, below))
        reading.examples = len(found)
    reading.examples = 0  # They are counted as they are yielded.
    if "start" not in reading.used and (duration := reading.used.pop("duration", None)):
        reading.ignore([duration])
    return _with_their_folders_splits(reading, found)


def _with_their_folders_splits(reading: Reading, found: Records[Utterance]) -> Iterator[Utterance]:
    """In Hugging Face's AudioFolder, one list points into `train/` and `test/`."""
    folder = reading.path.parent

    def split_of(utterance: Utterance) -> str | None:
        parent = utterance.clip.path.parent
        return discovery.split_of(parent, folder) if parent.is_relative_to(folder) else None

    is_settled = reading.is_first_version or "split" in reading.used
    if is_settled or discovery.split_named(reading.path.name):
        return iter(found)
    if "train" not in (names := set(map(split_of, found))) or len(names) == 1:
        return iter(found)
    reading.used["split"] = "each recording's folder"
    return (dataclasses.replace(utterance, split=split_of(utterance)) for utterance in found)


def _utterance(
    reading: Reading, line: Line, row: Mapping[str, Any], below: Recordings
) -> Utterance:
    if reading.is_unlabelled:
        row = {**row, "transcript": ""}
    for role, keys in _SCHEMA.required.items():
        if not isinstance(row.get(role), str):
            raise line.error(
                f'the {role} is missing or not a string. Give it as "{keys[0]}", or name its key '
                f"as data.columns.{role}."
            )
    if not row["audio"] or "\0" in row["audio"]:
        raise line.error("no audio file is named. Name one, or remove the line.")
    folder = reading.path.parent
    folders = [folder, folder / "clips", Path()]
    if not reading.is_first_version:
        folders += [folder / name for name in (*AUDIO_FOLDERS[1:], reading.path.name.split(".")[0])]
        folders.append(folder.parent)
    path = locate(_ROOT.sub("", row["audio"]), folders, reading.version)
    is_lost = not reading.is_first_version and not os.path.isfile(path)
    if is_lost and len(matches := below.named(row["audio"])) == 1:
        path = matches[0]
    is_cut = not reading.is_first_version and row.get("start") not in (None, "")
    if is_cut and {str(row[role]) for role in ("end", "duration") if role in row} == {""}:
        raise line.error("it has a start, but its end or duration is empty. Fill that in.")
    speaker = None if row.get("speaker") is None else str(row["speaker"])
    row = {role: value for role, value in row.items() if value is not None and value != ""}
    clip = Clip(path, *_stretch(reading, line, row))
    if is_lost and (archive := next(filter(_is_archive, path.parents), None)):
        clip = clip._replace(path=archive, member=path.relative_to(archive).as_posix())
    if "channel" in row:
        clip = clip._replace(channel=channel(line, row["channel"]))
    return Utterance(
        line.place, clip, row.get("transcript", ""), speaker, fields.split_of(line, row)
    )


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and os.path.isfile(path)


def _stretch(reading: Reading, line: Line, row: Mapping[str, Any]) -> tuple[float, float | None]:
    """Return the start and the end. Alone, a duration only describes the file, and is rounded."""

    def time(role: str) -> float | None:
        if role not in row:
            return None
        name = reading.used[role]
        return seconds(line, name, row[role]) / (1000 if name.lower().endswith("_ms") else 1)

    if "start" not in row and "end" not in row:
        return 0.0, None
    start, end, duration = time("start") or 0.0, time("end"), time("duration")
    if end is None:  # To NeMo, a duration of 0 is all the rest.
        is_open = duration is None or (not duration and not reading.is_first_version)
        return start, None if is_open else start + (duration or 0)
    if end <= start:
        raise line.error("the segment ends before it starts. Correct its times.")
    if not duration:
        return start, end
    unit = min(_PER_SECOND, key=lambda unit: abs((end - start) / unit - duration))
    if abs((end - start) / unit - duration) > max(0.011, 0.02 * duration):
        raise DataError(
            f"{line.place}: a start of {start:g} and an end of {end:g} do not fit a duration of "
            f"{duration:g} s. Name the column that is wrong in data.ignore."
        )
    return start / unit, end / unit
