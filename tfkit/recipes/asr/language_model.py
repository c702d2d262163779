"""A run's language model: estimated or read, with its weights tuned on dev."""

import itertools
import logging
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from tfkit.corpora.speech.alphabet import Alphabet
from tfkit.corpora.speech.utterance import Utterance
from tfkit.errors import DataError, DataWarning
from tfkit.files import sha256
from tfkit.inference.backend import Card
from tfkit.inference.ngram.arpa import format_arpa, read_arpa
from tfkit.inference.ngram.kneser_ney import estimate
from tfkit.inference.ngram.search import BeamSearch
from tfkit.inference.ngram.spelling import SpellingModel
from tfkit.recipes.asr.config import AsrConfig
from tfkit.recipes.asr.scoring import align_words
from tfkit.tasks.recipe import StoredRun

_log = logging.getLogger(__name__)
FROM_TRAIN = "train"
_BEAM_WIDTH = 32
_WEIGHTS = (0.1, 0.3, 0.5, 0.75, 1.0, 1.5, 2.0)
_BONUSES = (-1.0, 0.5, 2.0, 3.5, 5.0)
_TUNING_SECONDS = 900
LogProbs = Callable[[list[Utterance]], Iterable[tuple[int, np.ndarray]]]


def prepare_search(
    settings: AsrConfig, alphabet: Alphabet, run: StoredRun, log_probs: LogProbs
) -> tuple[BeamSearch, Card]:
    """Return the search, and what a card needs to describe it."""
    config = settings.decoding
    path = Path(str(config.lm))
    if config.lm == FROM_TRAIN:

        def from_train() -> Iterable[str]:
            sentences = (
                alphabet.words(utterance.text) for utterance in run.splits["train"].records
            )
            return format_arpa(estimate(sentences, config.lm_order))

        path = run.cached_file(f"train-{config.lm_order}gram.arpa", from_train)
    model = _spelling_model(path, alphabet.spellings)
    width = config.beam_width or _BEAM_WIDTH
    weights = _WEIGHTS if config.lm_weight is None else (config.lm_weight,)
    bonuses = _BONUSES if config.word_bonus is None else (config.word_bonus,)
    grid = [BeamSearch(model, *point, width) for point in itertools.product(weights, bonuses)]
    search = grid[0]
    if len(grid) > 1:
        key = [sha256(path), sha256(run.checkpoint), width, weights, bonuses]
        rates = run.cached_json(
            "tuning",
            key,
            lambda: _dev_rates(grid, alphabet, list(run.splits["dev"].records), log_probs),
        )
        surface = np.reshape([row["wer"] for row in rates], (len(weights), len(bonuses)))
        search = grid[int(_smoothed(surface).argmin())]
    _log.info(
        "decoder: a beam of %d with %s, lm_weight=%g, word_bonus=%g",
        *(width, path, search.weight, search.bonus),
    )
    described = {"weight": search.weight, "bonus": search.bonus, "width": width}
    return search, {"search": described, "files": {"language_model": str(path)}}


def _spelling_model(path: Path, characters: list[str]) -> SpellingModel:
    ngrams = read_arpa(path)
    model, size = SpellingModel(ngrams, characters), len(ngrams.vocabulary())
    usable = len(set(model.known.values()))
    remedy = "Use a model of the training text's language; for Chinese, one of single characters."
    if not usable:
        raise DataError(f"The run's characters can spell no word of {path}. {remedy}")
    if usable < size / 2:
        message = f"The run's characters spell only {usable:,} of the {size:,} words of {path}."
        warnings.warn(f"{message} {remedy}", DataWarning, stacklevel=2)
    return model


def _dev_rates(
    grid: list[BeamSearch], alphabet: Alphabet, dev: list[Utterance], log_probs: LogProbs
) -> list[dict[str, Any]]:
    sample = dev[:: int(sum(utterance.seconds for utterance in dev) // _TUNING_SECONDS) + 1]
    _log.info("Trying %d decoder settings on %d dev utterances.", len(grid), len(sample))
    references, texts = [], []
    for position, scores in log_probs(sample):
        references.append(sample[position].text)
        texts.append([alphabet.decode(s(scores)) for s in grid])
    return [
        {"lm_weight": s.weight, "word_bonus": s.bonus, "wer": 100 * align_words(references, t).wer}
        for s, t in zip(grid, zip(*texts, strict=True), strict=True)
    ]


def _smoothed(surface: np.ndarray) -> np.ndarray:
    """On a small dev set, the middle of a low region is a better guess than its lowest point."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(surface, 1, "edge"), (3, 3))
    return np.asarray(np.average(windows, axis=(2, 3), weights=np.outer([1, 2, 1], [1, 2, 1])))
