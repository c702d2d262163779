"""What an encoder's frozen layers make of each distinct sentence, kept on disk."""

import hashlib
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit.corpora.records import in_chunks
from tfkit.inference.slots import PADDING
from tfkit.ops import products
from tfkit.pretrained.text.stages import load_stages
from tfkit.store.cache import cached
from tfkit.store.examples import Example, ExampleStore
from tfkit.store.joining import SharedFields
from tfkit.store.progress import with_progress
from tfkit.tasks.recipe import Vocabularies
from tfkit.tasks.tagging import pretrained
from tfkit.tasks.tagging.config import TaggingModel
from tfkit.tasks.tagging.recipe import Worded

_log = logging.getLogger(__name__)
Words = tuple[str, ...]
_SENTENCES_SORTED = 1024
_SUBWORDS_AT_ONCE = 1024
_SENTENCES_SAMPLED = 512


class Encoder:
    """`frozen` maps words to what `layer`, a part of the model, takes."""

    def __init__(self, config: TaggingModel, vocabularies: Vocabularies) -> None:
        choice = pretrained.as_recorded(config, vocabularies)
        self.frozen, self.layer = load_stages(
            choice.files,
            choice.read,
            choice.frozen,
            size=config.encoder_size,
            dropout=config.encoder_dropout,
            standardise_tuned="encoder_version" in vocabularies,
        )
        self.files, self._summary = choice.copies(), choice.summary(config, vocabularies)
        padding_id = choice.files.architecture.padding_id
        self._sources = [choice.digests, choice.read, choice.frozen, padding_id]
        self._traced: dict[products.Precision, Any] = {}

    def for_training(self, records: Sequence[Worded]) -> SharedFields:
        """It also adapts `layer` to them."""
        _log.info("encoder: %s", self._summary)
        positions, digest = _numbered(records)
        key = [self._sources, digest, products.precision()]
        store = cached(key, lambda: self._encoded(records, positions))
        if self.layer.standardised:
            sample = np.unique(np.linspace(0, len(store) - 1, _SENTENCES_SAMPLED).astype(int))
            self.layer.adapt([store[i] for i in sample])
        return SharedFields(store, positions)

    def for_evaluation(self, records: Sequence[Worded]) -> SharedFields:
        """Text that is only tagged leaves nothing in the cache."""
        positions, _ = _numbered(records)
        return SharedFields(ExampleStore.temporary(self._encoded(records, positions)), positions)

    def specs(self) -> dict[str, tf.TensorSpec]:
        outputs = self._function.structured_outputs
        return {name: tf.TensorSpec(x.shape, x.dtype) for name, x in outputs.items()}

    @property
    def _function(self) -> Any:
        if (precision := products.precision()) not in self._traced:
            function = tf.function(lambda words: self.frozen(words)[0], autograph=False)
            spec = tf.TensorSpec([None, None], tf.string)
            self._traced[precision] = function.get_concrete_function(spec)
        return self._traced[precision]

    def _encoded(self, records: Sequence[Worded], positions: np.ndarray) -> Iterator[Example]:
        firsts = set(np.unique(positions, return_index=True)[1].tolist())
        sentences = (record.words for i, record in enumerate(records) if i in firsts)
        chunks = map(self._encoded_chunk, in_chunks(sentences, _SENTENCES_SORTED))
        return with_progress((x for chunk in chunks for x in chunk), len(firsts), "sentences")

    def _encoded_chunk(self, sentences: list[Words]) -> list[Example]:
        words = tf.constant([word for sentence in sentences for word in sentence])
        counts = self.frozen.tokenizer.subwords(words).row_lengths().numpy()
        starts = np.cumsum([0, *map(len, sentences)])[:-1]
        found: dict[int, Example] = {}
        for batch in _alike_in_length(np.add.reduceat(counts, starts) + 2):
            rows = [sentences[i] for i in batch]
            steps = max(map(len, rows))
            padded = tf.constant([[*row, *[""] * (steps - len(row))] for row in rows])
            fields = {name: x.numpy() for name, x in sorted(self._function(padded).items())}
            for row, position in enumerate(batch):
                subwords = np.sum(fields["slots"][row] != PADDING) if "slots" in fields else 0
                found[position] = {
                    name: field[row, : len(rows[row]) if name == "vectors" else subwords]
                    for name, field in fields.items()
                }
        return [found[position] for position in range(len(sentences))]


def encoder_of(config: TaggingModel, vocabularies: Vocabularies) -> Encoder | None:
    return Encoder(config, vocabularies) if config.encoder else None


def _alike_in_length(lengths: np.ndarray) -> Iterator[list[int]]:
    remaining = np.argsort(-lengths, kind="stable").tolist()
    while remaining:
        rows = max(_SUBWORDS_AT_ONCE // int(lengths[remaining[0]]), 1)
        yield remaining[:rows]
        del remaining[:rows]


def _numbered(records: Iterable[Worded]) -> tuple[np.ndarray, str]:
    """Each record's position among the distinct sentences, and a digest of those."""
    seen: dict[bytes, int] = {}
    digests = (hashlib.sha256(ascii(record.words).encode()).digest() for record in records)
    positions = np.fromiter((seen.setdefault(digest, len(seen)) for digest in digests), int)
    return positions, hashlib.sha256(b"".join(seen)).hexdigest()
