"""Finding and decoding audio files."""

import contextlib
import functools
import io
import math
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

from tfkit.corpora.speech.sound import BLOCK, NO_SOUND, NOT_FINITE, Sound, no_such_channel
from tfkit.corpora.speech.utterance import Clip
from tfkit.errors import DataError

SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".sph", ".aif", ".aiff")
# Listed so that they are reported, and not passed over.
_UNSUPPORTED = (".m4a", ".aac", ".wma", ".webm", ".amr")
MAX_SECONDS = 600  # Of a clip that is held whole.
_TOO_LONG = (
    f"it is over the limit of {MAX_SECONDS} s. Cut it up with tfkit align, or list its segments"
)
_MAX_MEMBER_BYTES = 100_000_000
# As in Kaldi, since the end of a segment is often rounded up.
_OVERSHOOT_SECONDS = 0.5


class UnreadableAudio(DataError):
    def __init__(self, clip: Clip, cause: str) -> None:
        super().__init__(f"{clip}: {cause}.")
        self.cause = cause


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES + _UNSUPPORTED and not path.name.startswith(".")


def audio_under(folder: Path) -> list[Path]:
    return sorted(filter(is_audio, folder.rglob("*")))


class Recordings:
    """The recordings anywhere under a folder, by name. It is searched on first use."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def named(self, name: str) -> list[Path]:
        """Return those whose paths end as `name` does, with or without its ending."""
        path = Path(name.replace("\\", "/"))
        found = self._by_name.get(path.stem if is_audio(path) else path.name, [])
        folders = path.parent.parts
        return [
            file for file in found if not folders or file.parent.parts[-len(folders) :] == folders
        ]

    @functools.cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for file in audio_under(self._folder):
            found.setdefault(file.stem, []).append(file)
        return found


def locate(name: str, folders: Iterable[Path]) -> Path:
    """The file in the first of `folders` that has it, if any does. Its ending may be left out."""
    paths = [folder / name.replace("\\", "/") for folder in folders]
    for ending in ("", *SUFFIXES):
        for path in paths:
            with contextlib.suppress(OSError):
                if (found := Path(f"{path}{ending}")).is_file():
                    return found
    return paths[0]


def decode(clip: Clip) -> tuple[np.ndarray, int]:
    """All of the clip's channel, or of the mean of all, as float32, and the sample rate."""
    with opened(clip) as sound:
        found, size = [], 0
        if MAX_SECONDS < (sound.seconds if clip.end is None else clip.end) - clip.start < math.inf:
            raise UnreadableAudio(clip, _TOO_LONG)
        for block in sound.blocks:
            found.append(mono(block, clip.channel))
            if (size := size + len(block)) > MAX_SECONDS * sound.rate + 1:
                raise UnreadableAudio(clip, _TOO_LONG)
    return np.concatenate(found), sound.rate


def blocks(clip: Clip, rate: int) -> Iterator[np.ndarray]:
    """Yield a clip of any length as mono float32 blocks at `rate`."""
    with opened(clip) as sound:
        yield from resampled((mono(x, clip.channel) for x in sound.blocks), sound.rate, rate)


def mono(block: np.ndarray, channel: int | None) -> np.ndarray:
    return np.asarray(block.mean(axis=1) if channel is None else block[:, channel].copy())


def load(clip: Clip, rate: int) -> np.ndarray:
    samples, own_rate = decode(clip)
    return np.concatenate(list(resampled([samples], own_rate, rate)))


def resampled(blocks: Iterable[np.ndarray], rate: int, new_rate: int) -> Iterator[np.ndarray]:
    """The blocks are float32, and all [time] or all [time, channels]."""
    if rate == new_rate:
        yield from blocks
        return
    first, size = None, 0
    for block in filter(len, blocks):
        if first is None:
            first = block[:1]
            stream = soxr.ResampleStream(rate, new_rate, first.size)
        size += len(found := stream.resample_chunk(np.ascontiguousarray(block)))
        yield found
    if first is not None:
        found = stream.resample_chunk(first[:0], last=True)
        yield found if size or len(found) else first  # A clip may be shorter than a new sample.


@functools.lru_cache(maxsize=4)
def archive(path: Path) -> zipfile.ZipFile:
    """Kept open, since opening reads the whole index."""
    return zipfile.ZipFile(path)


class _InOrder(soundfile.SoundFile):
    """soundfile seeks after each read of a file that can seek, which garbles an MP3."""

    def seekable(self) -> bool:
        return False


@contextlib.contextmanager
def _with_soundfile(stream: io.BufferedIOBase, start: float) -> Iterator[Sound]:
    def read() -> Iterator[np.ndarray]:
        if start > file.frames / file.samplerate:
            return
        if start:
            file.seek(round(start * file.samplerate))
        while len(block := file.read(BLOCK, "float32", always_2d=True)):
            yield block

    with _InOrder(stream) as file:
        yield Sound(file.samplerate, file.channels, read(), file.frames / file.samplerate)


def _stretch(clip: Clip, sound: Sound) -> Iterator[np.ndarray]:
    """Yield the checked blocks up to the clip's end, from those that begin at its start."""

    def require_within(available: float) -> None:
        if clip.start > available or (clip.end or 0) > available + _OVERSHOOT_SECONDS:
            cause = f"the recording ends at {available:.2f} s. Correct the segment's times"
            raise UnreadableAudio(clip, cause)

    require_within(sound.seconds)
    first = position = round(clip.start * sound.rate)
    stop = sys.maxsize if clip.end is None else round(clip.end * sound.rate)
    for block in sound.blocks:
        if len(block := block[: stop - position]):
            if not np.isfinite(block if clip.channel is None else block[:, clip.channel]).all():
                raise UnreadableAudio(clip, NOT_FINITE)
            yield block
        if (position := position + len(block)) >= stop:
            break
    if position == first:
        raise UnreadableAudio(clip, NO_SOUND)
    if math.isinf(sound.seconds):
        require_within(position / sound.rate)


@contextlib.contextmanager
def opened(clip: Clip) -> Iterator[Sound]:
    """Give all channels of the clip. A fault in opening or reading it is `UnreadableAudio`."""
    try:
        if not clip.path.is_file():
            raise UnreadableAudio(clip, "there is no such file. Check the path")
        with _bytes_of(clip) as stream, _with_soundfile(stream, clip.start) as sound:
            if (clip.channel or 0) >= sound.channels:
                raise UnreadableAudio(clip, no_such_channel(sound.channels))
            yield sound._replace(blocks=_stretch(clip, sound))
    except (soundfile.SoundFileError, zipfile.BadZipFile, zlib.error) as error:
        raise UnreadableAudio(
            clip, "it is damaged, or not WAV, FLAC, MP3 or OGG. Copy it again, or convert it"
        ) from error
    except OSError as error:
        raise UnreadableAudio(clip, f"{error.strerror}. Check the path") from error


def _bytes_of(clip: Clip) -> io.BufferedIOBase:
    if clip.member is None:
        return clip.path.open("rb")
    with archive(clip.path).open(clip.member) as member:
        return io.BytesIO(member.read(_MAX_MEMBER_BYTES))
