"""Functional models, in which masks and memories travel with symbolic tensors."""

import numpy as np
import tensorflow as tf

from tests.addons.cases.measuring import case, measure

keras = tf.keras
WORDS = np.array([[3, 1, 4, 1], [5, 2, 0, 0], [4, 0, 0, 0]], "int32")
TARGETS = np.array([[1, 3, 0], [1, 4, 5], [1, 0, 0]], "int32")


def tagger(tfa):
    words = keras.Input((None,), dtype="int32")
    x = keras.layers.Embedding(6, 3, mask_zero=True)(words)
    x = keras.layers.Bidirectional(keras.layers.GRU(2, return_sequences=True))(x)
    return keras.Model(words, tfa.layers.CRF(4)(x))


def translator(tfa):
    """The encoder's Keras mask limits the attention, and the targets' limits the decoder."""
    words, targets = keras.Input((None,), dtype="int32"), keras.Input((None,), dtype="int32")
    embedding = keras.layers.Embedding(6, 3, mask_zero=True)
    memory, h, c = keras.layers.LSTM(4, return_sequences=True, return_state=True)(embedding(words))
    mechanism = tfa.seq2seq.LuongAttention(4)
    mechanism(memory, setup_memory=True)
    cell = tfa.seq2seq.AttentionWrapper(keras.layers.LSTMCell(4), mechanism, 5)
    decoder = tfa.seq2seq.BasicDecoder(cell, tfa.seq2seq.TrainingSampler(), keras.layers.Dense(6))
    state = cell.get_initial_state(memory).clone(cell_state=[h, c])
    outputs, _, lengths = decoder(embedding(targets), initial_state=state)
    return keras.Model([words, targets], [outputs.rnn_output, lengths])


@case()
def functional_tagger(tfa):
    model = tagger(tfa)
    return measure(lambda: model(WORDS), layers=[model])


@case()
def functional_decoder(tfa):
    words, targets = keras.Input((None,), dtype="int32"), keras.Input((None,), dtype="int32")
    lengths, embedding = keras.Input((), dtype="int32"), keras.layers.Embedding(6, 3)
    _, *state = keras.layers.LSTM(4, return_state=True)(embedding(words))
    decoder = tfa.seq2seq.BasicDecoder(
        keras.layers.LSTMCell(4), tfa.seq2seq.TrainingSampler(), keras.layers.Dense(6)
    )
    outputs, _, _ = decoder(embedding(targets), initial_state=state, sequence_length=lengths)
    model = keras.Model([words, targets, lengths], outputs.rnn_output)
    return measure(lambda: model([WORDS, TARGETS, np.array([2, 3, 1], "int32")]), layers=[model])


@case()
def memory_from_a_masked_encoder(tfa):
    embedding = keras.layers.Embedding(6, 3, mask_zero=True)
    encoder = keras.layers.RNN(tfa.rnn.LayerNormLSTMCell(4), return_sequences=True)
    mechanism = tfa.seq2seq.BahdanauAttention(4)

    def run():
        memory = encoder(embedding(tf.constant(WORDS)))
        mechanism(memory, setup_memory=True)
        return mechanism([memory[:, 0], mechanism.initial_state(3, tf.float32)])

    return measure(run, layers=[embedding, encoder, mechanism])
