"""Files of each kind, with random weights, so that one left behind shows."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tfkit.addons as tfa
from tests.addons.cases import models
from tests.addons.cases.models import TARGETS, WORDS
from tests.support import python, randomise, succeeds
from tfkit._registration import _ADDONS_MODULES

seq2seq = tfa.seq2seq


def embedded():
    words, embedding = keras.Input((None,), dtype="int32"), keras.layers.Embedding(6, 3)
    return words, embedding, embedding(words)


def wrapped_tagger():
    words = keras.Input((None,), dtype="int32")
    x = keras.layers.Embedding(6, 3, mask_zero=True)(words)
    for cell in (tfa.rnn.PeepholeLSTMCell(3), tfa.rnn.LayerNormLSTMCell(3, norm_epsilon=0.5)):
        x = keras.layers.RNN(cell, return_sequences=True)(x)
    model = tfa.text.CRFModelWrapper(keras.Model(words, x), 4, use_boundary=False)
    model(WORDS)
    return model, WORDS


def trainable_translator():
    model = models.translator(tfa)
    model.compile("sgd", [seq2seq.SequenceLoss(), None])
    return model, [WORDS, TARGETS]


def samplers():
    words, embedding, x = embedded()
    given = {"start_tokens": words[:, 0], "end_token": 2, "initial_state": x[:, 0]}
    cell, output = keras.layers.GRUCell(3), keras.layers.Dense(6)
    kinds = [
        seq2seq.GreedyEmbeddingSampler(embedding),
        seq2seq.SampleEmbeddingSampler(embedding, softmax_temperature=1e-6),
    ]
    decoders = [seq2seq.BasicDecoder(cell, kind, output, maximum_iterations=3) for kind in kinds]
    return keras.Model(words, [d(None, **given)[0].rnn_output for d in decoders]), WORDS


def beam_search():
    words, embedding, x = embedded()
    memory = seq2seq.tile_batch(x, 2)
    mechanism = seq2seq.BahdanauAttention(4, memory, normalize=True)
    cell = seq2seq.AttentionWrapper(keras.layers.GRUCell(4), mechanism, 3)
    decoder = seq2seq.BeamSearchDecoder(
        cell, 2, embedding, keras.layers.Dense(6), 0.7, 0.2, maximum_iterations=4
    )
    outputs, _, _ = decoder(None, words[:, 0], 2, cell.get_initial_state(memory))
    return keras.Model(words, [outputs.predicted_ids, outputs[1].scores]), WORDS


MODELS = {
    "tagger": lambda: (models.tagger(tfa), WORDS),
    "wrapped_tagger": wrapped_tagger,
    "translator": trainable_translator,
    "samplers": samplers,
    "beam_search": beam_search,
}


def answers(model, x):
    wrapped = isinstance(model, tfa.text.CRFModelWrapper)
    return tf.nest.flatten(model(x, return_crf_internal=True) if wrapped else model(x))


def assert_same(found, expected):
    for pair in zip(found, expected, strict=True):
        np.testing.assert_allclose(*pair, atol=1e-5)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder, results = tmp_path_factory.mktemp("saved"), {}
    for name, make in MODELS.items():
        model, x = make()
        randomise(model).save(folder / f"{name}.keras")
        results[name] = folder / f"{name}.keras", model, x
    return results


@pytest.mark.masks
@pytest.mark.parametrize("name", MODELS)
def test_a_keras_file_gives_the_same_answers(saved, name):
    file, model, x = saved[name]
    loaded = keras.saving.load_model(file)
    assert len(loaded.weights) == len(model.weights)  # Shared layers are still shared.
    assert_same(answers(loaded, x), answers(model, x))


@pytest.mark.parametrize("name", MODELS)
def test_a_tensorflow_checkpoint_restores_every_weight(saved, name, tmp_path):
    (_, model, _), (restored, _) = saved[name], MODELS[name]()
    file = tf.train.Checkpoint(model=model).write(tmp_path / "checkpoint")
    tf.train.Checkpoint(model=restored).read(file).expect_partial()
    assert_same(restored.trainable_weights, model.trainable_weights)


def test_every_saveable_class_is_in_a_file(saved):
    configs = str([keras.saving.serialize_keras_object(model) for _, model, _ in saved.values()])
    assert [name for name in _ADDONS_MODULES if f"tfkit.addons>{name}" not in configs] == []


@pytest.mark.slow
def test_importing_tfkit_is_enough_to_load_with_the_masks(saved):
    script = f"""
import sys, keras, numpy, tfkit
models = [keras.saving.load_model(file) for file in sys.argv[1:]]
print(models[0](numpy.array({WORDS.tolist()}))[2].numpy().tolist())
"""
    files = [file for file, _, _ in saved.values()]
    assert succeeds(python("-c", script, *files)).strip() == "[4, 2, 1]"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tagger", "beam_search"])
def test_a_saved_model_gives_the_same_answers(saved, name, tmp_path):
    _, model, x = saved[name]
    model.export(tmp_path, verbose=False)
    loaded = tf.saved_model.load(tmp_path)
    assert_same(loaded.serve(x), answers(model, x))
