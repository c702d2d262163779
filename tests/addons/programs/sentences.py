"""Padded sentences in which a word's tag depends on its neighbour."""

import numpy as np

WORDS, TAGS, STEPS = 12, 3, 8


def examples(count, seed):
    """Words over 6 are names: B starts a run of them, and I continues it."""
    rng = np.random.default_rng(seed)
    words = rng.integers(1, WORDS, (count, STEPS))
    words *= np.arange(STEPS) < rng.integers(1, STEPS + 1, (count, 1))
    name = words > 6
    return words, name * (1 + np.pad(name, [(0, 0), (1, 0)])[:, :-1])
