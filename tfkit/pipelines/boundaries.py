"""Choosing bucket boundaries that waste little on padding."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

MAX_BUCKETS = 12
_MAX_CELLS = 36
_MAX_CANDIDATES = 512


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
