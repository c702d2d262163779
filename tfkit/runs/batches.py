"""From the records of train to the model's batches, by way of the cache on disk."""

import itertools
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit.corpora.records import in_chunks
from tfkit.display import counted
from tfkit.errors import DataWarning
from tfkit.ops import products
from tfkit.pipelines.inspection import lineage
from tfkit.runs.settings import LOCATIONS
from tfkit.store.buckets import Bucket, halve, plan_buckets
from tfkit.store.cache import cached
from tfkit.store.examples import Example, ExampleStore
from tfkit.store.joining import JoinedStore
from tfkit.store.progress import with_progress
from tfkit.store.sampler import Batches
from tfkit.store.tf_data import without_autotune
from tfkit.tasks.config import Config
from tfkit.tasks.recipe import Task, TrainingData, Vocabularies

_log = logging.getLogger(__name__)
_ENDLESS = 2**62
_BATCHING = {"max_tokens", "batch_size", "boundaries", "bucket_by"}
_NOT_IN_AN_EXAMPLE = {*LOCATIONS, *_BATCHING, "max_overlap"}


class TrainingBatches:
    def __init__(
        self,
        task: Task,
        records: Sequence[Any],
        config: Config,
        described: dict[str, Any],
        vocabularies: Vocabularies,
        replicas: int,
    ) -> None:
        """`described` is what `splits.describe` says of the records."""
        self._records, self._seed = task.examples(records), config.training.seed
        self._data = data = task.training_data(self._records)
        reading = config.data.model_dump(mode="json", exclude=_NOT_IN_AN_EXAMPLE)
        sources = [*described["files"].values(), described["contents"], reading]
        key = [config.recipe, sources, vocabularies, data.settings, products.precision()]
        own = (
            cached(key, self._encoded)
            if data.is_cached
            else ExampleStore.temporary(self._encoded())
        )
        if data.adapt:
            data.adapt(own)
        given = (-(-np.array(config.data.boundaries or [], int) // data.step_tokens)).tolist()
        store = JoinedStore(own, data.shared) if data.shared else own
        lengths = np.stack([store.shapes[name][:, 0] for name in data.lengths], axis=1)
        with warnings.catch_warnings(action="ignore", category=DataWarning):  # The report has them.
            buckets = plan_buckets(
                lengths,
                list(store.shapes.values()),
                batch_size=config.data.most_rows(len(records)),
                max_tokens=max(config.data.max_tokens // data.step_tokens, 1),
                boundaries=data.boundaries or given or None,
                replicas=replicas,
            )
        trims = _trims(data, lengths, buckets) if data.trims and not given else {}
        new = len(records) - described.get("replayed", 0)
        self._batches = Batches(
            *(store, lengths, buckets, self._seed),
            shortest_first=data.shortest_first,
            trims=trims,
            pool=range(new, len(records)),
            from_pool=config.training.replayed_beside(new),
        )
        self.steps, self._first_step = self._batches.steps, 0
        _log.info("batches: %s an epoch, in %s", f"{self.steps:,}", counted(len(buckets), "bucket"))

    def start_at(self, epoch: int, index: int) -> None:
        self._first_step = epoch * self.steps + index

    def dataset(self, share: Callable[[int], range]) -> tf.data.Dataset:
        """Endless, from where `start_at` has said by the time that reading begins."""
        steps = self._batches.dataset(lambda: (self._first_step, _ENDLESS), share)
        return lineage.annotate(
            without_autotune(steps.map(self._batch).prefetch(4)), holds_own_share=True
        )

    def batch_at(self, epoch: int, index: int) -> Any:
        step = epoch * self.steps + index
        steps = self._batches.dataset(lambda: (step, step + 1))
        return without_autotune(steps.map(self._batch)).get_single_element()

    def name_of(self, epoch: int, index: int, row: int) -> str | None:
        """The file and line of a row, or None if it is filling."""
        examples = self._batches.examples_at(epoch * self.steps + index)
        return str(self._records[examples[row]]) if row < len(examples) else None

    def _batch(self, step: tf.Tensor, fields: dict[str, tf.Tensor]) -> Any:
        return self._data.batch(fields, tf.stack([self._seed, step]))

    def _encoded(self) -> Iterator[Example]:
        examples = itertools.chain.from_iterable(map(self._data.encode, in_chunks(self._records)))
        return with_progress(examples, len(self._records), "examples")


def _trims(data: TrainingData, lengths: np.ndarray, buckets: list[Bucket]) -> dict[str, list[int]]:
    cuts = np.transpose(data.boundaries or [bucket.longest for bucket in buckets])
    rows = float(np.median([bucket.batch_size for bucket in buckets]))
    return {name: halve(lengths[:, i], cuts[i], rows) for i, name in enumerate(data.lengths)}
