"""A BiLSTM-CRF, as it is written for Addons."""

import tensorflow as tf
import tensorflow_addons as tfa

from tests.addons.programs.sentences import TAGS, WORDS, examples


def build():
    words = tf.keras.Input((None,), dtype="int32")
    vectors = tf.keras.layers.Embedding(WORDS, 8, mask_zero=True)(words)
    lstm = tf.keras.layers.Bidirectional(tf.keras.layers.LSTM(8, return_sequences=True))
    model = tfa.text.CRFModelWrapper(tf.keras.Model(words, lstm(vectors)), TAGS)
    model(examples(1, seed=0)[0])
    return model


def train(model):
    model.compile(optimizer=tf.keras.optimizers.Adam(0.03))
    model.fit(*examples(256, seed=0), batch_size=32, epochs=6, shuffle=False, verbose=0)


def predict(model):
    """The tags of unseen sentences, and the right ones."""
    words, tags = examples(200, seed=1)
    return model.predict(words, batch_size=200, verbose=0), tags
