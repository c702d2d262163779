import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given

import tfkit
from tests.ops.crf_problems import TAGS, problems
from tests.oracles import crf as oracle
from tests.support import normal
from tfkit.ops import crf_decode, crf_log_likelihood
from tfkit.ops.forward_backward import scaled_posterior
from tfkit.ops.kernels import portable


def likelihood_and_gradients(emissions, tags, transitions, start, end, mask=None, weights=1.0):
    given = [tf.constant(x) for x in (emissions, transitions, start, end)]
    with tf.GradientTape() as tape:
        tape.watch(given)
        value = crf_log_likelihood(
            given[0], tags, given[1], mask=mask, start=given[2], end=given[3]
        )
        total = value * weights
    return value.numpy(), [gradient.numpy() for gradient in tape.gradient(total, given)]


@pytest.mark.parametrize("num_tags", [1, 23, 130])
def test_viterbi_finds_the_best_of_n_best_with_few_tags_and_with_many(num_tags):
    emissions, transitions = normal(3, 6, num_tags), normal(num_tags, num_tags, seed=1)
    paths, _ = tfkit.ops.crf_n_best(emissions, transitions, 1)
    np.testing.assert_equal(crf_decode(emissions, transitions)[0].numpy(), paths.numpy()[:, 0])


@given(problems())
def test_likelihood_and_gradients_equal_enumeration(problem):
    emissions, tags, scores, mask = problem
    weights = np.arange(1, 6, dtype="float32") / 5
    value, (d_emissions, *d_scores) = likelihood_and_gradients(
        emissions, tags, *scores, mask, weights
    )

    expected_scores = [np.zeros(x.shape) for x in scores]
    for row, real in enumerate(mask):
        expected, (slope, *others) = oracle.enumerated(
            emissions[row, real], tags[row, real], *scores
        )
        np.testing.assert_allclose(value[row], expected, rtol=1e-6, atol=1e-5)
        np.testing.assert_allclose(d_emissions[row, real], weights[row] * slope, atol=1e-5)
        for total, other in zip(expected_scores, others, strict=True):
            total += weights[row] * other
    assert not d_emissions[~mask].any()
    for got, expected in zip(d_scores, expected_scores, strict=True):
        np.testing.assert_allclose(got, expected, atol=2e-5)


@given(problems())
def test_viterbi_equals_enumeration(problem):
    emissions, _, scores, mask = problem
    tags, best = crf_decode(emissions, scores[0], mask=mask, start=scores[1], end=scores[2])
    assert not tags.numpy()[~mask].any()
    for row, real in enumerate(mask):
        expected = oracle.all_paths(emissions[row, real], *scores)[1].max()
        assert oracle.path_score(emissions[row, real], tags.numpy()[row, real], *scores) == expected
        assert best[row] == np.float32(expected)


def test_a_path_that_underflows_from_both_ends_still_counts():
    """Tag 1 is 120 behind at each end and wins in the middle. Neither tag leads to the other."""
    emissions = np.zeros((1, 5, 2), "float32")
    emissions[0, :, 1] = [-120, 85, 85, 85, -120]
    transitions = np.array([[0, -np.inf], [-np.inf, 0]], "float32")
    value = crf_log_likelihood(emissions, [[0] * 5], transitions)
    np.testing.assert_allclose(value, [-np.logaddexp(0, 15)], rtol=1e-6)


def test_confident_scores_stay_on_the_fast_form():
    scores = tf.constant(normal(50, 4, 20, scale=15))
    transitions = np.where(normal(20, 20, seed=1) > 1.5, -np.inf, normal(20, 20)).astype("float32")
    assert scaled_posterior(scores, tf.ones((50, 4), tf.bool), tf.constant(transitions)).accurate


@pytest.mark.parametrize("scale", [1, 1e4])
@pytest.mark.parametrize("fitted", [False, True])
def test_founding_case_crf_stays_finite_and_right_over_5000_steps(scale, fitted):
    emissions, transitions = normal(1, 5000, TAGS, scale=scale), normal(TAGS, TAGS, scale=scale)
    transitions[0, 2] = -np.inf
    zeros = np.zeros(TAGS, "float32")
    tags = np.random.default_rng(0).integers(2, size=(1, 5000))
    if fitted:
        tags = crf_decode(emissions, transitions)[0].numpy()
    value, gradients = likelihood_and_gradients(emissions, tags, transitions, zeros, zeros)

    expected, slope = oracle.looped(emissions[0], tags[0], transitions, zeros, zeros)
    assert value[0] <= 0
    np.testing.assert_allclose(value[0], expected, rtol=1e-6, atol=1e-4)
    np.testing.assert_allclose(gradients[0][0], slope, atol=1e-4)
    assert all(np.isfinite(gradient).all() for gradient in gradients)


def test_a_perfect_fit_never_has_a_negative_loss():
    tags = np.random.default_rng(0).integers(TAGS, size=(5, 5))
    for margin in (20, 100, 1e4):
        emissions = normal(5, 5, TAGS) + margin * np.eye(TAGS, dtype="float32")[tags]
        value = crf_log_likelihood(emissions, tags, normal(TAGS, TAGS)).numpy()
        assert ((value <= 0) & (value > -1e-4)).all()


def test_subword_tags_under_a_mask_are_never_looked_up():
    emissions, transitions = normal(1, 5, TAGS), normal(TAGS, TAGS)
    tags, mask = [[-100, 0, 1, -100, -100]], [[0, 1, 1, 0, 0]]
    expected, _ = oracle.enumerated(emissions[0, 1:3], [0, 1], transitions, *np.zeros((2, TAGS)))
    with portable():
        got = crf_log_likelihood(emissions, tags, transitions, mask=mask)
    np.testing.assert_allclose(got, [expected], atol=1e-6)


@pytest.mark.parametrize("everything_forbidden", [False, True])
def test_forbidden_tags_have_no_likelihood_and_no_gradient(everything_forbidden):
    transitions = np.full((TAGS, TAGS), -np.inf if everything_forbidden else 0, "float32")
    transitions[0, 0] = -np.inf
    zeros = np.zeros(TAGS, "float32")
    tags = np.zeros((5, 5), int)
    value, gradients = likelihood_and_gradients(normal(5, 5, TAGS), tags, transitions, zeros, zeros)
    assert (value == -np.inf).all()
    assert not any(gradient.any() for gradient in gradients)


def test_nan_at_a_real_step_spoils_only_its_row():
    emissions = normal(5, 5, TAGS)
    emissions[1, 2, 0] = np.nan
    value = crf_log_likelihood(emissions, np.ones((5, 5), int), normal(TAGS, TAGS))
    assert np.isnan(value).tolist() == [False, True, False, False, False]


@pytest.mark.parametrize("tag", [-1, 3, 4294967296])
def test_a_tag_out_of_range_is_a_data_error(tag):
    with pytest.raises(tfkit.DataError, match=f"Tag id {tag} is not one of the CRF's 3 tags"):
        crf_log_likelihood(normal(1, 2, TAGS), np.array([[0, tag]]), normal(TAGS, TAGS))


@pytest.mark.parametrize(("rows", "steps"), [(0, 4), (2, 0)])
def test_no_rows_or_no_steps(rows, steps):
    emissions, transitions, zeros = normal(rows, steps, TAGS), normal(TAGS, TAGS), normal(TAGS)
    tags = np.zeros((rows, steps), int)
    value, gradients = likelihood_and_gradients(emissions, tags, transitions, zeros, zeros)
    assert value.tolist() == [0] * rows
    assert not any(gradient.any() for gradient in gradients)
    assert crf_decode(emissions, transitions)[0].shape == (rows, steps)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"emissions": normal(2, TAGS)}, "emissions of shape"),
        ({"transitions": normal(2, 2)}, r"transitions of shape \[3, 3\]"),
        ({"tags": np.zeros((1, 2, TAGS), int)}, "not one-hot"),
        ({"mask": [[True]]}, "mask of shape"),
    ],
)
def test_wrong_shapes_are_explained(change, message):
    good = {"emissions": normal(1, 2, TAGS), "tags": [[0, 1]], "transitions": normal(TAGS, TAGS)}
    with pytest.raises(ValueError, match=message):
        crf_log_likelihood(**good | change)
