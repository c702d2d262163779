"""The SRL model with its vocabularies: how it is trained, scored and served."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfkit.corpora.srl.proposition import Proposition
from tfkit.export.saved_model import Serving
from tfkit.ops import faults
from tfkit.pipelines.bucketing import bucket
from tfkit.pipelines.tuning import untuned
from tfkit.pipelines.word_features import WORD_PREFIX, WordFeatures
from tfkit.recipes.srl import examples, scoring
from tfkit.recipes.srl.config import SrlModel
from tfkit.recipes.srl.model import SrlNetwork
from tfkit.runs.recipe import Evaluation, Prediction, Task, TrainingData, Vocabularies
from tfkit.tags import bio_to_spans, spans_to_bio

_EVALUATION_TOKENS = 4000


class SrlTask(Task):
    def __init__(self, config: SrlModel, vocabularies: Vocabularies) -> None:
        self._config = config
        self._vocabularies = vocabularies
        self._features = WordFeatures(vocabularies["features"])
        self.model = SrlNetwork(config, vocabularies)

    def compile(self, optimizer: keras.optimizers.Optimizer) -> None:
        if self.model.pos is None:
            self.model.compile(optimizer)
            return
        syntax = keras.losses.SparseCategoricalCrossentropy(
            from_logits=True, ignore_class=examples.NO_POS_ID
        )
        self.model.compile(optimizer, {"syntax": syntax}, {"syntax": self._config.pos_weight})

    def training_data(self, records: Sequence[Proposition]) -> TrainingData:
        return examples.training_data(records, self._features, self._vocabularies, self._config)

    def evaluation_batches(self, records: list[Proposition]) -> tf.data.Dataset:
        """Batches of positions in `records`, words and predicates."""
        words = tf.RaggedTensor.from_row_lengths(
            [word for record in records for word in record.words], [r.length for r in records]
        )
        predicates = tf.constant([record.predicate for record in records])
        rows = tf.data.Dataset.range(len(records)).map(lambda i: (i, words[i], predicates[i]))
        batches = bucket(rows, lambda _, row, __: tf.size(row), max_tokens=_EVALUATION_TOKENS)
        return untuned(batches.cache())

    def score(self, records: list[Proposition], batches: tf.data.Dataset) -> Evaluation:
        tags = self._tag_records(records, batches)
        metrics, by_role = scoring.score([r.spans for r in records], map(bio_to_spans, tags))
        predictions = [
            {**_describe(record, row), "gold": spans_to_bio(record.spans, record.length)}
            for record, row in zip(records, tags, strict=True)
        ]
        return Evaluation({"examples": len(records), **metrics}, by_role, predictions)

    def predict(self, records: list[Proposition]) -> Iterator[Prediction]:
        tags = self._tag_records(records, self.evaluation_batches(records))
        for record, row in zip(records, tags, strict=True):
            data = _describe(record, row)
            marked = (f"[{w}]" if i == record.predicate else w for i, w in enumerate(record.words))
            roles = [(role["role"], role["text"]) for role in data["roles"]]
            yield Prediction(data, " ".join(marked), roles)

    def serving(self) -> Serving:
        inputs = [
            tf.TensorSpec([None, None], tf.string, "words"),
            tf.TensorSpec([None], tf.int32, "predicate"),
        ]
        weights = [weight.value for weight in self.model.weights]
        return Serving(self._serve, inputs, [self._features, *weights])

    def probes(self) -> list[dict[str, Any]]:
        features = self._vocabularies["features"]
        known = [f.removeprefix(WORD_PREFIX) for f in features if f.startswith(WORD_PREFIX)]
        words = np.array([*known[:500], "Zoë", "語", "42", "Unheard-of"])
        random = np.random.default_rng(0)
        batches = []
        for rows, steps in [(1, 1), (3, 9), (33, 24), (2, 300)]:
            lengths = random.integers(1, steps + 1, rows)
            real = np.arange(steps) < lengths[:, None]
            padded = np.where(real, random.choice(words, real.shape), "")
            batches.append(
                {"words": padded.tolist(), "predicate": random.integers(lengths).tolist()}
            )
        return batches

    def _serve(self, words: tf.Tensor, predicate: tf.Tensor) -> dict[str, tf.Tensor]:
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
            predicate = tf.where(on_a_word, predicate, 0)
        # One step of padding gives even a batch of no words a place for its predicates.
        features = self._features(tf.pad(words, [[0, 0], [0, 1]], constant_values=""))
        ids = self.model({"features": features, "predicate": predicate})["roles"][:, :-1]
        return {"tags": tf.where(real, tf.gather(self._vocabularies["tags"], ids), "")}

    @functools.cached_property
    def _tag(self) -> Any:
        return self.serving().trace()

    def _tag_records(self, records: list[Proposition], batches: tf.data.Dataset) -> list[list[str]]:
        tags: dict[int, list[str]] = {}
        for positions, words, predicates in batches:
            rows = self._tag(words, predicates)["tags"].numpy()
            for position, row in zip(positions.numpy(), rows, strict=True):
                tags[position] = [tag.decode() for tag in row[: records[position].length]]
        return [tags[position] for position in range(len(records))]


def _describe(record: Proposition, tags: list[str]) -> dict[str, Any]:
    roles = [
        {"role": label, "start": start, "stop": stop, "text": " ".join(record.words[start:stop])}
        for label, start, stop in bio_to_spans(tags)
    ]
    return {
        "source": str(record.place),
        "words": list(record.words),
        "predicate": record.predicate,
        "tags": tags,
        "roles": roles,
    }
