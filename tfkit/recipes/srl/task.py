"""The SRL model with its vocabularies: how it is trained, scored and served."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import keras
import tensorflow as tf

from tfkit.corpora.srl.proposition import Proposition
from tfkit.export.serving import Serving
from tfkit.features.word_features import WordFeatures
from tfkit.inference.tagging.rows import Row
from tfkit.inference.word_ids import UNKNOWN_ID
from tfkit.ops import faults
from tfkit.recipes.srl import examples, scoring, syntax
from tfkit.recipes.srl.config import SrlConfig
from tfkit.recipes.srl.model import SrlNetwork
from tfkit.tags import Span, tags_to_spans
from tfkit.tasks.growth import Growth, unlikely_classes
from tfkit.tasks.recipe import Evaluation, TrainingData, Vocabularies
from tfkit.tasks.tagging import task as shared
from tfkit.tasks.tagging.task import Inputs, Outcome, RunBatch, TaggingTask
from tfkit.tasks.tagging.words import known_words

if TYPE_CHECKING:
    from tfkit.export.onnx.writing import OnnxForm


class SrlTask(TaggingTask):
    other_inputs = ("predicate",)

    def __init__(self, config: SrlConfig, vocabularies: Vocabularies) -> None:
        self._config, self._vocabularies = config.model, vocabularies
        self._features = WordFeatures(vocabularies["features"])
        card = {"predictor": "srl", "finds_predicates": config.model.finds_predicates}
        known = known_words(vocabularies["features"])
        super().__init__(config, vocabularies, self._features, known, card)
        self.model = SrlNetwork(
            config.model, vocabularies, self.encoder.layer if self.encoder else None
        )

    def compile(self, optimizer: keras.optimizers.Optimizer) -> None:
        weights = {"syntax": self._config.pos_weight} if self.model.pos else {}
        weights |= dict.fromkeys(
            syntax.EDGES if self.model.edges else (), self._config.parse_weight
        )
        loss = keras.losses.SparseCategoricalCrossentropy(
            from_logits=True, ignore_class=syntax.UNLABELLED
        )
        self.model.compile(optimizer, dict.fromkeys(weights, loss) or None, weights or None)

    def growths(self) -> list[Growth]:
        words = Growth(self.model.features.embeddings, like=UNKNOWN_ID)
        tags = unlikely_classes(self.model.pos) if self.model.pos else []
        return [words, *tags, *shared.new_tags(self.model.crf)]

    def examples(self, records: Sequence[Proposition]) -> Sequence[Proposition]:
        return examples.with_unmarked(records, self._config)

    def training_data(self, records: Sequence[Proposition]) -> TrainingData:
        data = examples.training_data(records, self._features, self._vocabularies, self._config)
        return self.with_encoder(data, records)

    def encode(self, words: tf.Tensor, others: Inputs) -> tuple[tf.Tensor, tf.Tensor, Inputs]:
        predicate = _checked(others["predicate"], words=words)
        inputs = others | {"features": self._features(words), "predicate": predicate}
        features, mask, outputs = self.model.encode(inputs)
        return features, mask, _found(outputs["predicates"], mask) if self.model.finder else {}

    def serving(self) -> Serving:
        def find_predicates(words: tf.Tensor) -> Inputs:
            inputs = self.frozen(words) | {"features": self._features(shared.with_padding(words))}
            _, sentence, mask = self.model.read(inputs)
            return shared.without_padding(_found(self.model.finder.logits(sentence), mask))

        serving = super().serving()
        siblings = {"find_predicates": (find_predicates, serving.inputs[:1])}
        return dataclasses.replace(serving, siblings=siblings) if self.model.finder else serving

    def onnx(self) -> "OnnxForm":
        from tfkit.recipes.srl.onnx_graph import outputs_of  # It needs the onnx extra.

        return self.onnx_form(outputs_of, features=self._vocabularies["features"])

    def outcomes(self, records: list[Proposition], rows: list[Row]) -> Iterator[Outcome]:
        for record, row in zip(records, rows, strict=False):
            yield from shared.span_outcomes(row, record.bio_tags, unscored="V")
        for gold in scoring.sentences(self.examples(records)) if self.model.finder else ():
            row = rows[gold.first]
            for position in _positions(row):
                yield "predicate", row["predicate_confidence"][position], position in gold.examples

    def evaluation(
        self, records: list[Proposition], rows: list[Row], batches: Any, run: RunBatch
    ) -> Evaluation:
        predicted = [tags_to_spans(row["tags"]) for row in rows[: len(records)]]
        overall, by_role = scoring.score([record.spans for record in records], predicted)
        results = [
            shared.prediction(record, row)
            | {"predicate": record.predicate, "roles": shared.describe_spans(record, row, "role")}
            | {"gold": record.bio_tags}
            for record, row in zip(records, rows, strict=False)
        ]
        if self.model.finder:
            sentences = scoring.sentences(self.examples(records))
            spurious = {x.first: _positions(rows[x.first]) - x.examples.keys() for x in sentences}
            invented = self._roles_of(spurious, batches, run)
            gold = [{p: records[i].spans for p, i in x.examples.items()} for x in sentences]
            found = [
                {
                    p: predicted[x.examples[p]] if p in x.examples else invented[x.first, p]
                    for p in _positions(rows[x.first])
                }
                for x in sentences
            ]
            overall |= scoring.end_to_end(gold, found)
        return Evaluation({"examples": len(records), **overall}, by_role, results)

    def _roles_of(
        self, predicates: dict[int, set[int]], batches: tf.data.Dataset, run: RunBatch
    ) -> dict[tuple[int, int], list[Span]]:
        """Run examples again with other predicates, and return the spans of each such pair."""
        found = {}
        for positions, words, _, frozen in batches:
            positions = positions.numpy().tolist()
            pairs = [(row, p) for row, i in enumerate(positions) for p in predicates.get(i, ())]
            for start in range(0, len(pairs), len(positions)):
                rows, others = map(list, zip(*pairs[start : start + len(positions)], strict=True))
                picked = {name: tf.gather(field, rows) for name, field in frozen.items()}
                tags = run(tf.gather(words, rows), tf.constant(others), picked)["tags"]
                for row, predicate, padded in zip(rows, others, tags, strict=True):
                    found[positions[row], predicate] = tags_to_spans(filter(None, padded))
        return found


def _found(logits: tf.Tensor, mask: tf.Tensor) -> Inputs:
    chances = tf.where(mask, tf.sigmoid(logits), 0)
    return {"is_predicate": chances > 0.5, "predicate_confidence": chances}


def _positions(row: Row) -> set[int]:
    return {position for position, is_one in enumerate(row["is_predicate"]) if is_one}


def _checked(predicate: tf.Tensor, *, words: tf.Tensor) -> tf.Tensor:
    """Each must be on a word. That of a row with no words becomes 0."""
    real, steps = words != "", tf.shape(words)[1]
    one_a_row = tf.debugging.assert_equal(
        tf.size(predicate), tf.shape(words)[0], message="Expected one predicate for each row."
    )
    with tf.control_dependencies([one_a_row]):
        on_a_word = tf.reduce_any(real & (tf.range(steps) == predicate[:, None]), axis=1)
    message = faults.Message("The predicate of row {} is {}, where there is no word.")
    misplaced = tf.reduce_any(real, axis=1) & ~on_a_word
    checks = faults.refuse(misplaced, message, tf.range(tf.size(predicate)), predicate)
    with tf.control_dependencies(checks):
        return tf.where(on_a_word, predicate, 0)
