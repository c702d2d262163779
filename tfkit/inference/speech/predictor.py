"""The predictor of a CTC speech recogniser."""

import copy
import functools
import itertools
import numbers
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tfkit.corpora import speech
from tfkit.corpora.reading import Reading
from tfkit.corpora.speech import audio
from tfkit.corpora.speech.alphabet import Alphabet
from tfkit.corpora.text import Place
from tfkit.corpora.words import words
from tfkit.errors import InputError
from tfkit.inference.backend import Arrays, batches_by_length
from tfkit.inference.ngram.decoder import open_search
from tfkit.inference.ngram.search import BeamSearch
from tfkit.inference.predictor import Given, Predictor
from tfkit.inference.results import CONFIDENCE_DIGITS
from tfkit.inference.speech.alignment import align
from tfkit.inference.speech.cutting import Cutting, Piece, cut
from tfkit.inference.speech.results import AsrResult, Segment, Word
from tfkit.inference.speech.sources import Channel, Source, checked_channel

_BATCH_SECONDS = 160
_POOL_SECONDS = 2 * _BATCH_SECONDS  # The audio that is held, to be sorted into batches.
T = TypeVar("T")


class Recording(NamedTuple):
    source: Source
    pieces: Iterator[Piece]  # Those of a long recording are read as they are needed.
    size: int


class Heard(NamedTuple):
    """What the back end made of a piece. Times are in seconds from the start of its file."""

    start: float
    end: float
    outputs: Arrays

    @property
    def log_probs(self) -> np.ndarray:
        return self.outputs["log_probs"][: self.outputs["steps"]]


class SpeechPredictor(Predictor[Recording]):
    """Its card has `sample_rate`, `characters`, `cutting` and `step_seconds`, between outputs.

    With a language model it also has that file, and the settings of the `search`.
    """

    window_size = _POOL_SECONDS
    channel: Channel = None

    @functools.cached_property
    def search(self) -> BeamSearch | None:
        return open_search(self.card)

    @functools.cached_property
    def alphabet(self) -> Alphabet:
        return Alphabet(self.card.get("characters", ()))

    def hearing(self, channel: Channel) -> "SpeechPredictor":
        """Return a predictor of that channel, which shares this one's model."""
        other = copy.copy(self)
        other.channel, other.search = checked_channel(channel), self.search
        return other

    def is_one_input(self, value: Any) -> bool:
        is_pair = isinstance(value, tuple) and any(isinstance(x, numbers.Real) for x in value[:2])
        is_sound = isinstance(value, np.ndarray) and value.dtype.kind in "fiu"
        return is_pair or is_sound or super().is_one_input(value)

    def names_file(self, argument: str) -> bool:
        return True

    def file_of_inputs(self, value: Any) -> Path | None:
        if not isinstance(value, str | os.PathLike) or not os.fspath(value):
            return None
        path = Path(value)
        is_list = os.path.isfile(path) and speech.lists_recordings(path)
        return path if is_list or os.path.isdir(path) else None

    def read(self, path: Path) -> Iterable[Given]:
        """The recordings in a folder, or those that a list names."""
        if path.is_dir():
            files = sorted(filter(audio.is_audio, path.rglob("*")))
            return (Given(Place(str(file), 1), file) for file in files)
        listed = speech.read_utterances(Reading(path, strict=True, unlabelled=True))
        return (Given(found.place, found.clip) for found in listed)

    def parts(self, given: Given) -> list[Given]:
        if self.channel != "each":
            return [given._replace(value=Source.of(given, self.channel))]
        with (source := Source.of(given)).opened() as sound:
            return [given._replace(value=x) for x in source.each_channel(sound.channels)]

    def prepare(self, given: Given) -> Recording:
        """A short recording is read now, so that the program may then change or remove it."""
        source, rate = Source.of(given), self.card["sample_rate"]
        pieces, first, seconds = cut(source.blocks(rate), rate, Cutting.of(self.card)), [], 0.0
        for piece in pieces:
            first.append(piece)
            if (seconds := seconds + len(piece.samples) / rate) > _BATCH_SECONDS:
                break
        taken = (first.pop(0) for _ in range(len(first)))
        return Recording(source, itertools.chain(taken, pieces), round(seconds) + 1)

    def answer(self, items: Sequence[Recording]) -> list[AsrResult | InputError]:
        found: list[list[AsrResult]] = [[] for _ in items]
        errors: dict[int, InputError] = {}

        def pieces() -> Iterator[tuple[int, float, Piece]]:
            for position, item in enumerate(items):
                try:
                    yield from ((position, item.source.start, piece) for piece in item.pieces)
                except InputError as error:
                    errors[position] = error

        for position, heard in self.hear(pieces()):
            found[position].append(self.utterance(items[position].source, heard))
        return [errors.get(i) or self._whole(x.source, found[i]) for i, x in enumerate(items)]

    def hear(self, pieces: Iterable[tuple[T, float, Piece]]) -> Iterator[tuple[T, Heard]]:
        """Run the model on pieces, each after a key and its clip's start, and keep their order."""
        rate, pieces = self.card["sample_rate"], iter(pieces)
        while True:
            pool, size = [], 0
            while size < _POOL_SECONDS * rate and (entry := next(pieces, None)):
                pool.append(entry)
                size += len(entry[2].samples)
            if not pool:
                return
            outputs = self._outputs([piece.samples for _, _, piece in pool])
            for position, (key, offset, piece) in enumerate(pool):
                start = offset + piece.start / rate
                yield key, Heard(start, start + len(piece.samples) / rate, outputs.pop(position))

    def utterance(self, source: Source, heard: Heard) -> AsrResult:
        if "log_probs" in heard.outputs:
            labels = heard.outputs["labels"][: heard.outputs["label_lengths"]].tolist()
            labels = self.search(heard.log_probs) if self.search else labels
            text, timed = self.alphabet.decode(labels), self._timed(heard, labels)
        else:
            text = str(heard.outputs["text"])
            timed = [Word(word, None, None, None) for word in words(text)]
        segment = Segment(text, round(heard.start, 2), round(heard.end, 2), mean_confidence(timed))
        return _result(source, text, [segment], timed)

    def _whole(self, source: Source, utterances: list[AsrResult]) -> AsrResult:
        text = self.alphabet.joined(x.text for x in utterances)
        segments = [segment for x in utterances for segment in x.segments]
        return _result(source, text, segments, [word for x in utterances for word in x.words])

    def _outputs(self, clips: list[np.ndarray]) -> dict[int, Arrays]:
        found = {}
        lengths = np.array([len(clip) for clip in clips], np.int32)
        for batch in batches_by_length(lengths.tolist(), _BATCH_SECONDS * self.card["sample_rate"]):
            padded = np.zeros((len(batch), lengths[batch[-1]]), np.float32)
            for row, position in enumerate(batch):
                padded[row, : lengths[position]] = clips[position]
            outputs = self.backend({"audio": padded, "lengths": lengths[batch]})
            for row, position in enumerate(batch):
                found[position] = {name: output[row] for name, output in outputs.items()}
        return found

    def _timed(self, heard: Heard, labels: list[int]) -> list[Word]:
        log_probs = heard.log_probs
        steps = align(log_probs, labels)
        peaks = [log_probs[at, label].max() for at, label in zip(steps, labels, strict=True)]

        def seconds(step: int) -> float:
            return round(min(heard.start + step * float(self.card["step_seconds"]), heard.end), 2)

        return [
            Word(
                word.word,
                seconds(steps[word.start].start),
                seconds(steps[word.stop - 1].stop),
                round(float(np.exp(sum(peaks[word.start : word.stop]))), CONFIDENCE_DIGITS),
            )
            for word in self.alphabet.spelt_words(labels)
        ]


def mean_confidence(timed: Sequence[Word]) -> float | None:
    known = [word.confidence for word in timed if word.confidence is not None]
    return round(sum(known) / len(known), CONFIDENCE_DIGITS) if known else None


def _result(source: Source, text: str, segments: list[Segment], timed: list[Word]) -> AsrResult:
    return AsrResult(
        text, tuple(segments), tuple(timed), source.file, source.channel, source=str(source)
    )
