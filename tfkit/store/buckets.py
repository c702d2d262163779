"""Choosing buckets that waste little on padding."""

import dataclasses
import itertools
import math
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tfkit.display import counted
from tfkit.errors import DataWarning

Boundaries = Sequence[int] | Sequence[Sequence[int]]

MAX_BUCKETS = 12
_MAX_CELLS = 36
_MAX_SOURCE_RANGES = 6
_MAX_CANDIDATES = 512
_USUAL = 0.99  # The share of a range of sources whose targets its bucket holds.


@dataclasses.dataclass(frozen=True)
class Bucket:
    longest: tuple[int, ...]  # Of each of an example's lengths.
    examples: int
    batch_size: int
    shapes: tuple[tuple[int, ...], ...]  # What each dense field is padded to.


def plan_buckets(
    lengths: np.ndarray,
    shapes: Sequence[np.ndarray],
    *,
    batch_size: int | None = None,
    max_tokens: int | None = None,
    boundaries: Boundaries | None = None,
    replicas: int = 1,
) -> list[Bucket]:
    """The buckets that hold examples, from their lengths [N, D] and fields' shapes [N, rank]."""
    if boundaries is None:
        by_tokens = (max_tokens or math.inf) / (lengths.sum(axis=1).mean() + 1)
        boundaries = fit_grid(lengths, min(batch_size or math.inf, by_tokens))
    if any(np.size(boundary) != lengths.shape[1] for boundary in boundaries):
        raise ValueError(
            f"Expected {lengths.shape[1]} length(s) in each boundary, got {list(boundaries)}."
        )

    buckets, empty = [], []
    found = membership(lengths, boundaries)
    for index in range(len(boundaries) + 1):
        members = found == index
        if members.any():
            longest = tuple(lengths[members].max(axis=0).tolist())
            rows = rows_in_batch(sum(longest), batch_size, max_tokens, replicas)
            padded = tuple(tuple(field[members].max(axis=0).tolist()) for field in shapes)
            buckets.append(Bucket(longest, int(members.sum()), rows, padded))
        elif index < len(boundaries):
            empty.append(describe_bucket(boundaries, index))
    if empty:
        message = f"Dropped {counted(len(empty), 'empty bucket')}, for lengths {', '.join(empty)}."
        warnings.warn(message, DataWarning, stacklevel=3)
    return buckets


def rows_in_batch(
    longest: int, batch_size: int | None, max_tokens: int | None, replicas: int
) -> int:
    if max_tokens is None:
        assert batch_size is not None
        return batch_size
    rows = max_tokens // max(longest, 1)
    # One replica runs the halves of a batch side by side, and equal halves share a compilation.
    multiple = 2 if replicas == 1 and rows > 1 else replicas
    rows = max(1, rows // multiple) * multiple
    return rows if batch_size is None else min(rows, batch_size)


def membership(lengths: np.ndarray, boundaries: Sequence[Any]) -> np.ndarray:
    """For lengths [N, D], the first boundary that none of the D exceeds, or else one past them."""
    found = np.full(len(lengths), len(boundaries))
    for index in reversed(range(len(boundaries))):
        found[(lengths <= boundaries[index]).all(axis=1)] = index
    return found


def bucket_sizes(
    lengths: np.ndarray, boundaries: Sequence[Any], counts: Sequence[int] | None = None
) -> dict[str, int]:
    """The examples in each bucket, by its name. Each of `lengths` may stand for `counts`."""
    sizes = np.bincount(membership(lengths, boundaries), counts, len(boundaries) + 1).astype(int)
    names = [describe_bucket(boundaries, index) for index in range(len(boundaries))]
    return dict(zip([*names, "longer"] if sizes[-1] else names, sizes.tolist(), strict=False))


def describe_bucket(boundaries: Sequence[Any], index: int) -> str:
    if np.size(boundaries[index]) > 1:
        return f"up to {tuple(boundaries[index])}"
    least = np.ravel(boundaries[index - 1])[0] + 1 if index else 0
    return f"{least} to {np.ravel(boundaries[index])[0]}"


def fit_grid(lengths: np.ndarray, rows: float) -> list[tuple[int, ...]]:
    """Boundaries for lengths [N, D] and batches of about `rows`: a grid's cells that are in use."""
    dimensions = lengths.shape[1]
    most = min(MAX_BUCKETS, round(_MAX_CELLS ** (1 / dimensions)))
    # A cut along one length makes a short batch in each cell along the others.
    rows *= most ** (dimensions - 1)
    cuts = [fit_boundaries(column, rows * (column.mean() + 1), most) for column in lengths.T]
    cells = list(itertools.product(*cuts))
    return [cells[index] for index in np.unique(membership(lengths, cells))]


def fit_to_sources(lengths: np.ndarray, rows: float) -> list[tuple[int, ...]]:
    """Boundaries for sources and targets [N, 2] that part only a few outliers by their targets.

    A batch whose targets all end at one step has a gradient that mostly says to end there.
    """
    sources, targets = lengths.T
    cuts = fit_boundaries(sources, rows * (sources.mean() + 1), _MAX_SOURCE_RANGES)
    ranges = np.searchsorted(cuts, sources)
    usual = [np.quantile(targets[ranges == i], _USUAL, method="higher") for i in range(len(cuts))]
    cells = [*zip(cuts, map(int, usual), strict=True), tuple(lengths.max(axis=0).tolist())]
    return [cells[index] for index in np.unique(membership(lengths, cells))]


def halve(lengths: np.ndarray, cuts: Iterable[int], rows: float) -> list[int]:
    """Boundaries for lengths [N] that cut each range between `cuts` in two, where that pays."""
    ranges = np.searchsorted(sorted(set(cuts)), lengths)
    parts = (lengths[ranges == index] for index in np.unique(ranges))
    # Such a cut makes no short batch, so its price is half a batch, not two.
    return [end for part in parts for end in fit_boundaries(part, rows * part.mean() / 4, most=2)]


def fit_boundaries(lengths: np.ndarray, batch_tokens: float, most: int = MAX_BUCKETS) -> list[int]:
    """The boundaries with the fewest padded tokens, given that each bucket has a price.

    A bucket is another shape to compile and another short batch, so it must save 2% of the
    corpus's tokens and two batches. Dynamic programming finds the best cuts.
    """
    ends = np.unique(lengths)
    if len(ends) > _MAX_CANDIDATES:
        ends = np.unique(np.quantile(lengths, np.linspace(0, 1, _MAX_CANDIDATES), method="higher"))
    within = np.concatenate([[0], np.searchsorted(np.sort(lengths), ends, side="right")])
    price = max(0.02 * float(lengths.sum()), 2 * batch_tokens)
    # cost[i, j]: one bucket that holds the lengths above the i-th candidate, up to the j-th.
    sizes = within[None, :] - within[:, None]
    cost = np.where(sizes > 0, sizes * np.concatenate([[0], ends]) + price, np.inf)

    best, previous_cuts, totals = cost[0], [], [cost[0, -1]]
    for _ in range(most - 1):
        extended = best[:, None] + cost
        best = extended.min(axis=0)
        previous_cuts.append(extended.argmin(axis=0))
        totals.append(best[-1])

    cuts = [len(ends)]
    for previous in reversed(previous_cuts[: int(np.argmin(totals))]):
        cuts.append(int(previous[cuts[-1]]))
    return [int(ends[cut - 1]) for cut in reversed(cuts)]
