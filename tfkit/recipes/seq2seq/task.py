"""A sequence-to-sequence model with its symbols: how it is scored, and what it serves."""

import functools
import heapq
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit.corpora.seq2seq.pair import Pair
from tfkit.display import counted
from tfkit.export.serving import as_backend, trace
from tfkit.features.spellers import END_ID, PADDING_ID, Speller
from tfkit.inference.backend import Card
from tfkit.inference.generation.predictor import Request
from tfkit.inference.generation.seq2seq import Seq2SeqPredictor
from tfkit.ops.kernels import portable
from tfkit.recipes.seq2seq import scoring
from tfkit.recipes.seq2seq.config import Seq2SeqConfig
from tfkit.recipes.seq2seq.spelling import CasedSpelling
from tfkit.store.tf_data import without_autotune
from tfkit.tasks.generation.examples import Texts
from tfkit.tasks.generation.task import TEXT, GenerationTask, Outputs, Written
from tfkit.tasks.growth import Growth
from tfkit.tasks.recipe import Evaluation, Vocabularies

_log = logging.getLogger(__name__)
_PICTURES, _LONGEST_PICTURED = 3, 200  # Characters.


class Seq2SeqTask(GenerationTask):
    sides = "source", "target"
    spelling: CasedSpelling

    def __init__(self, config: Seq2SeqConfig, vocabularies: Vocabularies) -> None:
        super().__init__(config, CasedSpelling(vocabularies), vocabularies["buckets"])
        self._slope, self._intercept = vocabularies["length_limit"]
        self._layout = config.data.model_dump(include={"source", "target", "columns", "ignore"})

    def texts_of(self, record: Pair) -> Texts:
        return record.content

    def growths(self) -> Sequence[Growth]:
        """A new symbol starts as a less likely end mark."""
        embedding = self.model.embedding
        return [Growth(embedding.own, like=END_ID), Growth(embedding.bias, END_ID, is_lowered=True)]

    def max_length(self, ids: tf.Tensor) -> int | tf.Tensor:
        lengths = tf.math.count_nonzero(ids, axis=1, dtype=tf.float32)
        following = tf.cast(tf.math.ceil(self._slope * lengths), tf.int32) + self._intercept
        return self.decoding.max_length or following

    def outputs(self, text: tf.Tensor, written: Written) -> Outputs:
        best = {"output": written.texts[:, 0], "is_cut": written.is_cut[:, 0]}
        every = {"outputs": written.texts, "scores": written.scores}
        return best | every | {"unknown": self.spelling.unknown(text)}

    def card(self) -> Card:
        remark = f"It decodes by {self.decoding.describe()}."
        return {"predictor": "seq2seq", "remark": remark, "layout": self._layout}

    def evaluation_batches(self, records: list[Pair]) -> tf.data.Dataset:
        """The predictor batches the sources itself."""
        sources = tf.data.Dataset.from_tensors([record.source for record in records])
        return without_autotune(sources)

    def calibrate(self, records: list[Pair], batches: tf.data.Dataset) -> Evaluation:
        """A beam is too slow to run after every epoch."""
        found = self._greedy.results(_requests(records))
        return self._evaluation(records, [result.text for result in found])

    def score(self, records: list[Pair], batches: tf.data.Dataset) -> Evaluation:
        assert isinstance(self.predictor, Seq2SeqPredictor)
        found = self.predictor.results(_requests(records))
        faults: dict[str, list[Any]] = {
            "had symbols that train lacks, which were left out": [x.unknown for x in found],
            "reached the limit on length. Raise decoding.max_length": [x.is_cut for x in found],
        }
        for what, marks in faults.items():
            if faulty := [record for record, mark in zip(records, marks, strict=True) if mark]:
                _log.warning(
                    "%s, such as %s, %s.", counted(len(faulty), "example"), faulty[0], what
                )
        return self._evaluation(records, [result.text for result in found])

    def _evaluation(self, records: list[Pair], outputs: list[str]) -> Evaluation:
        rows = scoring.predictions(records, outputs)
        short = (x for x in rows if max(len(x["input"]), len(x["output"])) <= _LONGEST_PICTURED)
        for row in heapq.nlargest(_PICTURES, short, key=lambda row: row["errors"]):
            row["attention"] = self._attention(row["input"], row["output"])
        return scoring.evaluation(rows)

    @functools.cached_property
    def _greedy(self) -> Seq2SeqPredictor:
        greedy = self.decoding.model_copy(update={"method": "greedy"})
        graph = trace(lambda text: self.outputs(text, self.write(text, greedy)), [TEXT])
        return Seq2SeqPredictor(as_backend([graph], self), {"n_best": 1, "hypotheses": 1})

    def _attention(self, source: str, output: str) -> dict[str, Any]:
        sources, outputs = (
            x.to_tensor(PADDING_ID) for x in self.spelling.encode([(source, output)])
        )
        with portable():
            (shares,) = self.model.attention(sources, outputs).numpy()
        return {
            "source": _symbols(sources, self.spelling.source),
            "output": _symbols(outputs, self.spelling.target),
            "shares": np.round(shares.astype(float), 2).tolist(),
        }


def _requests(records: list[Pair]) -> list[Request]:
    return [Request(str(record), record.source) for record in records]


def _symbols(ids: tf.Tensor, speller: Speller) -> list[str]:
    spellings = speller.spellings()
    return [spellings[i].decode(errors="replace").strip() for i in ids[0, :-1].numpy()] + ["(end)"]
