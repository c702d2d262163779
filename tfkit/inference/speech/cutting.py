"""Cutting a recording into utterances at its pauses, as it comes and in constant memory.

`cut(blocks, rate, cutting)` yields the `Piece`s of mono float32 blocks, such as those that
`corpora.speech.audio.blocks(clip, rate)` gives. The settings are a config's `decoding.cutting`, or
`Cutting.of(card)`. The pieces depend neither on the sizes of the blocks nor on the gain.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tfkit.corpora.speech.audio import MAX_SECONDS
from tfkit.inference.backend import Card
from tfkit.inference.speech.activity import FRAMES_PER_SECOND, REACH, Levels, find_speech

# In frames.
_MARGIN = 22
_QUIET_STRETCH = 15
_MOST_AT_ONCE = 1000
# Of a piece's peak. It is less than one step of 16-bit audio, and more than a resampler's rounding.
_DIGITAL_SILENCE = 1e-5


class Cutting(NamedTuple):
    """The `decoding` settings of these names. The defaults are for a card that has none."""

    pause_seconds: float = 0.6
    max_utterance_seconds: float = 20.0
    uncut_seconds: float = MAX_SECONDS

    @classmethod
    def of(cls, card: Card) -> "Cutting":
        return cls(**card.get("cutting", {}))


class Piece(NamedTuple):
    start: int  # Its first sample's position.
    samples: np.ndarray


def cut(blocks: Iterable[np.ndarray], rate: int, cutting: Cutting) -> Iterator[Piece]:
    """Yield each utterance with a margin. A recording with no speech has none."""
    held: list[np.ndarray] = []
    blocks, size = iter(blocks), 0
    while size <= cutting.uncut_seconds * rate + 1 and cutting.uncut_seconds:
        if (block := next(blocks, None)) is None:
            yield from [Piece(0, np.concatenate(held))] if size else []
            return
        held.append(block)
        size += len(block)
    cutter = Cutter(rate, cutting)
    for block in itertools.chain((held.pop(0) for _ in range(len(held))), blocks):
        yield from cutter.feed(block)
    yield from cutter.finish()


class Cutter:
    """Takes one channel block by block. A piece comes a second after its speech, or a pause."""

    def __init__(self, rate: int, cutting: Cutting) -> None:
        self._measure = Levels(rate)
        self._hop = self._measure.hop
        self._pause = round(cutting.pause_seconds * FRAMES_PER_SECOND)
        self._longest = int(cutting.max_utterance_seconds * rate / self._hop)
        self._margin = min(_MARGIN, self._pause // 2)
        self._first = 0  # The first frame that is in no piece, and has not been passed over.
        self._forced_at = -1  # The last cut that was made for want of a pause.
        self._samples = np.zeros(0, np.float32)  # From the first frame on.
        self._context = 0  # The frames of `_levels` before the first.
        self._levels = self._measure(self._samples)

    def feed(self, block: np.ndarray) -> Iterator[Piece]:
        most = _MOST_AT_ONCE * self._hop
        for start in range(0, len(block), most):
            yield from self._taking(block[start : start + most], is_last=False)

    def finish(self) -> Iterator[Piece]:
        return self._taking(self._samples[:0], is_last=True)

    def _taking(self, block: np.ndarray, is_last: bool) -> Iterator[Piece]:
        self._samples = np.concatenate([self._samples, block])
        if not (len(levels := self._measure(block, is_last)) or is_last):
            return
        self._levels = np.concatenate([self._levels, levels])
        active, certain = (x[self._context :] for x in find_speech(self._levels))
        while True:
            spoken = np.flatnonzero(active)
            passed = max(0, int(spoken[0] if len(spoken) else len(active)) - self._margin)
            self._advance(passed)
            active, certain, spoken = active[passed:], certain[passed:], spoken - passed
            goes_on = self._first == self._forced_at
            if not (len(spoken) and (end := self._end(spoken, len(active), is_last))):
                return
            if goes_on or certain[:end].any():
                yield from _trimmed(self._first * self._hop, self._samples[: end * self._hop])
            self._advance(end)
            active, certain = active[end:], certain[end:]

    def _end(self, spoken: np.ndarray, frames: int, is_last: bool) -> int | None:
        """Return where the first piece ends, once no later sound can change that."""
        settled = np.inf if is_last else frames - REACH
        gaps = np.diff(spoken, append=np.inf if is_last else frames) - 1
        for last in spoken[gaps >= self._pause][:1]:
            end = min(int(last) + 1 + self._margin, frames)
            if last < settled and end <= self._longest:
                return end
        if settled < self._longest + self._pause:
            return None
        power = 10 ** (self._levels[self._context :, -1][: self._longest] / 10)
        loudness = np.convolve(power[len(power) // 2 :], np.ones(_QUIET_STRETCH), "valid")
        end = len(power) // 2 + int(loudness.argmin()) + _QUIET_STRETCH // 2
        self._forced_at = self._first + end
        return end

    def _advance(self, frames: int) -> None:
        self._first += frames
        self._samples = self._samples[frames * self._hop :]
        needless = max(0, self._context + frames - REACH)
        self._levels, self._context = self._levels[needless:], self._context + frames - needless


def _trimmed(start: int, samples: np.ndarray) -> Iterator[Piece]:
    """Without digital silence at its ends, a clip is the same piece alone as among others."""
    sizes = np.abs(samples)
    heard = np.flatnonzero(sizes > _DIGITAL_SILENCE * sizes.max(initial=0))
    if len(heard):
        yield Piece(start + int(heard[0]), samples[heard[0] : heard[-1] + 1].copy())
