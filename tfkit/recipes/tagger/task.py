"""The tagger with its vocabularies: how it is trained and scored."""

import dataclasses
import itertools
import logging
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import tensorflow as tf

from tfkit.corpora.tagged.sentence import Sentence
from tfkit.inference.backend import Card
from tfkit.inference.tagging.rows import Row
from tfkit.inference.tagging.tagger import voted_label
from tfkit.inference.word_ids import UNKNOWN_ID
from tfkit.recipes.tagger import tag_set
from tfkit.recipes.tagger.config import TaggerConfig
from tfkit.recipes.tagger.model import NO_LABEL_ID, TaggerNetwork
from tfkit.recipes.tagger.words import WordInputs
from tfkit.store.examples import Example
from tfkit.tasks.growth import Growth, unlikely_classes
from tfkit.tasks.recipe import Evaluation, TrainingData, Vocabularies
from tfkit.tasks.tagging import scores
from tfkit.tasks.tagging import task as shared
from tfkit.tasks.tagging.task import Inputs, Outcome, RunBatch, TaggingTask

if TYPE_CHECKING:
    from tfkit.export.onnx.writing import OnnxForm

_log = logging.getLogger(__name__)


class TaggerTask(TaggingTask):
    def __init__(self, config: TaggerConfig, vocabularies: Vocabularies) -> None:
        self._scheme, self._labels = (
            tag_set.scheme_in(vocabularies),
            tag_set.labels_in(vocabularies),
        )
        self._names = {kind: vocabularies[kind] for kind in ("features", "characters")}
        self._inputs = WordInputs(config.model, vocabularies)
        card: Card = {"predictor": "tagger", "spans": bool(self._scheme)}
        card["reading"] = config.data.model_dump(include={"reading", "word_column"})
        super().__init__(config, vocabularies, self._inputs, self._inputs.known_words, card)
        self.model = TaggerNetwork(
            config.model, vocabularies, self.encoder.layer if self.encoder else None
        )

    def compile(self, optimizer: keras.optimizers.Optimizer) -> None:
        self.model.compile(optimizer)

    def growths(self) -> list[Growth]:
        words, labeller = self.model.encoder, self.model.labeller
        found = [Growth(x.embeddings, like=UNKNOWN_ID) for x in (words.features, words.characters)]
        if labeller:
            found += [*unlikely_classes(labeller.scores), Growth(labeller.feedback.kernel, like=0)]
        return [*found, *shared.new_tags(self.model.crf)]

    def examples(self, records: Sequence[Sentence]) -> Sequence[Sentence]:
        """Each passage of a text is read alone, as it is in `predict`."""
        return [
            dataclasses.replace(x, words=x.words[start:stop]) if x.cuts else x
            for x in records
            for start, stop in itertools.pairwise([0, *x.cuts, x.length])
        ]

    def training_data(self, records: Sequence[Sentence]) -> TrainingData:
        ids = {name: position for position, name in enumerate(self.model.crf.tags)}
        label_ids = {name: i for i, name in enumerate([None, *self._labels], start=NO_LABEL_ID)}
        noise = self._inputs.noise(records)

        def encode(chunk: list[Sentence]) -> Iterator[Example]:
            for record, inputs in zip(chunk, self._inputs.examples(chunk), strict=True):
                tags = [ids[tag] for tag in tag_set.gold_tags(record, self._scheme)]
                label = {"label": label_ids[record.label]} if self._labels else {}
                yield inputs | {
                    k: np.array(x, np.int32) for k, x in {"tags": tags, **label}.items()
                }

        def batch(fields: dict[str, tf.Tensor], seed: tf.Tensor) -> tuple[Any, Any]:
            targets = {name: fields[name] for name in ("tags", "label") if name in fields}
            inputs = {name: field for name, field in fields.items() if name not in targets}
            return noise(inputs, seed), targets if self._labels else targets["tags"]

        return self.with_encoder(TrainingData(encode, ("tags",), batch), records)

    def encode(self, words: tf.Tensor, others: Inputs) -> tuple[tf.Tensor, tf.Tensor, Inputs]:
        features, mask, logits = self.model.encode(others | self._inputs(words))
        if logits is None:
            return features, mask, {}
        label = tf.gather(self._labels, tf.argmax(logits, axis=1))
        confidence = tf.reduce_max(tf.nn.softmax(logits), axis=1)
        return features, mask, {"label": label, "label_confidence": confidence}

    def onnx(self) -> "OnnxForm":
        from tfkit.recipes.tagger.onnx_graph import outputs_of  # It needs the onnx extra.

        return self.onnx_form(outputs_of, **self._names, labels=list(self._labels))

    def outcomes(self, records: list[Sentence], rows: list[Row]) -> Iterator[Outcome]:
        for record, row in _with_rows(records, rows):
            gold = tag_set.gold_tags(record, self._scheme)
            if self._scheme:
                yield from shared.span_outcomes(row, gold)
            else:
                words = zip(row["tags"], gold, row["confidence"], strict=True)
                yield from (("word", confidence, tag == due) for tag, due, confidence in words)
            if self._labels and record.label is not None:
                yield "label", row["label_confidence"], row["label"] == record.label

    def evaluation(
        self, records: list[Sentence], rows: list[Row], batches: Any, run: RunBatch
    ) -> Evaluation:
        tag_set.require_kind(records, self._scheme)
        results = [self._prediction(*pair) for pair in _with_rows(records, rows)]
        measure = scores.span_scores if self._scheme else scores.accuracy
        overall, by_label = measure(*([x[side] for x in results] for side in ("gold", "tags")))
        wholes: dict[str, dict[str, float]] = {}
        if labelled := [x for x in results if x.get("gold_label") is not None]:
            sides = ([[x[side]] for x in labelled] for side in ("gold_label", "label"))
            right, wholes = scores.accuracy(*sides)
            overall["label_accuracy"] = right["accuracy"]
        elif any(record.label is not None for record in records):
            _log.warning("The sentences' labels are not scored, since this run has learnt none.")
        return Evaluation(
            {"examples": len(records), **overall}, by_label, results, by_sentence_label=wholes
        )

    def _prediction(self, record: Sentence, row: Row) -> dict[str, Any]:
        result = shared.prediction(record, row)
        if self._scheme:
            result["spans"] = shared.describe_spans(record, row, "label")
        result["gold"] = tag_set.gold_tags(record, self._scheme)
        if self._labels:
            result |= {name: row[name] for name in ("label", "label_confidence")}
            result["gold_label"] = record.label
        return result


def _with_rows(records: list[Sentence], rows: list[Row]) -> Iterator[tuple[Sentence, Row]]:
    """Yield each record with the rows of its passages as one."""
    left = iter(rows)
    for record in records:
        own = list(itertools.islice(left, len(record.cuts) + 1))
        joined: Row = {k: [x for row in own for x in row[k]] for k in ("tags", "confidence")}
        joined["label"], joined["label_confidence"] = voted_label(own)
        yield record, joined
