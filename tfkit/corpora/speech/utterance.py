"""The record of speech recognition."""

import dataclasses
from pathlib import Path
from typing import ClassVar, NamedTuple

from tfkit.corpora.reading import VERSION
from tfkit.corpora.text import Place

# From the lowest sample to the highest, where full scale is 1: three steps of 16-bit audio.
SILENCE = 1e-4


class Clip(NamedTuple):
    """A recording, or the part of it from `start` to `end` in seconds."""

    path: Path
    start: float = 0.0
    end: float | None = None
    member: str | None = None  # Where `path` is a zip archive.
    channel: int | None = None  # Counted from 0. None is the mean of all.

    @property
    def file(self) -> str:
        return str(self.path / self.member if self.member else self.path)

    def __str__(self) -> str:
        name = self.file
        if self.start or self.end is not None:
            name += f"[{self.start:g}:{'' if self.end is None else f'{self.end:g}'}]"
        return name if self.channel is None else f"{name} channel {self.channel}"


class Doubt(NamedTuple):
    """Something in a transcript that may not be written as it was spoken."""

    kind: str  # "digits", "notes", "symbols", or "skipped" for a note that rules its utterance out.
    written: str


@dataclasses.dataclass(frozen=True, slots=True)
class Utterance:
    place: Place
    clip: Clip
    text: str = ""
    speaker: str | None = None
    split: str | None = None  # Where one list covers several splits.
    has_tokens: bool = False  # Whether the text's labels are its tokens, and not its characters.
    reading: int = VERSION  # The version of the rules by which its audio is read.
    doubts: tuple[Doubt, ...] = ()
    # Known once the audio has been decoded.
    seconds: float = 0.0
    digest: bytes = b""
    is_silent: bool = False
    group_names: ClassVar = ("speaker or folder", "recording", "clip")

    @property
    def content(self) -> bytes:
        return self.digest

    @property
    def groups(self) -> tuple[str, str, str]:
        """With no speaker given, a folder is taken for one."""
        return self.speaker or str(self.clip.path.parent), self.clip.file, str(self.clip)

    def shown(self) -> str:
        name = self.clip._replace(path=Path(self.clip.path.name))
        return f"{name}: {self.text}"

    def __str__(self) -> str:
        return (
            str(self.clip) if self.place.path == self.clip.file else f"{self.clip} ({self.place})"
        )
