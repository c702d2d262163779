"""Choosing bucket boundaries that waste little on padding."""

import numpy as np

MAX_BUCKETS = 12
_MAX_CANDIDATES = 512


def fit_boundaries(lengths: np.ndarray, batch_tokens: float) -> list[int]:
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
    for _ in range(MAX_BUCKETS - 1):
        extended = best[:, None] + cost
        best = extended.min(axis=0)
        previous_cuts.append(extended.argmin(axis=0))
        totals.append(best[-1])

    cuts = [len(ends)]
    for previous in reversed(previous_cuts[: int(np.argmin(totals))]):
        cuts.append(int(previous[cuts[-1]]))
    return [int(ends[cut - 1]) for cut in reversed(cuts)]
