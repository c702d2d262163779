"""Pairs of texts as ids, buckets and batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit.corpora.records import in_chunks
from tfkit.features.spellers import Speller
from tfkit.store.buckets import fit_grid, fit_to_sources
from tfkit.store.examples import Example
from tfkit.tasks.generation.config import GenerationData
from tfkit.tasks.recipe import TrainingData

Texts = tuple[str, str]  # A source and its target.


class Spelling(tf.Module):
    """How both sides become ids. They have one vocabulary if they have one speller."""

    def __init__(self, source: Speller, target: Speller) -> None:
        super().__init__()
        self.source, self.target = source, target

    def sources(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return self.source.encode(texts)

    def targets(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return self.target.encode(texts)

    def encode(self, pairs: Sequence[Texts]) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        sources, targets = (tf.constant(side) for side in zip(*pairs, strict=True))
        return self.sources(sources), self.targets(targets)

    def lengths(self, pairs: Iterable[Texts]) -> np.ndarray:
        """Return the symbols of both sides, with their end marks, as [N, 2]."""
        encoded = map(self.encode, in_chunks(pairs))
        return np.concatenate([np.stack([x.row_lengths() for x in sides], 1) for sides in encoded])


def buckets_for(lengths: np.ndarray, data: GenerationData) -> list[list[int]]:
    """A run keeps them, so that each of its evaluations shows the same ones."""
    rows = data.most_rows(len(lengths)) or data.max_tokens / lengths.sum(axis=1).mean()
    fit = fit_to_sources if data.buckets_by_source() else fit_grid
    return list(map(list, data.boundaries or fit(lengths, rows)))


def training_data(
    spelling: Spelling,
    texts_of: Callable[[Any], Texts],
    sides: tuple[str, str],
    buckets: list[Any],
    *,
    trims: bool,
) -> TrainingData:
    def examples(chunk: list[Any]) -> Iterator[Example]:
        encoded = spelling.encode(list(map(texts_of, chunk)))
        rows = (np.split(x.values.numpy(), x.row_starts().numpy()[1:]) for x in encoded)
        return (dict(zip(sides, pair, strict=True)) for pair in zip(*rows, strict=True))

    def batch(fields: dict[str, tf.Tensor], _: tf.Tensor) -> Any:
        return dict(fields), fields[sides[1]]

    return TrainingData(examples, sides, batch, boundaries=buckets, trims=trims)
