"""Lines of `ID TRANSCRIPT`: a Kaldi folder, or a bare list as in LibriSpeech and AISHELL."""

import collections
import re
from collections.abc import Iterator
from pathlib import Path

from tfkit.corpora.discovery import split_of
from tfkit.corpora.reading import Reading
from tfkit.corpora.speech.audio import is_audio, locate, recordings_under
from tfkit.corpora.speech.manifests import channel, seconds
from tfkit.corpora.speech.recordings import paired_names
from tfkit.corpora.speech.utterance import Clip, Utterance
from tfkit.corpora.text import Line, read_lines

Entries = dict[str, Line]  # By id; each line's text is what follows the id.


def read_folder(reading: Reading) -> Iterator[Utterance]:
    folder, notes = reading.path.parent, reading.notes
    source, listed = "wav.scp", _entries(folder / "wav.scp")
    clips = {key: _recording(line, reading.version) for key, line in listed.items()}
    if (folder / "segments").exists():
        source, listed = "segments", _entries(folder / "segments")
        clips = {key: _segment(line, clips) for key, line in listed.items()}
    if reading.is_unlabelled and reading.path.name != "text":
        yield from (Utterance(line.place, clips[key]) for key, line in listed.items())
        return
    speakers = _entries(folder / "utt2spk") if (folder / "utt2spk").exists() else {}
    reading.used = {"audio": source, "transcript": "text"} | (
        {"speaker": "utt2spk"} if speakers else {}
    )
    for key, line in _entries(folder / "text").items():
        with reading.row():
            if key not in clips:
                raise line.error(f"{key} is not in {source}. Add it there, or remove this line.")
            speaker = speakers[key].text if key in speakers else None
            yield Utterance(line.place, clips.pop(key), line.text, speaker)
    if clips:
        notes[f"in {source} with no transcript, such as {next(iter(clips))}"] += len(clips)


def read_list(reading: Reading) -> Iterator[Utterance]:
    """Each id is the name of a recording somewhere in the list's folder, or its path from there."""
    path, notes = reading.path, reading.notes
    reading.used = {"audio": "the first field", "transcript": "the rest"}
    folder = path.parent.parent if path.parent.name.lower() == "transcript" else path.parent
    by_name = collections.defaultdict(list)
    for file in recordings_under(folder, reading.version):
        by_name[file.stem].append(file)
    entries: Entries = {}
    for key, line in _entries(path).items():
        named = locate(key, [folder, Path()], reading.version) if re.search(r"[/\\]", key) else None
        if named and named.is_file() and not reading.is_first_version:
            by_name[named.stem] = [other for other in by_name[named.stem] if other != named]
            by_name[key] = [named]
        elif is_audio(Path(key), reading.version):
            key = Path(key).stem
        if key in entries and not reading.is_first_version:
            raise line.error(f"{key} is also on line {entries[key].place.line}. Keep one.")
        entries[key] = line
    by_name = collections.defaultdict(list, {name: x for name, x in by_name.items() if x})
    if entries and not entries.keys() & by_name.keys():
        key, line = next(iter(entries.items()))
        if paired_names(path.parent, reading.version):
            raise line.error(
                f"no recording is named {path.stem}, as those of the other transcripts here are "
                "named for them. Add the recording, or remove this file."
            )
        raise line.error(
            f"{folder} has no recording named {key!r}, or as any other line starts. Start each "
            "line with a recording's name and a space, or use another of the recipe's layouts."
        )
    names_its_split = split_of(Path(path.name)) is not None
    for key, line in entries.items():
        file, *others = by_name.pop(key, [folder / key])
        if others:
            raise line.error(f"{key} may be {file} or {others[0]}. Rename or remove one.")
        librispeech = re.fullmatch(r"(\d+)-\d+-\d+", key)
        is_inside = not names_its_split and file.is_relative_to(folder)
        split = split_of(file.parent, folder) if is_inside else None
        yield Utterance(line.place, Clip(file), line.text, librispeech and librispeech[1], split)
    if by_name and not names_its_split:
        notes["recording(s) with no transcript"] += len(by_name)


def _entries(path: Path) -> Entries:
    entries: Entries = {}
    for line in read_lines(path):
        if line.text:
            key = line.fields()[0]
            if key in entries:
                raise line.error(f"{key} is also on line {entries[key].place.line}. Keep one.")
            entries[key] = line._replace(text=line.text[len(key) :].strip())
    return entries


def _recording(line: Line, version: int) -> Clip:
    if line.text.endswith("|"):
        raise line.error(
            "this is a command, and tfkit runs none. Run it yourself to write an audio file, and "
            "put that file's path here. WAV, FLAC, MP3 and OGG at any rate need no conversion."
        )
    if not line.text or re.search(r"\.ark:\d+$", line.text):
        raise line.error("expected the path of an audio file after the id. Write each as a file.")
    return Clip(locate(line.text, [Path(line.place.path).parent, Path()], version))


def _segment(line: Line, recordings: dict[str, Clip]) -> Clip:
    if len(line.fields()) not in (3, 4):
        raise line.error("expected 'UTTERANCE RECORDING START END', in seconds, and any channel.")
    recording, start, end, *rest = line.fields()
    if recording not in recordings:
        raise line.error(f"{recording} is not in wav.scp. Add it there, or remove this line.")
    clip = recordings[recording]._replace(start=seconds(line, "start", start))
    if rest:
        clip = clip._replace(channel=channel(line, rest[0]))
    if not re.fullmatch(r"-1(\.0*)?", end):  # Kaldi's mark for the end of the recording.
        clip = clip._replace(end=seconds(line, "end", end))
    if clip.end is not None and clip.end <= clip.start:
        raise line.error("the segment ends before it starts. Correct its times.")
    return clip
