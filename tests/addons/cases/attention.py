import tensorflow as tf

from tests.addons.cases.measuring import case, measure, tensor

keras = tf.keras
LENGTHS = [5, 2, 1]


def queried(mechanism, **padding):
    def run(memory, query):
        mechanism.setup_memory(memory, **padding)
        return mechanism([query, tf.zeros([3, 5])]), mechanism.keys, mechanism.values

    return measure(run, tensor(3, 5, 6), tensor(3, 4, seed=1), layers=[mechanism])


@case(default={}, scaled={"scale": True}, hard={"probability_fn": "hardmax"})
def luong(tfa, **options):
    return queried(tfa.seq2seq.LuongAttention(4, **options), memory_sequence_length=LENGTHS)


@case(default={}, normalised={"normalize": True}, hard={"probability_fn": "hardmax"})
def bahdanau(tfa, **options):
    mask = tf.constant([[1, 1, 1, 1, 1], [0, 1, 0, 1, 1], [1, 0, 0, 0, 0]]) > 0
    return queried(tfa.seq2seq.BahdanauAttention(7, **options), memory_mask=mask)


@case()
def memory_with_a_keras_mask(tfa):
    embedding, mechanism = (
        keras.layers.Embedding(5, 3, mask_zero=True),
        tfa.seq2seq.LuongAttention(4),
    )

    def run(query):
        mechanism(embedding(tf.constant([[1, 2, 3], [4, 0, 0]])), setup_memory=True)
        return mechanism([query, mechanism.initial_state(2, tf.float32)])

    return measure(run, tensor(2, 4), layers=[embedding, mechanism])


@case()
def own_mechanism(tfa):
    class Nearest(tfa.seq2seq.AttentionMechanism):
        def _calculate_attention(self, query, state):
            distance = tf.reduce_sum((self.keys - self.query_layer(query)[:, None]) ** 2, axis=2)
            alignments = self.probability_fn(-distance, state)
            return alignments, state + alignments

    layers = keras.layers.Dense(2), keras.layers.Dense(2)
    mechanism = Nearest(None, lambda score, _: tf.nn.softmax(score), *layers)
    return queried(mechanism, memory_sequence_length=LENGTHS)


@case()
def hardmax(tfa):
    return tfa.seq2seq.hardmax(tensor(2, 3, 4))


def gated_attention(mechanism, query, state, layer):
    alignments, state = mechanism([query, state])
    return layer(query) * alignments[:, :1], alignments, state


@case(
    context={},
    projected={"attention_layer_size": 7},
    history={"attention_layer_size": 7, "alignment_history": True},
    cell_output={"output_attention": False},
    gru={"cell": "GRUCell", "attention_layer_size": 7},
    own_layer={"own_layer": True},
    own_input={"cell_input_fn": lambda x, attention: x * attention[:, :3]},
    own_attention={"attention_fn": gated_attention, "attention_layer_size": 2},
    own_start={"own_start": True},
    two={"heads": 2, "attention_layer_size": [2, 3], "alignment_history": True},
    list_of_one={"heads": 1},
)
def wrapper_steps(tfa, cell="LSTMCell", heads=0, own_layer=False, own_start=False, **options):
    mechanisms = [tfa.seq2seq.BahdanauAttention(5), tfa.seq2seq.LuongAttention(4)][: heads or 1]
    if own_layer:
        options["attention_layer"] = keras.layers.Dense(3, "tanh")
    if own_start:
        mechanisms[0].setup_memory(tensor(3, 5, 6))
        options["initial_cell_state"] = [tensor(3, 4, seed=5), tensor(3, 4, seed=6)]
    cell = getattr(keras.layers, cell)(4)
    wrapper = tfa.seq2seq.AttentionWrapper(cell, mechanisms if heads else mechanisms[0], **options)

    def run(memory, inputs):
        for mechanism in mechanisms:
            mechanism.setup_memory(memory, LENGTHS)
        state, outputs = wrapper.get_initial_state(inputs[:, 0]), []
        for step in tf.unstack(inputs, axis=1):
            output, state = wrapper(step, state)
            outputs.append(output)
        assert isinstance(state, tfa.seq2seq.AttentionWrapperState)
        return outputs, state, tf.nest.flatten(wrapper.state_size), wrapper.output_size

    return measure(run, tensor(3, 5, 6), tensor(3, 3, 3, seed=1), layers=[wrapper])


@case()
def wrapper_in_a_keras_rnn(tfa):
    mechanism = tfa.seq2seq.LuongAttention(4, tensor(3, 5, 6))
    wrapper = tfa.seq2seq.AttentionWrapper(keras.layers.LSTMCell(4), mechanism, 3)
    rnn = keras.layers.RNN(wrapper, return_sequences=True)

    def run(memory, inputs):
        mechanism.setup_memory(memory, LENGTHS)
        return rnn(inputs)

    return measure(run, tensor(3, 5, 6), tensor(3, 4, 2, seed=1), layers=[rnn])
