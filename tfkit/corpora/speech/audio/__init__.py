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

from tfkit.corpora.reading import VERSION
from tfkit.corpora.speech.audio import containers
from tfkit.corpora.speech.audio.sound import (
    BLOCK,
    NO_SOUND,
    NOT_FINITE,
    Sound,
    Undecodable,
    no_such_channel,
)
from tfkit.corpora.speech.utterance import Clip
from tfkit.errors import DataError

SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".sph", ".aif", ".aiff")
# Before this version of the reading, the first five were reported as unreadable.
_CONTAINERS_SINCE = 3
_CONTAINERS = (
    *(".m4a", ".aac", ".wma", ".webm", ".amr"),
    *(".m4b", ".mka", ".3gp", ".mp4", ".m4v", ".mov", ".mkv", ".avi", ".wmv", ".flv"),
    *(".mpg", ".mpeg", ".m2ts"),
)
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


def is_audio(path: Path, version: int = VERSION) -> bool:
    others = _CONTAINERS if version >= _CONTAINERS_SINCE else _CONTAINERS[:5]
    return path.suffix.lower() in SUFFIXES + others and not path.name.startswith(".")


def is_recording(path: Path, version: int) -> bool:
    """In a corpus, a container beside a plain audio file of its name is that one's original."""
    if version >= _CONTAINERS_SINCE and path.suffix.lower() in _CONTAINERS:
        return is_audio(path) and not any(path.with_suffix(x).is_file() for x in SUFFIXES)
    return is_audio(path, version)


def recordings_under(folder: Path, version: int) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if is_recording(path, version))


class Recordings:
    """The recordings anywhere under a folder, by name. It is searched on first use."""

    def __init__(self, folder: Path, version: int) -> None:
        self._folder, self._version = folder, version

    def named(self, name: str) -> list[Path]:
        """Return those whose paths end as `name` does, with or without its ending."""
        path = Path(name.replace("\\", "/"))
        found = self._by_name.get(path.stem if is_audio(path, self._version) else path.name, [])
        folders = path.parent.parts
        return [
            file for file in found if not folders or file.parent.parts[-len(folders) :] == folders
        ]

    @functools.cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for file in recordings_under(self._folder, self._version):
            found.setdefault(file.stem, []).append(file)
        return found


def locate(name: str, folders: Iterable[Path], version: int) -> Path:
    """The file in the first of `folders` that has it, if any does. Its ending may be left out."""
    paths = [folder / name.replace("\\", "/") for folder in folders]
    for ending in ("", *SUFFIXES, *_CONTAINERS * (version >= _CONTAINERS_SINCE)):
        for path in paths:
            with contextlib.suppress(OSError):
                if (found := Path(f"{path}{ending}")).is_file():
                    return found
    return paths[0]


def decode(clip: Clip, version: int = VERSION) -> tuple[np.ndarray, int]:
    """All of the clip's channel, or of the mean of all, as float32, and the sample rate."""
    with opened(clip, version) as sound:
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
def _decoding(stream: io.BufferedIOBase, clip: Clip, version: int) -> Iterator[Sound]:
    """Its blocks begin at the clip's start."""

    def read() -> Iterator[np.ndarray]:
        if clip.start:
            file.seek(round(clip.start * file.samplerate))
        while len(block := file.read(BLOCK, "float32", always_2d=True)):
            yield block

    try:
        file = _InOrder(stream)
    except soundfile.SoundFileError:
        if Path(clip.file).suffix.lower() not in _CONTAINERS:
            raise
        if version < _CONTAINERS_SINCE:
            cause = f"data.reading={version} reads no M4A or video. Convert it, or begin a new run"
            raise Undecodable(cause) from None
    else:
        with file:
            yield Sound(file.samplerate, file.channels, read(), file.frames / file.samplerate)
        return
    stream.seek(0)
    with containers.opened(stream, clip) as sound:
        yield sound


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
def opened(
    clip: Clip, version: int = VERSION, content: io.BufferedIOBase | None = None
) -> Iterator[Sound]:
    """Give all channels of the clip. A fault in opening or reading it is `UnreadableAudio`.

    Given its `content`, which it leaves open, it looks for no file.
    """
    try:
        source = contextlib.nullcontext(content) if content else _bytes_of(clip)
        with source as stream, _decoding(stream, clip, version) as sound:
            if (clip.channel or 0) >= sound.channels:
                raise UnreadableAudio(clip, no_such_channel(sound.channels))
            yield sound._replace(blocks=_stretch(clip, sound))
    except Undecodable as error:
        raise UnreadableAudio(clip, str(error)) from None
    except (soundfile.SoundFileError, zipfile.BadZipFile, zlib.error) as error:
        raise UnreadableAudio(
            clip,
            "it is damaged, or not WAV, FLAC, MP3 or OGG. Copy it again, or convert it. If it is "
            "M4A or video, end its name in .m4a or .mp4",
        ) from error
    except OSError as error:
        raise UnreadableAudio(clip, f"{error.strerror}. Check the path") from error


def _bytes_of(clip: Clip) -> io.BufferedIOBase:
    if not clip.path.is_file():
        raise UnreadableAudio(clip, "there is no such file. Check the path")
    if clip.member is None:
        return clip.path.open("rb")
    with archive(clip.path).open(clip.member) as member:
        return io.BytesIO(member.read(_MAX_MEMBER_BYTES))
