import collections
import itertools

import numpy as np
import pytest
import tensorflow as tf

from tests.support import normal
from tfkit.ops import beam_search
from tfkit.ops.generation import sample

END, SIZE, STATES = 0, 4, 97
RULES = {"start": END, "end": END}


class Toy:
    """Its state is a hash of all that it has read, so a mixed-up state gives other scores."""

    def __init__(self, seed):
        self.table = tf.nn.log_softmax(normal(STATES, SIZE, seed=seed, scale=1.5)).numpy()

    def __call__(self, tokens, state):
        state = (5 * state + tokens + 1) % STATES
        return tf.gather(self.table, state), state

    def log_probs(self, state, tokens):
        found = []
        for latest, token in itertools.pairwise([END, *tokens, END]):
            state = (5 * state + latest + 1) % STATES
            found.append(float(self.table[state, token]))
        return found


MODEL, PRIOR = Toy(0), Toy(1)


def as_lists(found, row):
    parts = zip(*(x[row].numpy().tolist() for x in found), strict=True)
    return [(tuple(tokens[:length]), score) for tokens, length, score in parts if score > -np.inf]


def repeats(tokens, n):
    grams = [tokens[i : i + n] for i in range(len(tokens) - n + 1)]
    return n and len(set(grams)) < len(grams)


@pytest.mark.parametrize("weight", [0, 0.7])
@pytest.mark.parametrize(("reward", "least", "ngram"), [(0, 0, 0), (0.9, 1, 2), (-0.3, 2, 1)])
def test_a_wide_beam_equals_exhaustive_search(weight, reward, least, ngram):
    starts = [3, 40]
    found = beam_search(
        *(MODEL, tf.constant(starts)),
        **{"max_length": 4, "min_length": least, "beam_width": 128, **RULES},
        **{"length_reward": reward, "no_repeat_ngram": ngram},
        **{"prior": (PRIOR, tf.constant([7, 7])), "prior_weight": weight, "prior_steps": 2},
    )
    for row, start in enumerate(starts):
        expected = {
            y: sum(MODEL.log_probs(start, y)) - weight * sum(PRIOR.log_probs(7, y)[:2]) + reward * n
            for n in range(least, 5)
            for y in itertools.product(range(1, SIZE), repeat=n)
            if not repeats(y, ngram)
        }
        got = as_lists(found, row)
        assert dict(got) == pytest.approx(expected, abs=1e-4)
        assert [y for y, _ in got[:10]] == sorted(expected, key=expected.get, reverse=True)[:10]


@pytest.mark.parametrize("start", range(6))
def test_a_width_of_one_and_a_top_k_of_one_are_greedy(start):
    tokens, state, latest = [], start, END
    while len(tokens) < 6:
        scores, state = MODEL(latest, state)
        if (latest := int(np.argmax(scores))) == END:
            break
        tokens.append(latest)
    first, rules = tf.constant([start]), {"max_length": 6, **RULES}
    expected = [(tuple(tokens), pytest.approx(sum(MODEL.log_probs(start, tokens)), abs=1e-4))]
    assert as_lists(beam_search(MODEL, first, beam_width=1, **rules), 0) == expected
    assert as_lists(sample(MODEL, first, tf.constant([[1, 2]]), top_k=1, **rules), 0) == expected


def test_a_row_is_independent_of_its_batch_in_one_graph():
    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)], autograph=False)
    def search(starts):
        rules = {"max_length": 12, **RULES}
        seeds = tf.stack([starts, starts], axis=1)
        anti = {"prior": (PRIOR, 0 * starts), "prior_weight": 0.5, "length_reward": 1.0}
        return [
            beam_search(MODEL, starts, beam_width=3, **anti, **rules),
            sample(MODEL, starts, seeds, count=3, **rules),
        ]

    together = search(tf.range(20))
    for row in range(20):
        for batch, alone in zip(together, search(tf.constant([row])), strict=True):
            assert as_lists(batch, row) == as_lists(alone, 0)
    assert [found.scores.shape for found in search(tf.range(0))] == [(0, 3)] * 2


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({}, [0.1, 0.5, 0.25, 0.15]),
        ({"temperature": 0.5}, [0.01, 0.25, 0.0625, 0.0225]),
        ({"top_k": 3}, [0, 0.5, 0.25, 0.15]),
        ({"top_p": 0.7}, [0, 0.5, 0.25, 0]),
        ({"min_length": 1}, [0, 0.5, 0.25, 0.15]),
    ],
)
def test_samples_follow_the_distribution(options, weights):
    def step(tokens, state):
        return tf.math.log([0.1, 0.5, 0.25, 0.15]) + tf.zeros_like(state)[..., None], state

    seeds = tf.constant([[0, 1]])
    found = sample(step, tf.zeros(1), seeds, max_length=1, count=8000, **RULES, **options)
    counts = collections.Counter(found.tokens[0, :, 0].numpy().tolist())
    shares = np.array([counts[token] for token in range(4)]) / 8000
    np.testing.assert_allclose(shares, np.divide(weights, sum(weights)), atol=0.02)
    np.testing.assert_array_equal(shares == 0, np.equal(weights, 0))


def test_rounding_that_swaps_two_tied_tokens_changes_no_sample():
    def tokens(nudge):
        def step(latest, state):
            log_probs = tf.math.log([0.1, 0.1, 0.3, 0.3 + nudge, 0.2])
            return tf.zeros_like(latest, tf.float32)[..., None] + log_probs, state

        seeds = tf.reshape(tf.range(100), [50, 2])
        return sample(step, tf.zeros(50), seeds, max_length=3, **RULES).tokens

    np.testing.assert_array_equal(tokens(1e-6), tokens(-1e-6))


def test_samples_repeat_no_blocked_ngram():
    rules = {"max_length": 20, "count": 200, "no_repeat_ngram": 2, "temperature": 3, **RULES}
    found = as_lists(sample(MODEL, tf.constant([0]), tf.constant([[0, 0]]), **rules), 0)
    assert max(len(y) for y, _ in found) > 6
    assert not any(repeats(y, 2) for y, _ in found)


@pytest.mark.parametrize("options", [{"beam_width": 0}, {"min_length": 9}, {"prior_weight": 1}])
def test_bad_arguments_are_refused(options):
    with pytest.raises(ValueError, match="Expected"):
        beam_search(MODEL, tf.constant([0]), max_length=3, **RULES, **options)
