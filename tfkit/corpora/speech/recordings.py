"""Corpora with no list: a text file beside each recording, or the label in its name."""

import functools
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from tfkit.corpora.reading import Reading
from tfkit.corpora.speech.audio import Recordings, archive, is_audio
from tfkit.corpora.speech.utterance import Clip, Utterance
from tfkit.corpora.text import Place, read_lines
from tfkit.errors import DataError

_TRANSCRIPT_SUFFIXES = (".txt", ".lab", ".TXT")
_SPOKEN_DIGIT = re.compile(r"(?:^|/)recordings/(\d)_([a-z]+)_(\d+)\.(?:wav|flac)$")
_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TEXT_FOLDERS = ("txt", "text", "texts", "transcripts", "transcriptions", "labels")
_TIMIT = re.compile(r"0 \d{4,} (?!.*\b\d{4,} \d{4,} )")
_TEST_TAKES = 5


def transcript_beside(audio: Path) -> Path | None:
    return next(filter(Path.is_file, map(audio.with_suffix, _TRANSCRIPT_SUFFIXES)), None)


def paired_names(folder: Path, version: int) -> frozenset[str]:
    """The stems of the folder's recordings that have a transcript beside them."""
    return _paired_names(folder.resolve(), version, folder.stat().st_mtime_ns)


@functools.lru_cache(maxsize=64)
def _paired_names(folder: Path, version: int, _changed: int) -> frozenset[str]:
    files = list(folder.iterdir())
    texts = {file.stem for file in files if file.suffix in _TRANSCRIPT_SUFFIXES}
    return frozenset(texts & {file.stem for file in files if is_audio(file, version)})


def is_spoken_digit(name: str) -> bool:
    """As the Free Spoken Digit Dataset names them: `recordings/DIGIT_SPEAKER_TAKE.wav`."""
    return bool(_SPOKEN_DIGIT.search(name))


def read_recording(reading: Reading) -> Iterator[Utterance]:
    audio = reading.path
    if transcript := transcript_beside(audio):
        text = " ".join(line.text for line in read_lines(transcript))
        if (timit := _TIMIT.match(text)) and not reading.is_first_version:
            text = text[timit.end() :]
            reading.ignore(["the range of samples before the transcript"])
        yield Utterance(Place(str(transcript), 1), Clip(audio), text)
    else:
        yield _by_name(Clip(audio), audio.resolve().as_posix())


def is_trn(path: Path, version: int) -> bool:
    return path.suffix == ".trn" and is_audio(path.with_suffix(""), version)


def read_trn(reading: Reading) -> Iterator[Utterance]:
    """THCHS-30 has the words, then their pronunciations; or else the path of such a file."""
    lines = reading.sample
    if len(lines) == 1 and lines[0].text.endswith(".trn"):
        reading.companions.append(reading.path.parent / lines[0].text)
        lines = [line for line in read_lines(reading.companions[-1]) if line.text]
    reading.used = {"transcript": "the first line"}
    reading.ignore(["the other lines"] * (len(lines) > 1))
    text = lines[0].text if lines else ""
    yield Utterance(reading.first.place, Clip(reading.path.with_suffix("")), text)


def recordings_of(reading: Reading) -> list[Path]:
    """Return those of a transcript in a tree of its own, as VCTK has `txt/` beside `wav48/`."""
    tree = next((x for x in reading.path.parents[:2] if x.name.lower() in _TEXT_FOLDERS), None)
    if tree is None or len(reading.sample) > 1:
        return []
    below = _recordings_under(
        tree.parent.resolve(), reading.version, tree.parent.stat().st_mtime_ns
    )
    return below.named(reading.path.stem) or below.named(f"{reading.path.stem}_mic1")


@functools.lru_cache(maxsize=4)
def _recordings_under(folder: Path, version: int, _changed: int) -> Recordings:
    return Recordings(folder, version)


def read_transcript(reading: Reading) -> Iterator[Utterance]:
    found = recordings_of(reading)
    if len(found) != 1:
        raise reading.first.error(f"{len(found)} recordings have its name. Keep exactly one.")
    if found[0].stem != reading.path.stem:
        reading.ignore(["the recordings of other microphones"])
    yield Utterance(reading.first.place, Clip(found[0]), reading.first.text)


def read_archive(reading: Reading) -> Iterator[Utterance]:
    path = reading.path
    try:
        names = sorted(filter(is_spoken_digit, archive(path).namelist()))
    except (OSError, zipfile.BadZipFile) as error:
        raise DataError(f"{path} is not a readable zip archive. Copy it again.") from error
    if not names:
        raise DataError(f"{path} is not the Free Spoken Digit Dataset. Unpack it first.")
    return (_by_name(Clip(path, member=name), name) for name in names)


def _by_name(clip: Clip, name: str) -> Utterance:
    place = Place(clip.file, 1)
    if not (match := _SPOKEN_DIGIT.search(name)):
        return Utterance(place, clip)
    split = "test" if int(match[3]) < _TEST_TAKES else "train"
    return Utterance(place, clip, _DIGITS[int(match[1])], match[2], split)
