"""The layers that train: their dropout, their standardisation, and their blindness to padding."""

import json
import types

import numpy as np
import pytest
import tensorflow as tf

from tests.encoders import hub
from tests.fixtures import make_encoder
from tfkit.tasks.tagging.config import TaggingModel
from tfkit.tasks.tagging.encoded import Encoder
from tfkit.tasks.tagging.pretrained import record_of

SENTENCES = [("anna", "left", "oslo", "today", "by", "train"), ("go",), ("a", "dog", "ran")]


def tuned(folder, hidden=0.0, attention=0.0):
    make_encoder.write_encoder(folder)
    rates = {"hidden_dropout_prob": hidden, "attention_probs_dropout_prob": attention}
    (folder / "config.json").write_text(json.dumps(make_encoder.CONFIG | rates))
    config = TaggingModel(encoder=str(folder), frozen_layers=1, encoder_dropout=0)
    return Encoder(config, record_of(config))


def projected(encoder, sentences, training=False):
    words = tf.constant(hub.padded(sentences))
    own = tf.zeros([*words.shape, 0])
    return encoder.layer(own, encoder.frozen(words)[0], training=training)[words != ""]


@pytest.mark.parametrize("rates", [{}, {"hidden": 0.5}, {"attention": 0.5}])
def test_each_of_the_configs_dropouts_acts_in_training_only(tmp_path, rates):
    encoder = tuned(tmp_path / "encoder", **rates)
    usual, again, trained = (projected(encoder, SENTENCES, x) for x in (False, False, True))
    np.testing.assert_array_equal(usual, again)
    assert np.array_equal(usual, trained) == (not rates)


def test_frozen_and_tuned_vectors_both_start_standardised(tmp_path):
    encoder = tuned(tmp_path / "encoder")
    encoder.layer.project.set_weights([np.eye(16, 192) / encoder.layer.scale])
    raw = projected(encoder, SENTENCES).numpy()[:, :16]
    encoder.for_training([types.SimpleNamespace(words=words) for words in SENTENCES])
    expected = (raw - raw.mean(axis=0)) / (raw.std(axis=0) + 0.01)
    np.testing.assert_allclose(projected(encoder, SENTENCES)[:, :16], expected, atol=1e-3)


def test_a_batchs_gradient_is_the_sum_of_its_sentences(tmp_path):
    encoder = tuned(tmp_path / "encoder")

    def gradient(sentences):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(projected(encoder, sentences, training=True) ** 2)
        found = tape.gradient(loss, encoder.layer.tuned.trainable_weights)
        return np.concatenate([np.ravel(x) for x in found])

    together = gradient([*SENTENCES, ()])
    assert np.abs(together).max() > 1
    np.testing.assert_allclose(together, sum(gradient([x]) for x in SENTENCES), atol=1e-3)
