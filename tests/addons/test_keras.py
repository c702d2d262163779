"""What Addons cannot be the oracle for: Keras 3's masks, training, dropout and precision."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tfkit.addons as tfa
from tests.addons.cases import models
from tests.addons.cases.models import TARGETS, WORDS
from tests.support import normal, randomise

CELLS = [tfa.rnn.PeepholeLSTMCell, tfa.rnn.LayerNormLSTMCell]
PADDED = np.pad(WORDS, [(0, 0), (0, 3)])


@pytest.mark.masks
def test_padding_changes_no_tag_after_keras_own_bilstm():
    model = randomise(models.tagger(tfa))
    (tags, potentials, lengths, _), padded = model(WORDS), model(PADDED)
    np.testing.assert_array_equal(lengths, [4, 2, 1])
    np.testing.assert_array_equal(padded[0][:, :4], tags)
    np.testing.assert_allclose(padded[1][:, :4], potentials, atol=1e-6)


@pytest.mark.masks
def test_a_functional_translator_ignores_padding_and_trains():
    model = randomise(models.translator(tfa))
    logits, lengths = model([WORDS, TARGETS])
    np.testing.assert_array_equal(lengths, [2, 3, 1])
    np.testing.assert_allclose(model([PADDED, TARGETS])[0], logits, atol=1e-6)

    model, before = keras.Model(model.inputs, model.outputs[0]), model.get_weights()
    model.compile(keras.optimizers.SGD(0.1), tfa.seq2seq.SequenceLoss())
    first, last = model.fit([WORDS, TARGETS], TARGETS, epochs=2, verbose=0).history["loss"]
    assert last < first
    assert not any(map(np.array_equal, before, model.get_weights()))


@pytest.mark.parametrize("kind", CELLS)
@pytest.mark.parametrize("rate", ["dropout", "recurrent_dropout"])
def test_dropout_differs_from_call_to_call_and_only_in_training(kind, rate):
    rnn, x = keras.layers.RNN(kind(16, **{rate: 0.5})), normal(4, 3, 16)
    assert not np.allclose(rnn(x, training=True), rnn(x, training=True))
    np.testing.assert_array_equal(rnn(x), rnn(x))


def test_a_decoder_keeps_no_dropout_mask_for_the_next_batch():
    cell = keras.layers.LSTMCell(16, dropout=0.5)
    decoder = tfa.seq2seq.BasicDecoder(cell, tfa.seq2seq.TrainingSampler())

    def run(rows):
        state = cell.get_initial_state(batch_size=rows)
        return decoder(normal(rows, 2, 16), initial_state=state, training=True)[0].rnn_output

    assert not np.allclose(run(3), run(3))
    assert run(5).shape == (5, 2, 16)


@pytest.mark.parametrize("build", [models.tagger, models.translator])
def test_mixed_precision_stays_near_float32(build):
    x, scores = (WORDS, 1) if build is models.tagger else ([WORDS, TARGETS], 0)
    expected = randomise(build(tfa))(x)[scores]
    keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        found = randomise(build(tfa))(x)[scores]
    finally:
        keras.config.set_dtype_policy("float32")
    assert found.dtype == tf.bfloat16
    np.testing.assert_allclose(tf.cast(found, tf.float32), expected, atol=0.05)


def test_under_xla_a_decoder_outputs_maximum_iterations_steps():
    decoder = tfa.seq2seq.BasicDecoder(
        keras.layers.GRUCell(3), tfa.seq2seq.TrainingSampler(), maximum_iterations=4
    )

    def run(x):
        return decoder(x, initial_state=x[:, 0])[0].rnn_output

    x = tf.constant(normal(2, 2, 3))
    expected = np.pad(run(x), [(0, 0), (0, 2), (0, 0)])
    np.testing.assert_allclose(tf.function(run, jit_compile=True)(x), expected, atol=1e-6)
