"""A BiLSTM-CRF, as it is written for Addons. A word's tag depends on its neighbours."""

import numpy as np
import tensorflow as tf
import tensorflow_addons as tfa

WORDS, TAGS, STEPS = 12, 3, 8


def examples(count, seed):
    """Words over 6 are names: B starts a run of them, and I continues it."""
    rng = np.random.default_rng(seed)
    words = rng.integers(1, WORDS, (count, STEPS))
    words *= np.arange(STEPS) < rng.integers(1, STEPS + 1, (count, 1))
    name = words > 6
    return words, name * (1 + np.pad(name, [(0, 0), (1, 0)])[:, :-1])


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
