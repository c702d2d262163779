"""Running a model that ends in a CRF on raw words: in batches, in an export, with confidence."""

import abc
import collections
import dataclasses
import functools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import tensorflow as tf

from tfkit.errors import UsageError
from tfkit.export.serving import Serving, as_arrays, trace
from tfkit.inference.backend import Arrays, Card
from tfkit.inference.onnx import ONNX_VOCABULARY
from tfkit.inference.tagging.calibration import fit_curve
from tfkit.inference.tagging.rows import Row, as_shown, rows_of
from tfkit.layers import CRF
from tfkit.pipelines.bucketing import bucket
from tfkit.segmentation.conventions import Conventions
from tfkit.segmentation.learning import normal_form_of
from tfkit.store.tf_data import without_autotune
from tfkit.tags import OUTSIDE, Span, tags_to_spans
from tfkit.tasks.growth import Growth, unlikely_classes
from tfkit.tasks.recipe import Evaluation, Task, TrainingData, Vocabularies
from tfkit.tasks.tagging.encoded import Encoder, encoder_of
from tfkit.tasks.tagging.recipe import Worded

if TYPE_CHECKING:
    from tfkit.export.onnx.writing import OnnxForm

Inputs = dict[str, tf.Tensor]
RunBatch = Callable[..., Arrays]  # It takes one of `evaluation_batches`, without its positions.
Outcome = tuple[str, float, bool]  # A kind of confidence, its value, and whether it was right.
_EVALUATION_TOKENS = 4000


class TaggingTask(Task):
    """Its model has a head named `crf`. Scores come from the function that is exported."""

    # The integers that a record has beside its words, each served as int32 [B].
    other_inputs: tuple[str, ...] = ()

    def __init__(
        self,
        config: Any,
        vocabularies: Vocabularies,
        lookup: tf.Module,
        known_words: Sequence[str],
        card: Card,
    ) -> None:
        """`lookup` holds the tables that `encode` reads."""
        self.encoder: Encoder | None = encoder_of(config.model, vocabularies)
        self._lookup, self._calibrates = lookup, config.training.calibrate
        self._card = card | {"splitting": config.decoding.model_dump(exclude={"span_bonus"})}
        # A run that has stored no normal form shows it in its words.
        stored: Card = next(iter(vocabularies.get("conventions", [])), {})
        self._card["conventions"] = {"normal_form": normal_form_of(known_words)} | stored
        self._bonus = _bonus_of_tags(vocabularies["tags"], config.decoding.span_bonus)
        self._probe_words = [*known_words[:500], "Zoë", "語", "42", "Unheard-of", "🙂", "\u200b"]

    @abc.abstractmethod
    def encode(self, words: tf.Tensor, others: Inputs) -> tuple[tf.Tensor, tf.Tensor, Inputs]:
        """The CRF's features [B, T, D], its mask and any other outputs, from words [B, T].

        Their last step is padding. `others` holds `other_inputs`, and what the frozen layers of an
        encoder gave.
        """

    @abc.abstractmethod
    def outcomes(self, records: list[Any], rows: list[Row]) -> Iterable[Outcome]:
        """`rows` has one for each of `examples(records)`."""

    @abc.abstractmethod
    def evaluation(
        self, records: list[Any], rows: list[Row], batches: Any, run: RunBatch
    ) -> Evaluation: ...

    def files(self) -> Mapping[str, Path]:
        return self.encoder.files if self.encoder else {}

    def pretrained_weights(self) -> Sequence[keras.Variable]:
        tuned = self.encoder.layer.tuned if self.encoder else None
        return list(tuned.trainable_weights) if tuned else []

    def with_encoder(self, data: TrainingData, records: Sequence[Worded]) -> TrainingData:
        shared = self.encoder.for_training(records) if self.encoder else None
        return dataclasses.replace(data, shared=shared)

    def evaluation_batches(self, records: list[Any]) -> tf.data.Dataset:
        """Batches of positions in `examples(records)`, words, other inputs, and the encoder's."""
        for_model = Conventions.from_json(self._card["conventions"]).for_model
        examples = [
            dataclasses.replace(x, words=for_model(x.words)) for x in self.examples(records)
        ]
        words = tf.RaggedTensor.from_row_lengths(
            [word for x in examples for word in x.words], [len(x.words) for x in examples]
        )
        # An example that lacks an input is run all the same, for its other outputs.
        others = [tf.constant([getattr(x, k) or 0 for x in examples]) for k in self.other_inputs]
        rows = tf.data.Dataset.range(len(examples)).map(
            lambda i: (i, words[i], *[other[i] for other in others])
        )
        batches = bucket(rows, lambda *row: tf.size(row[1]), max_tokens=_EVALUATION_TOKENS)
        shared = self.encoder.for_evaluation(examples) if self.encoder else None
        return without_autotune(
            batches.cache().map(lambda i, *rest: (i, *rest, shared.gather(i) if shared else {}))
        )

    def score(self, records: list[Any], batches: tf.data.Dataset) -> Evaluation:
        return self._scored(records, batches, self._run_batch)

    def score_export(
        self, records: list[Any], batches: tf.data.Dataset, predictor: Any
    ) -> Evaluation:
        def run(*batch: Any) -> Arrays:
            given = dict(zip(("words", *self.other_inputs), batch, strict=False))
            return dict(predictor.backend(as_arrays(given)))

        return self._scored(records, batches, run)

    def calibrate(self, records: list[Any], batches: tf.data.Dataset) -> Evaluation:
        outputs = _outputs(batches, self._run_batch)
        by_kind = collections.defaultdict(list)
        if self._calibrates:
            for kind, *outcome in self.outcomes(records, self._rows(outputs, shown=False)):
                by_kind[kind].append(outcome)
        self.calibration = {k: fit_curve(*zip(*x, strict=True)) for k, x in by_kind.items()}
        return self.evaluation(records, self._rows(outputs, shown=True), batches, self._run_batch)

    def serving(self) -> Serving:
        def serve(words: tf.Tensor, *others: tf.Tensor) -> Inputs:
            frozen, ids = self.encoder.frozen(words) if self.encoder else ({}, None)
            found = self._tags(words, *others, frozen, confidence=False)
            answers = {name: found[name] for name in ("tags", "label") if name in found}
            return answers | ({"subword_ids": ids} if self.encoder else {})

        def predict(words: tf.Tensor, *others: tf.Tensor) -> Inputs:
            return self._tags(words, *others, self.frozen(words))

        weights = [weight.value for weight in self.model.weights]
        resources = [
            self._lookup,
            *weights,
            *(self.encoder.frozen.resources if self.encoder else []),
        ]
        card = self._card | {"calibration": self.calibration}
        return Serving(serve, self._raw_inputs(), resources, predict, card)

    def probes(self) -> list[dict[str, Any]]:
        random = np.random.default_rng(0)
        batches = []
        for rows, steps in [(1, 1), (3, 9), (33, 24), (2, 300)]:
            lengths = random.integers(1, steps + 1, rows)
            real = np.arange(steps) < lengths[:, None]
            padded = np.where(real, random.choice(self._probe_words, real.shape), "")
            others = {name: random.integers(lengths).tolist() for name in self.other_inputs}
            batches.append({"words": padded.tolist(), **others})
        return batches

    def frozen(self, words: tf.Tensor) -> Inputs:
        """A sentence that is a row for each of its predicates goes through the encoder once."""
        if not self.encoder:
            return {}
        distinct, rows = tf.raw_ops.UniqueV2(x=with_padding(words), axis=[0])
        found = self.encoder.frozen(tf.ensure_shape(distinct, [None, None])[:, :-1])[0]
        return {name: tf.gather(field, rows) for name, field in found.items()}

    def onnx_form(self, outputs_of: Callable[..., Any], **vocabulary: list[str]) -> "OnnxForm":
        """`outputs_of` takes a graph, the model, any encoder, and each tag's bonus."""
        from tfkit.export.onnx.writing import OnnxForm

        card: Card = {}
        lists = vocabulary | {"tags": list(self.model.crf.tags)}
        files = {ONNX_VOCABULARY: json.dumps(lists, ensure_ascii=False).encode()}
        if self.encoder:
            content, card["subwords"] = self.encoder.frozen.tokenizer.portable()
            files[card["subwords"]["file"]] = content
        parts = self.model, self.encoder, self._bonus
        return OnnxForm(lambda graph: outputs_of(graph, *parts), files, card)

    def _run_batch(self, words: tf.Tensor, *rest: Any) -> Arrays:
        return as_arrays(self._tags_of_batch(words, *rest))

    def _scored(self, records: list[Any], batches: tf.data.Dataset, run: RunBatch) -> Evaluation:
        rows = self._rows(_outputs(batches, run), shown=True)
        return self.evaluation(records, rows, batches, run)

    def _rows(self, outputs: list[tuple[np.ndarray, Arrays]], *, shown: bool) -> list[Row]:
        found: dict[int, Row] = {}
        for positions, arrays in outputs:
            lengths = (arrays["tags"] != "").sum(axis=1).tolist()
            rows = rows_of(as_shown(arrays, self.calibration) if shown else arrays, lengths)
            found |= zip(positions.tolist(), rows, strict=True)
        return [found[position] for position in range(len(found))]

    def _raw_inputs(self) -> list[tf.TensorSpec]:
        others = (tf.TensorSpec([None], tf.int32, name) for name in self.other_inputs)
        return [tf.TensorSpec([None, None], tf.string, "words"), *others]

    def _tags(self, words: tf.Tensor, *rest: Any, confidence: bool = True) -> Inputs:
        *others, frozen = rest
        inputs = dict(zip(self.other_inputs, others, strict=True))
        features, mask, outputs = self.encode(with_padding(words), inputs | frozen)
        crf = self.model.crf
        best = crf(features, mask=mask, bonus=self._bonus)
        outputs["tags"] = tf.where(mask, tf.gather(list(crf.tags), best), "")
        if confidence:
            outputs["confidence"] = crf.confidence(features, mask=mask, tags=best)
        return without_padding(outputs)

    @functools.cached_property
    def _tags_of_batch(self) -> Any:
        """It takes what the frozen layers gave, which is computed once and not in each epoch."""
        frozen = self.encoder.specs() if self.encoder else {}
        return trace(lambda *inputs: self._tags(*inputs), [*self._raw_inputs(), frozen])


def _outputs(batches: tf.data.Dataset, run: RunBatch) -> list[tuple[np.ndarray, Arrays]]:
    return [(positions.numpy(), run(*inputs)) for positions, *inputs in batches]


def _bonus_of_tags(tags: Sequence[str], span_bonus: float) -> np.ndarray:
    """A span has exactly one tag that opens it."""
    opens = np.array([tag.startswith(("B-", "S-")) for tag in tags], np.float32)
    if span_bonus and not opens.any():
        raise UsageError(
            "decoding.span_bonus is for spans, and these tags mark none. Leave it out."
        )
    return span_bonus * opens


def with_padding(words: tf.Tensor) -> tf.Tensor:
    """With one step of padding, even a batch of no words has a step to index."""
    return tf.pad(words, [[0, 0], [0, 1]], constant_values="")


def without_padding(outputs: Inputs) -> Inputs:
    return {name: x[:, :-1] if x.shape.rank > 1 else x for name, x in outputs.items()}


def new_tags(crf: CRF) -> list[Growth]:
    """A path through a new tag scores less than it would through the first tag, which is O."""
    scores = [Growth(weight, like=0) for weight in (crf.transitions, crf.start, crf.end)]
    return [*unlikely_classes(crf), *scores]


def span_outcomes(row: Row, gold: Sequence[str], unscored: str = "") -> Iterator[Outcome]:
    right, confidences = set(tags_to_spans(gold)), row["confidence"]
    spans = (span for span in tags_to_spans(row["tags"]) if span.label != unscored)
    yield from (("span", confidences[span.start], span in right) for span in spans)
    words = zip(row["tags"], gold, confidences, strict=True)
    yield from (("word", x, tag == due) for tag, due, x in words if tag == OUTSIDE)


def prediction(record: Worded, row: Row) -> dict[str, Any]:
    tagged = {name: row[name] for name in ("tags", "confidence")}
    return {"source": str(record.place), "words": list(record.words), **tagged}


def describe_spans(record: Worded, row: Row, key: str) -> list[dict[str, Any]]:
    """The row's spans as JSON, with their labels under `key`."""

    def described(span: Span) -> dict[str, Any]:
        label, start, stop = span
        text, confidence = " ".join(record.words[start:stop]), row["confidence"][start]
        return {key: label, "start": start, "stop": stop, "text": text, "confidence": confidence}

    return list(map(described, tags_to_spans(row["tags"])))
