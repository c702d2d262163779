"""The part of a transcript that each step of a recording may be in.

Runs of labels that the model heard and the transcript has are anchors. The longest chain of them
that is in order (Hunt and Szymanski 1977) bounds the search, which then takes linear time.
"""

import bisect
import collections
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tfkit.inference.speech.aligning.transcript import MOST_LABELS

_ANCHOR_BITS = 24  # Of surprise, so that few runs match by chance.
_MATCHES_PER_LABEL = 50
# In labels.
_SLACK = 2 * MOST_LABELS
_WIDEST = 3000


class Band(NamedTuple):
    bounds: np.ndarray  # [steps, 2]: the first position in the transcript, and the last.
    sure: dict[int, int]  # The position at each step that is in a long run of anchors.


def find_band(
    written: Sequence[int], heard: Sequence[int], heard_at: Sequence[int], steps: int
) -> Band:
    """Compare the labels that are written with those that were heard at the given steps."""
    shares = np.unique(written, return_counts=True)[1] / len(written)
    size = math.ceil(_ANCHOR_BITS / max(2.0, -float(shares @ np.log2(shares))))
    chain = _chain(written, heard, size)
    sure = {
        heard_at[i]: j
        for (i, j), later in zip(chain, chain[size:], strict=False)
        if later == (i + size, j + size)
    }
    anchors = [(heard_at[i], j) for i, j in chain]
    bounds = np.empty((steps, 2), np.int64)
    for (start, first), (stop, last) in itertools.pairwise(
        [(0, 0), *anchors, (steps, len(written))]
    ):
        bounds[start:stop] = first - _SLACK, last + _SLACK
        if min(stop - start, last - first) > _WIDEST:  # Little matches, so assume an even pace.
            reach = _WIDEST // 2 + (last - first) // (stop - start)
            middle = np.linspace(first, last, stop - start)
            bounds[start:stop] = middle[:, None] + [-reach, reach]
    return Band(bounds.clip(0, len(written)), sure)


def _chain(written: Sequence[int], heard: Sequence[int], size: int) -> list[tuple[int, int]]:
    """Return the anchors, as positions in `heard` and in `written`."""
    places = collections.defaultdict(list)
    for position, run in enumerate(_runs(written, size)):
        places[run].append(position)
    runs = _runs(heard, size)
    counts = collections.Counter(run for run in runs if run in places)
    # The commonest runs say the least, and would make the matches quadratic.
    budget, kept = _MATCHES_PER_LABEL * (len(written) + len(heard)), set()
    for run in sorted(counts, key=lambda run: len(places[run])):
        if (budget := budget - counts[run] * len(places[run])) >= 0:
            kept.add(run)

    ends: list[int] = []  # The least position in `written` at which a chain of each length ends.
    chains: list[Any] = [None]  # Those chains, as linked lists.
    for position, run in enumerate(runs):
        for place in reversed(places[run]) if run in kept else ():
            length = bisect.bisect_left(ends, place)
            if length == len(ends) or place < ends[length]:
                ends[length : length + 1] = [place]
                chains[length + 1 : length + 2] = [(position, place, chains[length])]
    found, link = [], chains[-1]
    while link:
        position, place, link = link
        found.append((position, place))
    return found[::-1]


def _runs(labels: Sequence[int], size: int) -> list[int]:
    return [hash(tuple(labels[i : i + size])) for i in range(len(labels) - size + 1)]
