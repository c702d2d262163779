import itertools

import keras
import numpy as np
import pytest
from seqscore.encoding import get_encoding
from seqscore.validation import validate_labels

import tfkit
from tests.oracles import crf as oracle
from tests.support import normal, randomise
from tfkit.layers import CRF

BIO = ["O", "B-A", "I-A", "B-B", "I-B"]
BIOES = ["O", "B-A", "I-A", "E-A", "S-A", "S-B"]


def built(names):
    layer = CRF(tags=names)
    layer.build((None, None, 4))
    return randomise(layer, scale=1.0)


@pytest.mark.parametrize(("names", "scheme"), [(BIO, "BIO"), (BIOES, "BIOES")])
def test_the_paths_that_seqscore_accepts_share_all_the_probability(names, scheme):
    paths = [
        path
        for path in itertools.product(range(len(names)), repeat=3)
        if validate_labels([names[i] for i in path], get_encoding(scheme)).is_valid()
    ]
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
