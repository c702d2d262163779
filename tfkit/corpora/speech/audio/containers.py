"""The sound of M4A and video files, through PyAV."""

import contextlib
import io
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from tfkit import extras
from tfkit.corpora.speech.audio.sound import BLOCK, Sound, Undecodable
from tfkit.corpora.speech.utterance import Clip
from tfkit.errors import DataError

_OPTIONS = {
    # A playlist under another name would otherwise make FFmpeg open the files or URLs in it.
    "format_whitelist": "aac,amr,asf,avi,flv,matroska,mov,mp3,mpeg,mpegts,ogg",
    "protocol_whitelist": "none",
}
# One step of 16-bit audio. A lossy codec leaves less in a silent channel, and that is unsteady.
_RESIDUE = 2.0**-15
# In seconds.
_RUN_UP = 1.0  # A decoder needs some frames before its output is right.
_LEAST_GAP = 0.05  # Less than this is the rounding of timestamps.
_MOST_GAP = 600.0  # More than this is a clock that was set anew.


@contextlib.contextmanager
def opened(stream: io.BufferedIOBase, clip: Clip) -> Iterator[Sound]:
    """Give the first audio track from the clip's start on, timed as a player shows it."""
    try:
        import av
    except ImportError:
        raise DataError(
            f"{clip.file}: M4A and video files are read with PyAV, which is not installed. "
            + extras.how_to_install("video")
        ) from None
    try:
        with av.open(stream, "r", options=_OPTIONS, metadata_errors="ignore") as container:
            if not container.streams.audio:
                raise Undecodable("it has no audio track. Check the file")
            track, origin = container.streams.audio[0], (container.start_time or 0) / av.time_base
            if not (track.codec_context and track.rate and track.channels and track.time_base):
                raise Undecodable("its audio track cannot be decoded. Convert it")
            if clip.start > _RUN_UP:
                container.seek(int((origin + clip.start - _RUN_UP) / track.time_base), stream=track)
            rate, channels = track.rate, track.channels
            frames = _converted(container.decode(track), rate, track.layout)
            placed = _placed(frames, rate, origin + clip.start)
            yield Sound(rate, channels, _gathered(placed))
    except av.FFmpegError as error:
        raise Undecodable(
            "it is damaged, or no audio or video file. Copy it again, or convert it"
        ) from error


def _converted(frames: Iterable[Any], rate: int, layout: Any) -> Iterator[tuple[Any, np.ndarray]]:
    """Yield each frame's time and samples. A broadcast may change its format on the way."""
    import av

    def format_of(frame: Any) -> tuple[str, str, int]:
        return frame.format.name, frame.layout.name, frame.rate

    for _, alike in itertools.groupby(frames, format_of):
        resampler = av.AudioResampler("flt", layout, rate)
        for frame in itertools.chain(alike, [None]):
            for done in resampler.resample(frame):
                samples = done.to_ndarray().reshape(done.samples, -1)
                yield done.time, samples * ~(np.abs(samples).max(axis=0, initial=0) < _RESIDUE)


def _placed(
    frames: Iterable[tuple[float | None, np.ndarray]], rate: int, start: float
) -> Iterator[np.ndarray]:
    """Drop what is before `start`, and fill the gaps in the track with silence."""
    position = None
    for time, samples in frames:
        due = (position or 0) if time is None else round((time - start) * rate)
        if position is None:
            position = min(due, 0)
        if (_LEAST_GAP * rate if position else 0) < due - position < _MOST_GAP * rate:
            for at in range(max(position, 0), due, BLOCK):
                yield np.zeros((min(BLOCK, due - at), samples.shape[1]), np.float32)
            position = due
        yield samples[max(0, -position) :]
        position += len(samples)


def _gathered(frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    frames = iter(frames)
    while held := list(itertools.islice(frames, 64)):
        yield np.concatenate(held)
