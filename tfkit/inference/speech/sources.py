"""An input of any kind as a sound, and its channels as blocks at a model's rate."""

import contextlib
import numbers
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from tfkit.corpora.speech import audio
from tfkit.corpora.speech.audio.sound import Sound, no_such_channel
from tfkit.corpora.speech.utterance import Clip
from tfkit.errors import DataError, InputError, UsageError
from tfkit.inference.predictor import Given
from tfkit.inference.speech import samples

# None is the mean of all channels.
Channel = int | Literal["each"] | None


def checked_channel(channel: Any) -> Channel:
    if (
        isinstance(channel, numbers.Integral)
        and not isinstance(channel, bool)
        and int(channel) >= 0
    ):
        return int(channel)
    if channel is None or (isinstance(channel, str) and channel == "each"):
        return channel  # type: ignore[return-value]
    raise UsageError(f'The channel is a number, counted from 0, or "each"; got {channel!r}.')


class Source(NamedTuple):
    """An input, with the one channel of it that is wanted."""

    given: Given
    clip: Clip | None  # None where it is no file.
    channel: int | None

    @classmethod
    def of(cls, given: Given, channel: int | None = None) -> "Source":
        value = given.value
        if isinstance(value, Source):
            return value
        if not isinstance(value, Clip | str | os.PathLike):
            return cls(given, None, channel)
        clip = value if isinstance(value, Clip) else Clip(Path(value))
        if channel is not None:
            if clip.channel not in (None, channel):
                raise given.error(
                    f"it is listed with channel {clip.channel}, and channel {channel} is asked "
                    "for. Leave one out."
                )
            clip = clip._replace(channel=channel)
        return cls(given, clip, clip.channel)

    @property
    def start(self) -> float:
        return self.clip.start if self.clip else 0.0

    @property
    def file(self) -> str | None:
        return self.clip.file if self.clip else None

    def __str__(self) -> str:
        channel = "" if self.channel is None else f" channel {self.channel}"
        return str(self.clip or f"{self.given.place}{channel}")

    @contextlib.contextmanager
    def opened(self) -> Iterator[Sound]:
        if self.clip is None:
            value = self.given.value
            sound = value if isinstance(value, Sound) else samples.from_pair(self.given)
            if (self.channel or 0) >= sound.channels:
                raise self.given.error(f"{no_such_channel(sound.channels)}.")
            yield sound
            return
        try:
            with audio.opened(self.clip) as sound:
                yield sound
        except DataError as error:
            raise InputError(str(error), str(self)) from None

    def blocks(self, rate: int) -> Iterator[np.ndarray]:
        with self.opened() as sound:
            mono = (audio.mono(block, self.channel) for block in sound.blocks)
            yield from audio.resampled(mono, sound.rate, rate)

    def each_channel(self, channels: int) -> list["Source"]:
        """A clip that is listed with its channel keeps to that."""
        if self.channel is not None:
            return [self]
        return [Source.of(self.given, channel) for channel in range(channels)]
