"""A model that writes, with its spelling: how it is trained and served."""

import abc
import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfkit.export.serving import Serving
from tfkit.features.spellers import PADDING_ID
from tfkit.inference.backend import Card
from tfkit.ops.generation import Step
from tfkit.tasks.generation import examples
from tfkit.tasks.generation.config import GenerationConfig, GenerationDecoding
from tfkit.tasks.generation.decoding import generate, seeds_of
from tfkit.tasks.generation.examples import Spelling, Texts
from tfkit.tasks.generation.lstm import LstmNetwork
from tfkit.tasks.generation.network import Network
from tfkit.tasks.generation.transformer import TransformerNetwork
from tfkit.tasks.recipe import Task, TrainingData

_log = logging.getLogger(__name__)
TEXT, _SEED = tf.TensorSpec([None], tf.string, "text"), tf.TensorSpec([None], tf.int64, "seed")
_NETWORKS = {"lstm": LstmNetwork, "transformer": TransformerNetwork}
Outputs = dict[str, tf.Tensor]


class Written(NamedTuple):
    source_ids: tf.Tensor  # [B, S]
    ids: tf.Tensor  # [B, K, T], best first. Each has its end mark, and then padding.
    texts: tf.Tensor  # [B, K]
    scores: tf.Tensor  # [B, K]
    is_cut: tf.Tensor  # [B, K], true where the limit on length ended it.


class GenerationTask(Task):
    model: Network
    sides: tuple[str, str]  # The names of the model's inputs.

    def __init__(
        self,
        config: GenerationConfig,
        spelling: Spelling,
        buckets: list[Any],
        pretrained: Network | None = None,
    ) -> None:
        self.spelling, self.buckets, self.decoding = spelling, buckets, config.decoding
        self._trims = not config.data.buckets_by_source()  # Trimming groups rows by target.
        new = _NETWORKS[config.model.architecture]
        self.model = pretrained or new(config.model, spelling.source, spelling.target)
        self.model.sides, self.model.label_smoothing = self.sides, config.training.label_smoothing
        if config.decoding.n_best > config.decoding.hypotheses:
            _log.warning("Greedy search has one output, whatever decoding.n_best is. Use a beam.")

    @abc.abstractmethod
    def texts_of(self, record: Any) -> Texts: ...

    @abc.abstractmethod
    def max_length(self, ids: tf.Tensor) -> int | tf.Tensor:
        """Return the most symbols in an output, for all the sources [B, S] or for each."""

    @abc.abstractmethod
    def outputs(self, text: tf.Tensor, written: Written) -> Outputs:
        """Name what the export returns."""

    @abc.abstractmethod
    def card(self) -> Card:
        """Return what the recipe adds to the export's card."""

    def compile(self, optimizer: keras.optimizers.Optimizer) -> None:
        self.model.compile(optimizer)

    def training_data(self, records: Sequence[Any]) -> TrainingData:
        return examples.training_data(
            self.spelling, self.texts_of, self.sides, self.buckets, trims=self._trims
        )

    def generator(self, ids: tf.Tensor) -> tuple[Step, Any]:
        """Return the step function that the search follows, and its first state."""
        return self.model.generator(ids)

    def write(
        self, text: tf.Tensor, decoding: GenerationDecoding, seed: tf.Tensor | None = None
    ) -> Written:
        ids = self.spelling.sources(text).to_tensor(PADDING_ID)
        seeds = seeds_of(text, decoding.seed if seed is None else seed)
        found = generate(*self.generator(ids), decoding, most := self.max_length(ids), seeds)
        real = tf.sequence_mask(found.lengths + 1, tf.shape(found.tokens)[2])
        tokens = tf.where(real, found.tokens, PADDING_ID)
        is_cut = found.lengths >= tf.reshape(most, [-1, 1])
        return Written(ids, tokens, self.spelling.target.decode(tokens), found.scores, is_cut)

    def serving(self) -> Serving:
        decoding = self.decoding

        def serve(text: tf.Tensor, seed: tf.Tensor | None = None) -> Outputs:
            return self.outputs(text, self.write(text, decoding, seed))

        card = {**self.card(), "n_best": decoding.n_best, "hypotheses": decoding.hypotheses}
        siblings: dict[str, Any] = {}
        if decoding.method == "sample":
            card["seed"], siblings["sample"] = decoding.seed, (serve, [TEXT, _SEED])
        resources = [self.spelling, *(weight.value for weight in self.model.weights)]
        return Serving(lambda text: serve(text), [TEXT], resources, card=card, siblings=siblings)

    def probes(self) -> list[dict[str, Any]]:
        random, speller = np.random.default_rng(0), self.spelling.source
        pieces = [x.decode(errors="ignore").strip("\0") for x in speller.spellings()[:1300]]
        pieces += ["Zoë", "語", "🙂", "\n", "  "]
        return [
            {
                "text": ["".join(random.choice(pieces, size)) for size in sizes],
                "seed": list(range(len(sizes))),
            }
            for sizes in ([0], [6], random.integers(1, 30, 9), [150, 2])
        ]
