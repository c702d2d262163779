"""From CTC labels back to the frames that spell them."""

import itertools
from collections.abc import Sequence

import numpy as np


def greedy(log_probs: np.ndarray, blank: int = 0) -> list[tuple[int, range]]:
    """Return the labels of the likeliest path through scores [T, C], with their frames."""
    likeliest = log_probs.argmax(axis=1)
    edges = np.flatnonzero(np.diff(likeliest, prepend=-1, append=-1)).tolist()
    runs = (
        (int(likeliest[start]), range(start, stop)) for start, stop in itertools.pairwise(edges)
    )
    return [run for run in runs if run[0] != blank]


def align(log_probs: np.ndarray, labels: Sequence[int], blank: int = 0) -> list[range]:
    """Force-align `labels` with one row's scores [T, C], and return each label's frames."""
    runs = greedy(log_probs, blank)
    if [label for label, _ in runs] == list(labels):
        return [frames for _, frames in runs]

    states = np.full(2 * len(labels) + 1, blank)
    states[1::2] = labels
    may_skip = states != np.concatenate([[blank, blank], states])[:-2]
    best = np.where(np.arange(len(states)) == 0, 0, -np.inf)
    advances = np.empty((len(log_probs), len(states)), np.int8)
    for t, frame in enumerate(log_probs):
        padded = np.concatenate([[-np.inf, -np.inf], best])
        options = np.stack([best, padded[1:-1], np.where(may_skip, padded[:-2], -np.inf)])
        advances[t], best = options.argmax(axis=0), options.max(axis=0) + frame[states]
    if best[-2:].max() == -np.inf:
        raise ValueError(f"No path of {len(log_probs)} frames spells these {len(labels)} labels.")

    state = len(states) - 1 - int(best[-2:][::-1].argmax())
    path = np.empty(len(log_probs), int)
    for t in reversed(range(len(path))):
        path[t] = state
        state -= int(advances[t, state])
    edges = np.searchsorted(path, np.arange(1, len(states))).tolist()
    return list(map(range, edges[::2], edges[1::2]))
