"""The predictor of a CTC speech recogniser."""

import functools
import numbers
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfkit.corpora import speech
from tfkit.corpora.reading import Reading
from tfkit.corpora.speech import audio
from tfkit.corpora.speech.alphabet import Alphabet
from tfkit.corpora.speech.utterance import Clip
from tfkit.corpora.text import Place
from tfkit.corpora.words import words
from tfkit.errors import DataError, InputError
from tfkit.inference.backend import Arrays, batches_by_length
from tfkit.inference.ngram.decoder import open_search
from tfkit.inference.ngram.search import BeamSearch
from tfkit.inference.predictor import Given, Predictor
from tfkit.inference.results import CONFIDENCE_DIGITS, AsrResult, Segment, Word
from tfkit.inference.speech.alignment import align

_BATCH_SECONDS = 160
_MOST_CHANNELS = 8
_RATES = range(1000, 768_001)
_EXPECTED = "Give an audio file's path, or (samples, rate)."


class Recording(NamedTuple):
    source: str
    samples: np.ndarray  # At the model's rate.
    start: float  # In its file.
    seconds: float

    @property
    def size(self) -> int:
        return round(self.seconds) + 1


class SpeechPredictor(Predictor[Recording]):
    """Its card has `sample_rate`, `characters` and `step_seconds`, the time between outputs.

    With a language model it also has that file, and the settings of the `search`.
    """

    window_size = 4 * _BATCH_SECONDS

    @functools.cached_property
    def search(self) -> BeamSearch | None:
        return open_search(self.card)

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
        is_list = os.path.isfile(path) and not audio.is_audio(path) and speech.is_corpus_file(path)
        return path if is_list or os.path.isdir(path) else None

    def read(self, path: Path) -> Iterable[Given]:
        """The recordings in a folder, or those that a list names."""
        if path.is_dir():
            return (Given(Place(str(file), 1), file) for file in audio.audio_under(path))
        listed = speech.read_utterances(Reading(path, strict=True))
        return (Given(found.place, found.clip) for found in listed)

    def prepare(self, given: Given) -> Recording:
        value, source, start = given.value, str(given.place), 0.0
        if isinstance(value, Clip | str | os.PathLike):
            clip = value if isinstance(value, Clip) else Clip(Path(value))
            source, start = str(clip), clip.start
            try:
                samples, rate = audio.decode(clip)
            except audio.UnreadableAudio as error:
                raise InputError(str(error), source) from None
        else:
            samples, rate = _checked_samples(given)
        resampled = audio.resample(samples, rate, self.card["sample_rate"])
        return Recording(source, resampled, start, len(samples) / rate)

    def answer(self, items: Sequence[Recording]) -> list[AsrResult]:
        found = {}
        lengths = np.array([len(item.samples) for item in items], np.int32)
        for batch in batches_by_length(lengths.tolist(), _BATCH_SECONDS * self.card["sample_rate"]):
            padded = np.zeros((len(batch), lengths[batch[-1]]), np.float32)
            for row, position in enumerate(batch):
                padded[row, : lengths[position]] = items[position].samples
            outputs = self.backend({"audio": padded, "lengths": lengths[batch]})
            for row, position in enumerate(batch):
                own = {name: output[row] for name, output in outputs.items()}
                found[position] = self._result(items[position], own)
        return [found[position] for position in range(len(items))]

    def _result(self, item: Recording, outputs: Arrays) -> AsrResult:
        if "log_probs" in outputs:
            log_probs = outputs["log_probs"][: outputs["steps"]]
            labels = outputs["labels"][: outputs["label_lengths"]].tolist()
            text, timed = self._timed(
                item, log_probs, self.search(log_probs) if self.search else labels
            )
        else:
            text = str(outputs["text"])
            timed = [Word(word, None, None, None) for word in words(text)]
        segment = Segment(text, round(item.start, 2), round(item.start + item.seconds, 2))
        return AsrResult(text, (segment,), tuple(timed), source=item.source)

    def _timed(
        self, item: Recording, log_probs: np.ndarray, labels: list[int]
    ) -> tuple[str, list[Word]]:
        alphabet = Alphabet(self.card["characters"])
        steps = align(log_probs, labels)
        peaks = [log_probs[at, label].max() for at, label in zip(steps, labels, strict=True)]

        def seconds(step: int) -> float:
            return round(item.start + min(step * float(self.card["step_seconds"]), item.seconds), 2)

        return alphabet.decode(labels), [
            Word(
                word.word,
                seconds(steps[word.start].start),
                seconds(steps[word.stop - 1].stop),
                round(float(np.exp(sum(peaks[word.start : word.stop]))), CONFIDENCE_DIGITS),
            )
            for word in alphabet.spelt_words(labels)
        ]


def _checked_samples(given: Given) -> tuple[np.ndarray, int]:
    """Return the mean of the channels, and the rate. Any scale does: loudness is normalised."""
    if not (isinstance(given.value, tuple | list) and len(given.value) == 2):
        raise given.error(f"expected audio, and got {type(given.value).__name__}. {_EXPECTED}")
    samples, rate = given.value
    rate = int(float(rate)) if isinstance(rate, numbers.Real) and float(rate).is_integer() else rate
    if not isinstance(rate, int) or rate not in _RATES:
        shown = rate if isinstance(rate, numbers.Real) else f"a {type(rate).__name__}"
        raise given.error(f"the rate is {shown}, and not one such as 16000. {_EXPECTED}")
    try:
        samples = np.array(samples, np.float32)
    except (TypeError, ValueError) as error:
        raise given.error(f"the samples are not an array of numbers. {_EXPECTED}") from error
    if samples.ndim == 2 and 0 < min(samples.shape) <= _MOST_CHANNELS:
        samples = samples.mean(axis=int(np.argmin(samples.shape)))
    if samples.ndim != 1:
        raise given.error(
            f"the samples have the shape {samples.shape}. Give one recording, as [time] or with "
            f"up to {_MOST_CHANNELS} channels."
        )
    try:
        audio.require_usable(samples, rate)
    except DataError as error:
        raise given.error(f"{error}.") from None
    return samples, rate
