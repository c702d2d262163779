"""The networks that write: what they learn by is what they search by."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

from tests.support import randomise
from tfkit.features.spellers import END_ID, FIRST_ID, Symbols
from tfkit.layers.head import loss_of
from tfkit.ops.generation import beam_search
from tfkit.ops.kernels import portable
from tfkit.tasks.generation.config import GenerationModel
from tfkit.tasks.generation.lstm import LstmNetwork
from tfkit.tasks.generation.transformer import TransformerNetwork

pytestmark = pytest.mark.filterwarnings("ignore:You are using a softmax over axis")
A, B, C = range(FIRST_ID, FIRST_ID + 3)
SOURCE = [B, C, A, END_ID]


@pytest.fixture(scope="module", params=["copying", "apart", "transformer"])
def model(request):
    target = Symbols("abc", are_tokens=False)
    source = Symbols("wxyz", are_tokens=True) if request.param == "apart" else target
    config = GenerationModel(embedding_size=8, units=8, layers=2, encoder_layers=2, heads=2)
    network = TransformerNetwork if request.param == "transformer" else LstmNetwork
    return randomise(network(config, source, target), 0, 0.3)


def called(model, source, targets):
    targets = tf.ragged.constant(targets).to_tensor()
    with portable():
        return model({"source": tf.constant([source] * len(targets)), "target": targets})


def test_the_next_symbol_has_a_proper_distribution_whatever_the_padding(model):
    targets = [[A, symbol] for symbol in range(END_ID, C + 1)]
    plain = called(model, SOURCE, targets)
    assert np.exp(plain - called(model, SOURCE, [[A]])).sum() == pytest.approx(1, abs=1e-5)
    padded = called(model, [*SOURCE, 0, 0], [[*target, 0, 0] for target in targets])
    np.testing.assert_allclose(padded, plain, atol=1e-5)


@pytest.mark.parametrize("weight", [0, 0.6])
def test_a_wide_beam_equals_exhaustive_search_by_the_training_loss(model, weight):
    """The second row is padded, and has a limit of its own."""
    sources, limits = [SOURCE, [A, END_ID]], [3, 2]
    with portable():
        found = beam_search(
            *model.generator(tf.ragged.constant(sources).to_tensor()),
            **{"start": END_ID, "end": END_ID, "max_length": tf.constant(limits), "beam_width": 40},
            prior=model.generator(tf.constant([[END_ID]] * 2)),
            prior_weight=weight,
            prior_steps=2,
        )
    for row, (source, limit) in enumerate(zip(sources, limits, strict=True)):
        each = (itertools.product((A, B, C), repeat=n) for n in range(limit + 1))
        targets = [(*y, END_ID) for y in itertools.chain(*each)]
        prior = called(model, [END_ID], [target[:2] for target in targets])
        scores = (called(model, source, targets) - weight * prior).numpy()
        rows = zip(*(x[row].numpy().tolist() for x in found), strict=True)
        got = {tuple(t[: n + 1]): score for t, n, score in rows if score > -np.inf}
        assert got == pytest.approx(dict(zip(targets, scores, strict=True)), abs=1e-4)


@pytest.mark.parametrize("model", ["apart", "transformer"], indirect=True)
def test_label_smoothing_spreads_a_share_of_the_loss_over_all_symbols(model, monkeypatch):
    monkeypatch.setattr(model, "label_smoothing", 0.2)
    log_probs = called(model, SOURCE, [[symbol, 0] for symbol in range(END_ID, C + 1)])
    expected = -0.8 * log_probs - 0.2 * np.mean(log_probs)
    np.testing.assert_allclose(loss_of(log_probs)(None).values, expected, atol=1e-5)


def test_attention_is_shared_among_the_sources_own_steps(model):
    with portable():
        (shares,) = model.attention(tf.constant([[*SOURCE, 0]]), tf.constant([[A, B, END_ID]]))
    np.testing.assert_allclose(shares[:, :-1].numpy().sum(axis=1), [1, 1, 1], atol=1e-5)
