"""What the predictors of `seq2seq` and `chatbot` share: seeds, batches, and the best outputs."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfkit.inference.backend import Arrays, batches_by_length
from tfkit.inference.generation.results import Candidate
from tfkit.inference.predictor import Given, Predictor

SEEDS = 2**31
_HYPOTHESES_AT_ONCE = 320
_BATCH_CHARACTERS = 64_000
_SCORE_DIGITS = 3


class Request(NamedTuple):
    source: str
    text: str
    seed: int | None = None  # With None, it is the one in the graph.

    @property
    def size(self) -> int:
        return len(self.text) + 1


class GenerationPredictor(Predictor[Request]):
    """Its card has `n_best`, `hypotheses` and, if the model samples, `seed`."""

    window_size = 4 * _BATCH_CHARACTERS

    def seed_of(self, given: Given, fields: Mapping[str, Any]) -> int | None:
        seed = fields.get("seed")
        if seed is None:
            return self.card.get("seed")
        if "seed" not in self.card:
            raise given.error("this model takes no seed. That needs decoding.method=sample.")
        if not (isinstance(seed, int | np.integer) and 0 <= seed < SEEDS):
            raise given.error(f"the seed is {seed!r}. Give a whole number from 0 to {SEEDS - 1:,}.")
        return int(seed)

    def outputs(self, requests: Sequence[Request]) -> list[Arrays]:
        """Return each request's row of the back end's outputs. Equal requests are run once."""
        distinct, found = sorted({(x.text, x.seed) for x in requests}), {}
        rows = max(_HYPOTHESES_AT_ONCE // self.card.get("hypotheses", 5), 1)
        for batch in batches_by_length([len(x) for x, _ in distinct], _BATCH_CHARACTERS, rows):
            texts, seeds = zip(*(distinct[i] for i in batch), strict=True)
            seeded = {} if None in seeds else {"seed": np.array(seeds, np.int64)}
            outputs = self.backend({"text": np.array(texts, object), **seeded})
            for row, position in enumerate(batch):
                found[distinct[position]] = {name: x[row] for name, x in outputs.items()}
        return [found[x.text, x.seed] for x in requests]

    def best(self, texts: np.ndarray, scores: np.ndarray) -> tuple[Candidate, ...]:
        found = zip(texts, scores.tolist(), strict=True)
        best = [Candidate(text, round(x, _SCORE_DIGITS)) for text, x in found if x > -math.inf]
        return tuple(best[: self.card["n_best"]]) or (Candidate("", 0.0),)
