"""CTC by listing every path."""

import collections
import itertools

import numpy as np


def log_softmax(logits):
    logits = np.asarray(logits, float)
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)


def collapse(path, blank=0):
    return tuple(label for label, _ in itertools.groupby(path) if label != blank)


def paths(logits):
    """Each path through one row's logits [T, C], with its log probability."""
    log_probs = log_softmax(logits)
    frames, classes = log_probs.shape
    for path in itertools.product(range(classes), repeat=frames):
        yield path, sum(log_probs[t, label] for t, label in enumerate(path))


def labellings(logits, blank=0):
    """The log probability of each label sequence; -inf for one that no path spells."""
    totals = collections.defaultdict(lambda: -np.inf)
    for path, log_prob in paths(logits):
        labels = collapse(path, blank)
        totals[labels] = np.logaddexp(totals[labels], log_prob)
    return totals
