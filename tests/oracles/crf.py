"""The CRF by enumeration of every path, and by a plain float64 loop for long rows."""

import itertools

import numpy as np


def path_score(emissions, path, transitions, start, end):
    if not len(path):
        return 0.0
    path = np.asarray(path)
    emitted = emissions[np.arange(len(path)), path].astype(float).sum()
    moved = transitions[path[:-1], path[1:]].astype(float).sum()
    return emitted + moved + float(start[path[0]]) + float(end[path[-1]])


def all_paths(emissions, *scores):
    steps, tags = emissions.shape
    paths = list(itertools.product(range(tags), repeat=steps))
    return paths, np.array([path_score(emissions, path, *scores) for path in paths])


def counts(path, tags):
    """How often a path uses each emission, transition, start and end score."""
    emitted = np.eye(tags)[list(path)]
    return [emitted, emitted[:-1].T @ emitted[1:], emitted[:1].sum(0), emitted[-1:].sum(0)]


def enumerated(emissions, gold, *scores):
    """One unpadded row's log-likelihood and its four gradients."""
    paths, totals = all_paths(emissions, *scores)
    normaliser = np.logaddexp.reduce(totals)
    gradients = counts(gold, emissions.shape[1])
    for path, total in zip(paths, totals, strict=True):
        for gradient, used in zip(gradients, counts(path, emissions.shape[1]), strict=True):
            gradient -= np.exp(total - normaliser) * used
    return path_score(emissions, gold, *scores) - normaliser, gradients


def distribution(emissions, *scores):
    """Every path of one unpadded row, its probability, and its `counts`."""
    paths, totals = all_paths(emissions, *scores)
    used = zip(*(counts(path, emissions.shape[1]) for path in paths), strict=True)
    return paths, totals - np.logaddexp.reduce(totals), [np.array(x) for x in used]


def marginals(emissions, upstream, *scores):
    """One row's marginals, and the four gradients of the sum of `upstream` times them."""
    _, logs, used = distribution(emissions, *scores)
    chances, values = np.exp(logs), (used[0] * upstream).sum(axis=(1, 2))
    centred = chances * (values - chances @ values)
    return np.tensordot(chances, used[0], 1), [np.tensordot(centred, x, 1) for x in used]


def partial(emissions, allowed, *scores):
    """One row's log-likelihood of its allowed tags, and the four gradients."""
    paths, logs, used = distribution(emissions, *scores)
    fits = [all(allowed[step, tag] for step, tag in enumerate(path)) for path in paths]
    given = np.where(fits, logs, -np.inf)
    value = np.logaddexp.reduce(given)
    change = np.exp(given - value) - np.exp(logs) if value > -np.inf else np.zeros(len(paths))
    return value, [np.tensordot(change, x, 1) for x in used]


def looped(emissions, gold, transitions, start, end):
    """One unpadded row's log-likelihood and its gradient for the emissions."""
    emissions, moves = emissions.astype(float), transitions.astype(float)
    forward, backward = [start + emissions[0]], [end.astype(float)]
    for ahead, behind in zip(emissions[1:], emissions[:0:-1], strict=True):
        forward.append(np.logaddexp.reduce(forward[-1][:, None] + moves, axis=0) + ahead)
        backward.append(np.logaddexp.reduce(moves + behind + backward[-1], axis=1))
    normaliser = np.logaddexp.reduce(forward[-1] + end)
    marginals = np.exp(np.array(forward) + np.array(backward[::-1]) - normaliser)
    score = path_score(emissions, gold, transitions, start, end)
    return score - normaliser, np.eye(len(start))[gold] - marginals
