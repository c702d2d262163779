"""Readers of speech corpora. An example is one utterance; reading a list decodes no audio."""

import dataclasses
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from tfkit.corpora import json_objects
from tfkit.corpora.reading import VERSION, Format, Reading, always, read_as
from tfkit.corpora.speech import kaldi, lists, manifests, recordings, sphinx
from tfkit.corpora.speech.audio import is_audio, is_recording
from tfkit.corpora.speech.utterance import Utterance
from tfkit.corpora.text import Line
from tfkit.segmentation.atoms import UNSPACED

_LIST = re.compile(r"^text$|^manifest|\.(jsonl?|[ct]sv|txt)(\.gz)?$|\.(transcription|zip)$", re.I)
_NEWER_LIST = re.compile(r"\.stm$|^txt\.done\.data$", re.I)
# PaddleSpeech's raw copies, and Common Voice's tables of rejected clips and of other things.
_NOT_A_SPLIT = re.compile(
    r"\.raw$|^(invalidated|other|reported|clip_durations|\w+_sentences)\.tsv$", re.I
)
_LIBRITTS_COPY = re.compile(r"\.(book\.tsv|(normalized|original)\.txt)$")
_KALDI_COPY = re.compile(r"split\d+(utt)?")
# Another column, a time or a file's name, where a transcript was expected.
_NOT_SPOKEN = re.compile(r"[\t|]|-->|^\d+\.\d+\s|^\d+\s+\d{3,}\s|^\S+\.(wav|flac|mp3)\b|^<\?xml")
_PINYIN = re.compile(f"(?<=[{UNSPACED}]) [a-z]+[1-5]\\b")
_SAMPLED = 20


def _is_kaldi(reading: Reading) -> bool:
    path = reading.path
    return path.name in ("text", "wav.scp", "segments") and path.with_name("wav.scp").exists()


def _is_json(reading: Reading) -> bool:
    return json_objects.is_json(reading) or reading.first.text.startswith("{")


FORMATS: list[Format[Utterance]] = [
    Format(
        "recording",
        "a recording with its transcript beside it",
        lambda reading: is_audio(reading.path, reading.version),
        recordings.read_recording,
        since=1,
    ),
    Format(
        "fsdd",
        "the Free Spoken Digit Dataset",
        lambda reading: reading.suffix == ".zip",
        recordings.read_archive,
        since=1,
    ),
    Format(
        "sphinx",
        "CMU Sphinx's transcription and fileids",
        lambda reading: reading.suffix in (".transcription", ".fileids"),
        sphinx.read,
        since=1,
    ),
    Format("kaldi", "a Kaldi folder", _is_kaldi, kaldi.read_folder, since=1),
    Format("jsonl", "JSON lines", _is_json, manifests.read_json, since=1),
    Format(
        "trn",
        "NAME.wav.trn beside each recording",
        lambda x: recordings.is_trn(x.path, x.version),
        recordings.read_trn,
    ),
    Format("stm", "NIST's STM", lambda reading: reading.suffix == ".stm", lists.read_stm),
    Format("festival", 'Festival\'s ( id "text" )', lists.is_festival, lists.read_festival),
    Format(
        "ljspeech",
        "a recording's name and its text, as in LJSpeech",
        lists.separator_of,
        lists.read_ljspeech,
    ),
    Format(
        "transcript",
        "a transcript named as its recording",
        recordings.recordings_of,
        recordings.read_transcript,
    ),
    Format("table", "a table", manifests.is_table, manifests.read_rows, since=1),
    Format("list", "lines of a recording's name and its text", always, kaldi.read_list, since=1),
]

_PATHS = Format("paths", "a recording's path on each line", lists.has_paths, lists.read_paths)


def lists_recordings(path: Path) -> bool:
    """Whether a file names recordings, with their transcripts or without."""
    is_bare = path.name in ("wav.scp", "segments") or path.suffix in (".fileids", ".list", ".lst")
    return not is_audio(path) and (is_bare or is_corpus_file(path))


def is_corpus_file(path: Path, version: int = VERSION) -> bool:
    if version > 1 and _LIBRITTS_COPY.search(path.name) and any(path.parent.glob("*.trans.tsv")):
        return False
    if version > 1 and recordings.is_trn(path, version):
        return True
    if is_audio(path, version):
        digit = recordings.is_spoken_digit(path.absolute().as_posix())
        is_paired = bool(recordings.paired_names(path.parent, version))
        return digit or (is_paired and is_recording(path, version))
    if _NOT_A_SPLIT.search(path.name) or _KALDI_COPY.fullmatch(path.parent.parent.name):
        return False
    if path.suffix.lower() == ".txt" and path.stem in recordings.paired_names(path.parent, version):
        return False  # It is read with its recording.
    return bool(_LIST.search(path.name) or (version > 1 and _NEWER_LIST.search(path.name)))


def read_utterances(source: Path | Reading) -> Iterator[Utterance]:
    reading = Reading.of(source)
    if reading.is_unlabelled:
        return read_as([_PATHS, *FORMATS], reading)
    found = read_as(FORMATS, reading)
    if reading.version < VERSION:
        found = (dataclasses.replace(x, reading=reading.version) for x in found)
    sample = list(itertools.islice(found, _SAMPLED))
    odd = [utterance for utterance in sample if _NOT_SPOKEN.search(utterance.text)]
    if 2 * len(odd) > len(sample) and not reading.options.columns:
        reading.refuse_to_guess(
            Line(odd[0].place, ""),
            f"the transcript {odd[0].text[:60]!r} seems to hold other columns or times. Choose the "
            'columns, as in --set "data.columns={audio: 1, transcript: 3}", or set data.format.',
        )
    found = itertools.chain(sample, found)
    if not reading.is_first_version and sample and all(_PINYIN.search(x.text) for x in sample):
        reading.ignore(["the pinyin after each character"])
        return (dataclasses.replace(x, text=_PINYIN.sub("", x.text)) for x in found)
    return found
