"""The BiLSTM-CRF again, as it is written with the CRF layer and a training loop of its own."""

import numpy as np
import tensorflow as tf
import tensorflow_addons as tfa

from tests.addons.programs.sentences import TAGS, WORDS, examples


def build():
    words = tf.keras.Input((None,), dtype="int32")
    vectors = tf.keras.layers.Embedding(WORDS, 8, mask_zero=True)(words)
    lstm = tf.keras.layers.Bidirectional(tf.keras.layers.LSTM(8, return_sequences=True))
    scores = tf.keras.layers.TimeDistributed(tf.keras.layers.Dense(8))(lstm(vectors))
    return tf.keras.Model(words, tfa.layers.CRF(TAGS)(scores))


def train(model):
    optimizer = tf.keras.optimizers.Adam(0.03)

    @tf.function
    def step(words, tags):
        with tf.GradientTape() as tape:
            _, potentials, lengths, transitions = model(words, training=True)
            likelihoods, _ = tfa.text.crf_log_likelihood(potentials, tags, lengths, transitions)
            loss = -tf.reduce_mean(likelihoods)
        variables = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))

    for seed in range(2, 50):
        step(*examples(32, seed))


def predict(model):
    """The tags of unseen sentences, and the right ones."""
    words, tags = examples(200, seed=1)
    return np.array(model(words)[0]), tags
