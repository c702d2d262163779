"""An attention translator with beam search, as it is written for Addons. It learns to reverse."""

import numpy as np
import tensorflow as tf
import tensorflow_addons as tfa

START, END, TOKENS, STEPS, UNITS, BEAMS = 1, 2, 9, 5, 32, 3


def examples(count, seed):
    rng = np.random.default_rng(seed)
    sources, targets = np.zeros((count, STEPS), "int32"), np.zeros((count, STEPS + 2), "int32")
    for source, target, length in zip(sources, targets, rng.integers(1, 6, count), strict=True):
        source[:length] = rng.integers(3, TOKENS, length)
        target[: length + 2] = [START, *source[:length][::-1], END]
    return sources, targets


class Translator(tf.keras.Model):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.source_embedding = tf.keras.layers.Embedding(TOKENS, 16, mask_zero=True)
        self.encoder = tf.keras.layers.LSTM(UNITS, return_sequences=True, return_state=True)
        self.embedding = tf.keras.layers.Embedding(TOKENS, 16)
        self.attention = tfa.seq2seq.BahdanauAttention(UNITS)
        self.cell = tfa.seq2seq.AttentionWrapper(
            tf.keras.layers.LSTMCell(UNITS), self.attention, attention_layer_size=UNITS
        )
        self.projection = tf.keras.layers.Dense(TOKENS)
        self.decoder = tfa.seq2seq.BasicDecoder(
            self.cell, tfa.seq2seq.sampler.TrainingSampler(), output_layer=self.projection
        )

    def encode(self, sources, copies=1):
        memory, h, c = self.encoder(self.source_embedding(sources))
        lengths = tf.math.count_nonzero(sources, axis=1)
        memory, lengths, h, c = tfa.seq2seq.tile_batch([memory, lengths, h, c], multiplier=copies)
        self.attention.setup_memory(memory, memory_sequence_length=lengths)
        state = self.cell.get_initial_state(batch_size=tf.shape(h)[0], dtype=tf.float32)
        return state.clone(cell_state=[h, c])

    def call(self, inputs):
        sources, targets = inputs
        outputs, _, _ = self.decoder(self.embedding(targets), initial_state=self.encode(sources))
        return outputs.rnn_output

    def translate(self, sources):
        decoder = tfa.seq2seq.BeamSearchDecoder(
            self.cell, BEAMS, output_layer=self.projection, maximum_iterations=STEPS + 1
        )
        outputs, _, _ = decoder(
            self.embedding.variables[0],
            start_tokens=tf.fill([tf.shape(sources)[0]], START),
            end_token=END,
            initial_state=self.encode(sources, BEAMS),
        )
        return outputs.predicted_ids[:, :, 0]


def build():
    model = Translator()
    model(examples(1, seed=0))
    return model


def train(model):
    optimizer = tf.keras.optimizers.Adam(0.01)

    @tf.function
    def step(sources, targets):
        with tf.GradientTape() as tape:
            logits = model((sources, targets[:, :-1]), training=True)
            weights = tf.cast(targets[:, 1:] != 0, tf.float32)
            loss = tfa.seq2seq.sequence_loss(logits, targets[:, 1:], weights)
        variables = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))

    for seed in range(2, 302):
        step(*examples(32, seed))


def predict(model):
    """The translations of new sentences, and the right ones."""
    sources, targets = examples(200, seed=1)
    return model.translate(sources).numpy(), np.where(targets[:, 1:] == 0, END, targets[:, 1:])
