"""Checks that the splits of a corpus are there, and are different data."""

import hashlib
import itertools
import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit.corpora.split import Split
from tfkit.errors import DataError, DataWarning
from tfkit.pipelines import lineage

MAX_OVERLAP = 0.5


def verify_splits(splits: Mapping[str, Any], *, max_overlap: float = MAX_OVERLAP) -> dict[str, int]:
    """Check named splits, and return the number of examples in each.

    Args:
        splits: Finite datasets, batched or not, or sequences of examples. Every other split is
            compared with the one named "train". Trailing padding is ignored.
        max_overlap: The largest share of a split that may also be in train. Fewer repeats than
            that give a `tfkit.DataWarning` with their count.

    Raises:
        tfkit.DataError: A split is empty, endless or largely a repeat of train. The message covers
            every such split.
    """
    if "train" not in splits:
        raise ValueError(f"Expected a split named 'train', got {list(splits)}.")
    sizes: dict[str, int] = {}
    problems: list[str] = []
    in_train: set[Hashable] = set()
    for name, split in sorted(splits.items(), key=lambda item: item[0] != "train"):
        if (
            isinstance(split, tf.data.Dataset)
            and split.cardinality() == tf.data.INFINITE_CARDINALITY
        ):
            problems.append(f"The {name} split never ends. Check it before repeat().")
            continue
        keys = list(_keys(split))
        sizes[name] = len(keys)
        if not keys:
            problems.append(f"The {name} split is empty: {_why_empty(split)}. {_remedy(split)}")
        elif name == "train":
            in_train = set(keys)
        elif repeats := [position for position, key in enumerate(keys) if key in in_train]:
            first = split.records[repeats[0]].place if isinstance(split, Split) else None
            message = (
                f"{len(repeats):,} of the {len(keys):,} examples in {name} are also in train "
                f"(the first is at {first or f'position {repeats[0]}'})."
            )
            if len(repeats) > max_overlap * len(keys):
                problems.append(f"{message} Its scores would measure memory. Use held-out data.")
            else:
                warnings.warn(message, DataWarning, stacklevel=2)
    if problems:
        raise DataError("\n".join(problems))
    return sizes


def _why_empty(split: Any) -> str:
    if isinstance(split, tf.data.Dataset):
        return lineage.what_emptied(split)
    return split.why_empty() if isinstance(split, Split) else "it has no examples"


def _remedy(split: Any) -> str:
    if not isinstance(split, Split) or not split.removed:
        return "Give it at least one example."
    limited = any(reason.startswith("by ") for reason in split.removed)
    return f"{'Relax that limit' if limited else 'Correct those'}, or give it other data."


def _keys(split: Any) -> Iterable[Hashable]:
    if isinstance(split, Split):
        return (record.content for record in split.records)
    if not isinstance(split, tf.data.Dataset):
        return (_digest(_fields(example)) for example in split)
    examples = split.unbatch() if lineage.is_batched(split) else split
    return _dataset_keys(examples)


def _fields(example: Any) -> list[Any]:
    """The arrays of an example. A list is data, and tuples and dicts are structure."""
    if isinstance(example, Mapping):
        example = tuple(example[key] for key in sorted(example))
    if isinstance(example, tuple):
        return list(itertools.chain.from_iterable(map(_fields, example)))
    return [example]


def _dataset_keys(examples: tf.data.Dataset) -> Iterator[bytes]:
    def as_arrays(*example: Any) -> tuple[tf.Tensor, ...]:
        return tuple(tf.nest.flatten(example, expand_composites=True))

    return map(_digest, examples.map(as_arrays).as_numpy_iterator())


def _digest(fields: Iterable[Any]) -> bytes:
    digest = hashlib.blake2b(digest_size=16)
    for array in map(_without_padding, fields):
        content = array.tobytes() if array.dtype.kind == "f" else repr(array.tolist()).encode()
        digest.update(repr(array.shape).encode() + content)
    return digest.digest()


def _without_padding(field: Any) -> np.ndarray:
    """The array without the zeros or empty strings that end each of its axes."""
    array = np.asarray(field)
    if array.ndim == 0:
        return array
    filled = np.argwhere(array)
    return array[tuple(slice(last + 1) for last in filled.max(axis=0, initial=-1))]
