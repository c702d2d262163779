"""A mistake is refused, with what to do about it."""

import keras
import pytest
import tensorflow as tf

import tfkit
import tfkit.addons as tfa

seq2seq, text = tfa.seq2seq, tfa.text
X, MOVES, TAGS = tf.zeros([2, 3, 4]), tf.zeros([4, 4]), tf.zeros([2, 3], tf.int32)


def cell():
    return keras.layers.GRUCell(4)


def attentive(units=4):
    return seq2seq.AttentionWrapper(cell(), seq2seq.LuongAttention(units, X))


def first_step(wrapper):
    return wrapper(X[:, 0], wrapper.get_initial_state(batch_size=2))


def forced(cell):
    return seq2seq.BasicDecoder(cell, seq2seq.TrainingSampler())


def beams(width, **options):
    return seq2seq.BeamSearchDecoder(cell(), width, **options)(MOVES, [1, 1], 2, X[:, 0])


BAD_DATA = {
    "length of 4, but the batch has 3": lambda: text.crf_decode(X, MOVES, [4, 1]),
    "length of -1": lambda: text.crf_log_norm(X, [-1, 1], MOVES),
    "Tag id 4": lambda: text.crf_sequence_score(X, TAGS + 4, [3, 1], MOVES),
    "Tag id -1": lambda: text.crf_log_likelihood(X, TAGS - 1, [3, 1], MOVES),
    "Row 1 has a real step after": lambda: tfa.layers.CRF(4)(
        X, mask=tf.constant([[1, 1, 0], [1, 0, 1]]) > 0
    ),
    "Parent id 4": lambda: seq2seq.gather_tree(TAGS[..., None], TAGS[..., None] + 4, [2] * 3, 9),
}
BAD_USE = {
    "For a batch, use crf_decode": lambda: text.viterbi_decode(X, MOVES),
    "use_kernel=True": lambda: tfa.layers.CRF(5, use_kernel=False)(X),
    "no memory yet": lambda: seq2seq.LuongAttention(4)([X[:, 0], None]),
    "return_sequences=True": lambda: seq2seq.LuongAttention(4, X[:, 0]),
    "as many units as the cell": lambda: first_step(attentive(units=5)),
    "Call setup_memory for each batch": lambda: attentive().get_initial_state(batch_size=3),
    "Pass its `.cell`": lambda: forced(keras.layers.GRU(4)),
    "Expected initial_state": lambda: forced(cell())(X),
    r"clone\(cell_state=": lambda: forced(attentive())(X, initial_state=X[:, 0]),
    "Repeat it with tile_batch": lambda: beams(3),
    "coverage penalty needs attention": lambda: beams(1, coverage_penalty_weight=0.1),
    "use GreedyEmbeddingSampler": lambda: seq2seq.SampleEmbeddingSampler(softmax_temperature=0),
    "Set one pair to False": lambda: seq2seq.sequence_loss(X, TAGS, TAGS, sum_over_batch=True),
    "Expected maximum_iterations": lambda: seq2seq.dynamic_decode(
        forced(cell()), enable_tflite_convertible=True
    ),
}


@pytest.mark.parametrize("message", BAD_DATA)
def test_bad_data(message):
    with pytest.raises(tfkit.DataError, match=message):
        BAD_DATA[message]()


@pytest.mark.parametrize("message", BAD_USE)
def test_bad_use(message):
    with pytest.raises((ValueError, TypeError), match=message):
        BAD_USE[message]()
