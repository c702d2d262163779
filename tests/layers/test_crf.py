import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf
from seqscore.encoding import get_encoding
from seqscore.validation import validate_labels

import tfkit
from tests.oracles import crf as oracle
from tests.support import normal, randomise
from tfkit.layers import CRF
from tfkit.layers.head import loss_of
from tfkit.ops.kernels import portable

BIO = ["O", "B-A", "I-A", "B-B", "I-B"]
BIOES = ["O", "B-A", "I-A", "E-A", "S-A", "S-B"]


def built(names, **options):
    layer = CRF(tags=names, **options)
    layer.build((None, None, 4))
    return randomise(layer, scale=1.0)


def valid_paths(names, scheme):
    return [
        path
        for path in itertools.product(range(len(names)), repeat=3)
        if validate_labels([names[i] for i in path], get_encoding(scheme)).is_valid()
    ]


@pytest.mark.parametrize(("names", "scheme"), [(BIO, "BIO"), (BIOES, "BIOES")])
def test_the_paths_that_seqscore_accepts_share_all_the_probability(names, scheme):
    paths = valid_paths(names, scheme)
    layer, features = built(names), normal(1, 3, 4)
    kernel, bias, *scores = layer.get_weights()
    totals = np.array([oracle.path_score(features[0] @ kernel + bias, p, *scores) for p in paths])

    got = layer.log_likelihood(features.repeat(len(paths), axis=0), np.array(paths))
    np.testing.assert_allclose(got, totals - np.logaddexp.reduce(totals), atol=1e-5)
    assert tuple(layer(features).numpy()[0]) == paths[totals.argmax()]


@pytest.mark.parametrize(
    ("names", "tags", "move"),
    [
        (BIO, [0, 0, 2], "O to I-A"),
        (BIO, [2, 0, 0], "the start to I-A"),
        (BIO, [1, 0, 4], "B-A to I-B"),
        (BIOES, [0, 0, 1], "B-A to the end"),
    ],
)
def test_gold_tags_that_break_the_constraints_are_a_data_error(names, tags, move):
    with pytest.raises(tfkit.DataError, match=f"go from {move}, which"):
        built(names).log_likelihood(normal(1, 3, 4), [tags], mask=[[True, False, True]])


@pytest.mark.parametrize("jit_compile", [False, True])
def test_fit_reports_such_tags_and_changes_nothing(jit_compile):
    inputs = keras.Input((None, 4))
    model = tfkit.Model(inputs, CRF(tags=BIO)(inputs))
    model.compile("adam", jit_compile=jit_compile)
    before = model.get_weights()
    with pytest.raises(tfkit.DataError, match="go from O to I-B"):
        model.fit(normal(2, 2, 4), np.array([[1, 2], [0, 4]]), verbose=0)
    np.testing.assert_equal(model.get_weights(), before)


def distribution(layer, features):
    """The paths that seqscore accepts, and their probabilities."""
    paths = np.array(valid_paths(layer.tags, layer.constraints))
    kernel, bias, *scores = layer.get_weights()
    totals = np.array([oracle.path_score(features @ kernel + bias, p, *scores) for p in paths])
    return paths, np.exp(totals - np.logaddexp.reduce(totals))


@pytest.mark.parametrize("names", [BIO, BIOES])
def test_marginals_n_best_and_partial_labels_keep_to_the_constraints(names):
    layer, features, mask = built(names), normal(1, 4, 4), np.array([[True, False, True, True]])
    paths, chances = distribution(layer, features[mask])
    features[~mask] = np.nan
    allowed = np.ones((1, 4, len(names)), bool)
    allowed[0, 1], allowed[0, 2, :2] = False, False
    with portable():
        marginals = layer.marginals(features, mask=mask)
        best, logs = layer.n_best(features, len(paths) + 1, mask=mask)
        partial = layer.log_likelihood(features, allowed, mask=mask)

    expected = np.tensordot(chances, np.eye(len(names))[paths], 1)
    np.testing.assert_allclose(marginals[mask], expected, atol=1e-6)
    np.testing.assert_equal(best.numpy()[0, :-1][:, mask[0]], paths[np.argsort(-chances)])
    np.testing.assert_allclose(np.exp(logs[0]), [*np.sort(chances)[::-1], 0], atol=1e-6)
    np.testing.assert_allclose(np.exp(partial), chances[paths[:, 1] >= 2].sum(), atol=1e-6)


@pytest.mark.parametrize("names", [BIO, BIOES])
def test_confidence_is_the_share_of_the_paths_that_have_the_span(names):
    layer, features = built(names), normal(40, 4, 4)
    layer.bias.assign_add([2 * name.startswith("I-") for name in names])  # For long spans too.
    layer.start.assign(np.zeros(len(names)))
    layer.end.assign(np.zeros(len(names)))
    mask = np.arange(4) != np.arange(40)[:, None] % 4
    features[~mask] = np.nan
    with portable():
        got = layer.confidence(features, mask=mask).numpy()
    assert not got[~mask].any()

    def holding(path, step):
        found = get_encoding(layer.constraints).decode_labels([names[i] for i in path])
        return next((m for m in found if m.span.start <= step < m.span.end), None)

    lengths = set()
    for row, real, confidence in zip(features, mask, got, strict=True):
        paths, chances = distribution(layer, row[real])
        for step in range(3):
            span = holding(paths[chances.argmax()], step)
            expected = chances[[holding(path, step) == span for path in paths]].sum()
            assert confidence[real][step] == pytest.approx(expected, abs=1e-5)
            lengths.add(span and len(span.span))
    assert lengths == {None, 1, 2, 3}


def test_confidence_without_constraints_is_the_marginal_of_the_best_tag():
    layer, features = built(BIO, constraints=None), normal(8, 4, 4)
    best = layer(features).numpy()
    expected = np.take_along_axis(layer.marginals(features).numpy(), best[..., None], 2)[..., 0]
    np.testing.assert_allclose(layer.confidence(features), expected, atol=1e-6)


def test_fit_learns_from_partial_labels_what_the_constraints_imply():
    """The first word is never labelled, but an I tag follows it."""
    features, tags = np.eye(4, dtype="float32")[[[0, 1], [2, 3]]], np.array([[1, 2], [3, 4]])
    allowed = np.eye(5, dtype=bool)[tags]
    allowed[:, 0] = True
    inputs = keras.Input((None, 4))
    model = tfkit.Model(inputs, CRF(tags=BIO)(inputs))
    model.compile(keras.optimizers.Adam(0.3))
    model.fit(features.repeat(20, axis=0), allowed.repeat(20, axis=0), batch_size=2, verbose=0)
    np.testing.assert_equal(model(features).numpy(), tags)

    allowed[0, 0] = np.eye(5)[0]
    with pytest.raises(tfkit.DataError, match="BIO forbids every path"):
        model.fit(features, allowed, batch_size=2, verbose=0)
    allowed[1, 1] = False
    with pytest.raises(tfkit.DataError, match="No tag is allowed at step 1"):
        model.fit(features, allowed, batch_size=2, verbose=0)


def test_validation_does_not_take_allowed_tags_for_ids():
    inputs = keras.Input((None, 4))
    model = tfkit.Model(inputs, CRF(tags=["O", "I-A", "B-A"])(inputs))
    allowed = np.eye(3, dtype="int32")[[[2, 1], [0, 2]]]
    data = tf.data.Dataset.from_tensor_slices((normal(2, 2, 4), allowed)).batch(2)
    assert tfkit.validate(data, model=model).ok


def test_names_without_spans_are_not_constrained():
    assert CRF(tags=["NOUN", "VERB"]).constraints is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "num_tags of at least 1"),
        ({"num_tags": 2, "tags": BIO}, "2 distinct names"),
        ({"num_tags": 3, "constraints": "BIO"}, "needs the names"),
        ({"tags": ["O", "B-A", "PAD"]}, "got 'PAD'"),
        ({"tags": BIOES, "constraints": "BIO"}, "got 'E-A'"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        CRF(**options)


def test_a_bonus_picks_the_best_path_of_the_changed_scores_and_leaves_the_loss():
    crf = CRF(3)
    features, bonus = tf.constant(normal(1, 4, 5)), np.array([0, 3, -1], "float32")
    crf.build(features.shape)
    paths, logs = (x[0].numpy() for x in randomise(crf).n_best(features, 3**4))
    favoured = crf(features, bonus=bonus)
    best = paths[np.argmax(logs + bonus[paths].sum(axis=1))]
    assert favoured[0].numpy().tolist() == best.tolist() != paths[0].tolist()
    np.testing.assert_allclose(loss_of(favoured)(paths[:1]).values, -logs[:1], rtol=1e-5)
