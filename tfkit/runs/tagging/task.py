"""Running a model that ends in a CRF on raw words: in batches, in an export, with confidence."""

import abc
import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit.export.saved_model import Serving
from tfkit.pipelines.bucketing import bucket
from tfkit.pipelines.tuning import untuned
from tfkit.runs.recipe import Task
from tfkit.runs.tagging.recipe import Worded
from tfkit.tags import Span

_EVALUATION_TOKENS = 4000
_CONFIDENCE_DIGITS = 4


class TaggingTask(Task):
    """Its model has a head named `crf`. Scores come from the function that is exported."""

    # The integers that a record has beside its words, each served as int32 [B].
    other_inputs: tuple[str, ...] = ()

    def __init__(self, lookup: tf.Module, known_words: Sequence[str]) -> None:
        """`lookup` holds the tables that `encode` reads."""
        self._lookup = lookup
        self._probe_words = [*known_words[:500], "Zoë", "語", "42", "Unheard-of"]

    @abc.abstractmethod
    def encode(self, words: tf.Tensor, *others: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The CRF's features [B, T, D] and mask, from words [B, T] whose last step is padding."""

    def evaluation_batches(self, records: list[Any]) -> tf.data.Dataset:
        """Batches of positions in `records`, words and the other inputs."""
        words = tf.RaggedTensor.from_row_lengths(
            [word for record in records for word in record.words], [len(r.words) for r in records]
        )
        others = [tf.constant([getattr(r, name) for r in records]) for name in self.other_inputs]
        rows = tf.data.Dataset.range(len(records)).map(
            lambda i: (i, words[i], *[other[i] for other in others])
        )
        batches = bucket(rows, lambda *row: tf.size(row[1]), max_tokens=_EVALUATION_TOKENS)
        return untuned(batches.cache())

    def serving(self) -> Serving:
        return self._serving(confidence=False)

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

    def tag(self, records: Sequence[Worded], batches: tf.data.Dataset) -> list[dict[str, Any]]:
        """Each record's `source`, `words` and `tags`, and its words' `confidence` if shown."""
        function = self._tag_with_confidence if self.shows_confidence else self._tag
        results = [{"source": str(r.place), "words": list(r.words)} for r in records]
        for positions, *inputs in batches:
            outputs = {name: rows.numpy() for name, rows in function(*inputs).items()}
            for row, position in enumerate(positions.numpy()):
                result: dict[str, Any] = results[position]
                real = row, slice(len(result["words"]))
                result["tags"] = [tag.decode() for tag in outputs["tags"][real]]
                if self.shows_confidence:
                    chances = outputs["confidence"][real].tolist()
                    result["confidence"] = [round(x, _CONFIDENCE_DIGITS) for x in chances]
        return results

    def _serving(self, *, confidence: bool) -> Serving:
        def serve(words: tf.Tensor, *others: tf.Tensor) -> dict[str, tf.Tensor]:
            # With one step of padding, even a batch of no words has a step to index.
            padded = tf.pad(words, [[0, 0], [0, 1]], constant_values="")
            features, mask = self.encode(padded, *others)
            crf = self.model.crf
            outputs = {
                "tags": tf.where(mask, tf.gather(list(crf.tags), crf(features, mask=mask)), "")
            }
            if confidence:
                outputs["confidence"] = crf.confidence(features, mask=mask)
            return {name: rows[:, :-1] for name, rows in outputs.items()}

        inputs = [tf.TensorSpec([None, None], tf.string, "words")]
        inputs += [tf.TensorSpec([None], tf.int32, name) for name in self.other_inputs]
        weights = [weight.value for weight in self.model.weights]
        return Serving(serve, inputs, [self._lookup, *weights])

    @functools.cached_property
    def _tag(self) -> Any:
        return self.serving().trace()

    @functools.cached_property
    def _tag_with_confidence(self) -> Any:
        return self._serving(confidence=True).trace()


def describe_spans(result: dict[str, Any], spans: Iterable[Span], key: str) -> list[dict[str, Any]]:
    """The spans in one of `tag`'s results as JSON, with their labels under `key`."""
    described = []
    for label, start, stop in spans:
        text = " ".join(result["words"][start:stop])
        sure = {"confidence": result["confidence"][start]} if "confidence" in result else {}
        described.append({key: label, "start": start, "stop": stop, "text": text, **sure})
    return described


def span_rows(described: Iterable[dict[str, Any]], key: str) -> list[tuple[str, str]]:
    """`describe_spans` for people. A confidence goes before the text, where it lines up."""
    return [
        (x[key], f"{x['confidence']:.2f}  {x['text']}" if "confidence" in x else x["text"])
        for x in described
    ]
