"""Choosing a language model's weight and the word bonus on dev.

Dev is searched at one point of a grid. The texts left in each beam are rescored at every point,
which costs almost nothing, and the search moves to the best point until that is one it has tried.
This is the loop of minimum error rate training (Och 2003).
"""

import itertools
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tfkit.corpora.speech.alphabet import Alphabet
from tfkit.corpora.speech.utterance import Utterance
from tfkit.inference.ngram.prior import Prior
from tfkit.inference.ngram.search import BeamSearch, Hypothesis
from tfkit.recipes.asr.scoring import word_errors

_log = logging.getLogger(__name__)
WEIGHTS = (0.1, 0.3, 0.5, 0.75, 1.0, 1.5, 2.0)
BONUSES = (-1.0, 0.5, 2.0, 3.5, 5.0)
_TUNING_SECONDS = 900
_MOST_SEARCHES = 6
_LABELS_KEPT = 64
_SECONDS_BETWEEN_REPORTS = 10
# Each utterance's position and log probabilities, in any order.
LogProbs = Callable[[list[Utterance]], Iterable[tuple[int, np.ndarray]]]
Rates = list[dict[str, Any]]  # `lm_weight`, `word_bonus` and `wer`, for each point of a grid.
T = TypeVar("T")


class Grid(NamedTuple):
    weights: Sequence[float]
    bonuses: Sequence[float]

    def points(self) -> list[tuple[float, float]]:
        return list(itertools.product(self.weights, self.bonuses))

    def best(self, rates: Rates) -> tuple[float, float]:
        """On a small dev set, the middle of a low region is a better guess than its low point."""
        surface = np.reshape([row["wer"] for row in rates], (len(self.weights), -1))
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(surface, 1, "edge"), (3, 3))
        smoothed = np.average(windows, axis=(2, 3), weights=np.outer([1, 2, 1], [1, 2, 1]))
        return self.points()[int(smoothed.argmin())]


class _Candidates:
    """An utterance, and the texts that any search has found for it."""

    def __init__(self, reference: str, log_probs: np.ndarray, alphabet: Alphabet) -> None:
        self._reference, self._alphabet = reference, alphabet
        # All the scores of a large alphabet would take most of a gigabyte.
        self._labels = np.argsort(-log_probs)[:, :_LABELS_KEPT].astype(np.int32)
        self._scores = np.take_along_axis(log_probs, self._labels, 1)
        self._found: dict[str, Hypothesis] = {}
        self._errors: dict[str, int] = {}

    def add(self, search: BeamSearch) -> None:
        log_probs = np.full((len(self._labels), len(self._alphabet)), -np.inf)
        np.put_along_axis(log_probs, self._labels, self._scores, 1)
        for found in search.hypotheses(log_probs):
            text = self._alphabet.decode(found.labels)
            if found.acoustic > self._found.setdefault(text, found).acoustic:
                self._found[text] = found
        if new := [text for text in self._found if text not in self._errors]:
            errors = word_errors(self._reference, new, tokens=self._alphabet.has_tokens)
            self._errors.update(zip(new, errors, strict=True))

    def errors_at(self, points: list[tuple[float, float]]) -> np.ndarray:
        features = np.array([(x.acoustic, x.log_prob, x.words) for x in self._found.values()])
        best = (features @ np.insert(points, 0, 1, axis=1).T).argmax(axis=0)
        return np.asarray(np.array([self._errors[text] for text in self._found])[best])


def dev_rates(
    grid: Grid, prior: Prior, width: int, dev: list[Utterance], log_probs: LogProbs
) -> Rates:
    sample = dev[:: int(sum(utterance.seconds for utterance in dev) // _TUNING_SECONDS) + 1]
    points, alphabet = grid.points(), prior.alphabet
    _log.info("Trying %d decoder settings on %d dev utterances.", len(points), len(sample))
    utterances = [
        _Candidates(sample[position].text, scores, alphabet)
        for position, scores in _with_progress(log_probs(sample), len(sample), "heard")
    ]
    size = sum(len(alphabet.words(utterance.text)) for utterance in sample)
    point = points[len(points) // 2]
    tried: set[tuple[float, float]] = set()
    while point not in tried and len(tried) < _MOST_SEARCHES:
        tried.add(point)
        search = BeamSearch(prior, *point, width)
        for utterance in _with_progress(utterances, len(sample), "searched"):
            utterance.add(search)
        wers = 100 * np.sum([x.errors_at(points) for x in utterances], axis=0) / size
        rates = [
            {"lm_weight": weight, "word_bonus": bonus, "wer": wer}
            for (weight, bonus), wer in zip(points, wers.tolist(), strict=True)
        ]
        wer = wers[points.index(point)]
        _log.info("tuning: lm_weight=%g, word_bonus=%g: dev WER %.2f", *point, wer)
        point = grid.best(rates)
    return rates


def _with_progress(items: Iterable[T], total: int, verb: str) -> Iterator[T]:
    last = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() > last + _SECONDS_BETWEEN_REPORTS:
            last = time.monotonic()
            _log.info("tuning: %s %s of %s utterances", verb, f"{done:,}", f"{total:,}")
        yield item
