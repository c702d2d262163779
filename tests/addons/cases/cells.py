import tensorflow as tf

from tests.addons.cases.measuring import case, measure, tensor

OPTIONS = {
    "default": {},
    "no_bias": {"use_bias": False},
    "activations": {"activation": "softsign", "recurrent_activation": "softsign"},
    "dropout_at_inference": {"dropout": 0.5, "recurrent_dropout": 0.5},
}


def over_a_sequence(cell):
    rnn = tf.keras.layers.RNN(cell, return_sequences=True, return_state=True)
    mask = tf.sequence_mask([4, 2, 3])
    return measure(lambda x: list(rnn(x, mask=mask)), tensor(3, 4, 5), layers=[rnn])


@case(**OPTIONS)
def peephole(tfa, **options):
    return over_a_sequence(tfa.rnn.PeepholeLSTMCell(6, **options))


@case(**OPTIONS, epsilon={"norm_epsilon": 0.3})
def layer_norm(tfa, **options):
    return over_a_sequence(tfa.rnn.LayerNormLSTMCell(6, **options))


@case()
def initial_weights(tfa):
    """Those that do not start at random."""
    cell = tfa.rnn.LayerNormLSTMCell(2, norm_gamma_initializer="zeros")
    cell.build((None, 3))
    memory = tensor(2, 3, 4)
    return (
        cell.get_weights()[2:],
        tfa.seq2seq.LuongAttention(4, memory, scale=True).get_weights()[:1],
        tfa.seq2seq.BahdanauAttention(5, memory, normalize=True).get_weights()[1:3],
    )
