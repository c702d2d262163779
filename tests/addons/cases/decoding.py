import numpy as np
import tensorflow as tf

from tests.addons.cases.measuring import case, ids, measure, seed_weights, tensor

keras = tf.keras
TOKENS, START, END = 6, [1, 3, 5], 2


def ending_soon():
    """An output layer that favours the end token, so that rows finish at different steps."""
    return keras.layers.Dense(TOKENS, lambda y: y + 1.5 * tf.one_hot(END, TOKENS))


def attentive(tfa, **options):
    mechanism = tfa.seq2seq.LuongAttention(4, scale=True)
    return mechanism, tfa.seq2seq.AttentionWrapper(
        keras.layers.LSTMCell(4), mechanism, 5, **options
    )


@case(
    lengths={"given": {"sequence_length": [4, 2, 0]}},
    mask={"given": {"mask": np.arange(5) < [[5], [2], [1]]}},
    whole={"given": {}},
    imputed={"given": {"sequence_length": [4, 2, 0]}, "impute_finished": True},
    cut={"given": {"sequence_length": [4, 2, 5]}, "maximum_iterations": 3},
    time_major={"given": {"sequence_length": [4, 2, 5]}, "output_time_major": True},
)
def teacher_forcing(tfa, given, **options):
    time_major = options.get("output_time_major", False)
    mechanism, cell = attentive(tfa, alignment_history=True)
    sampler = tfa.seq2seq.sampler.TrainingSampler(time_major)
    decoder = tfa.seq2seq.BasicDecoder(cell, sampler, keras.layers.Dense(TOKENS), **options)

    def run(memory, inputs, h):
        mechanism.setup_memory(memory, [4, 1, 3])
        state = cell.get_initial_state(batch_size=3, dtype=tf.float32).clone(cell_state=[h, -h])
        inputs = tf.transpose(inputs, [1, 0, 2]) if time_major else inputs
        results = decoder(inputs, initial_state=state, **given)
        assert isinstance(results[0], tfa.seq2seq.BasicDecoderOutput)
        return results

    return measure(run, tensor(3, 4, 6), tensor(3, 5, 2, seed=1), tensor(3, 4), layers=[decoder])


@case()
def teacher_forcing_by_a_keras_mask(tfa):
    embedding = keras.layers.Embedding(TOKENS, 3, mask_zero=True)
    cell = keras.layers.StackedRNNCells([keras.layers.GRUCell(2), tfa.rnn.PeepholeLSTMCell(2)])
    decoder = tfa.seq2seq.BasicDecoder(cell, tfa.seq2seq.TrainingSampler())

    def run(h):
        return decoder(embedding(tf.constant([[1, 2, 0], [3, 0, 0]])), initial_state=(h, [h, h]))

    return measure(run, tensor(2, 2), layers=[embedding, decoder])


@case(matrix={}, function={"by_function": True}, imputed={"impute_finished": True})
def greedy(tfa, by_function=False, **options):
    embedding = keras.layers.Embedding(TOKENS, 3)
    embedding.build((None,))
    sampler = tfa.seq2seq.GreedyEmbeddingSampler(embedding if by_function else None)
    decoder = tfa.seq2seq.BasicDecoder(
        keras.layers.GRUCell(8), sampler, ending_soon(), maximum_iterations=7, **options
    )

    def run(h):
        matrix = None if by_function else embedding.variables
        return decoder(matrix, start_tokens=ids(TOKENS, 12), end_token=END, initial_state=h)

    return measure(run, 2 * tensor(12, 8), layers=[embedding, decoder])


def for_tflite(tfa, decoder, inputs, state):
    given = {"decoder_init_input": inputs, "decoder_init_kwargs": {"initial_state": state}}
    options = {"maximum_iterations": 5, "enable_tflite_convertible": True}
    return tfa.seq2seq.dynamic_decode(decoder, **options, **given)


@case()
def outputs_of_a_fixed_size(tfa):
    decoder = tfa.seq2seq.BasicDecoder(keras.layers.GRUCell(4), tfa.seq2seq.TrainingSampler())

    def run(inputs, h):
        (outputs, chosen), state, lengths = for_tflite(tfa, decoder, inputs, h)
        return outputs, tf.reshape(chosen, [-1]), state, lengths  # faults.py has the ids' shape.

    return measure(run, tensor(1, 3, 2), tensor(1, 4), layers=[decoder.cell])


@case(plain={}, warm={"softmax_temperature": 3.0})
def sampling(tfa, **options):
    sampler = tfa.seq2seq.SampleEmbeddingSampler(seed=7, **options)
    cell, output = keras.layers.GRUCell(4), keras.layers.Dense(TOKENS)
    decoder = tfa.seq2seq.BasicDecoder(cell, sampler, output, maximum_iterations=9)
    start = {"start_tokens": START, "end_token": END, "initial_state": tensor(3, 4)}
    decoder(tensor(TOKENS, 3), **start)
    seed_weights(decoder)
    tf.random.set_seed(1)
    return decoder(tensor(TOKENS, 3), **start)


@case()
def own_sampler(tfa):
    class Echo(tfa.seq2seq.Sampler):
        batch_size, sample_ids_shape, sample_ids_dtype = 3, tf.TensorShape([4]), tf.float32

        def initialize(self, inputs, steps):
            self.steps = steps
            return tf.zeros(3, tf.bool), inputs

        def sample(self, time, outputs, state):
            return tf.sin(outputs)

        def next_inputs(self, time, outputs, state, sample_ids):
            return tf.equal(time + 1, self.steps), sample_ids, state

    decoder = tfa.seq2seq.BasicDecoder(keras.layers.SimpleRNNCell(4), Echo())

    def run(x):
        given = {"initial_state": -x, "steps": tf.constant([2, 4, 1])}
        return tfa.seq2seq.dynamic_decode(decoder, decoder_init_input=x, decoder_init_kwargs=given)

    return measure(run, tensor(3, 4), layers=[decoder.cell])


@case()
def own_decoders(tfa):
    class Doubling:
        batch_size, output_size, output_dtype = 2, tf.TensorShape([3]), tf.float32

        def step(self, time, inputs, state, training=None):
            return inputs + state, state + 1, 2 * inputs, tf.equal(time, [1, 3])

    class Plain(Doubling, tfa.seq2seq.Decoder):
        def initialize(self):
            return tf.zeros(2, tf.bool), tensor(2, 3), tensor(2, 3, seed=1)

    class AsLayer(Doubling, tfa.seq2seq.BaseDecoder):
        def initialize(self, inputs, initial_state=None):
            return tf.zeros(2, tf.bool), inputs, initial_state

    return (
        tfa.seq2seq.dynamic_decode(Plain(), output_time_major=True, impute_finished=True),
        AsLayer(maximum_iterations=3)(tensor(2, 3), initial_state=tensor(2, 3, seed=1)),
    )


@case(
    plain={},
    one_beam={"width": 1},
    more_beams_than_tokens={"width": 8},
    length_penalty={"length_penalty_weight": 1.5},
    coverage_penalty={"coverage_penalty_weight": 0.4, "length_penalty_weight": 0.6},
    all_scores={"output_all_scores": True},
    time_major={"output_time_major": True},
    function={"by_function": True},
)
def beam_search(tfa, width=3, by_function=False, **options):
    seq2seq, (mechanism, cell) = tfa.seq2seq, attentive(tfa)
    embedding = keras.layers.Embedding(TOKENS, 3)
    embedding.build((None,))
    function, output = embedding if by_function else None, ending_soon()
    decoder = seq2seq.BeamSearchDecoder(
        cell, width, function, output, maximum_iterations=8, **options
    )

    def run(memory, h):
        memory, lengths, h = seq2seq.tile_batch((memory, 1 + ids(4, 8), h), width)
        mechanism.setup_memory(memory, lengths)
        state = cell.get_initial_state(batch_size=8 * width, dtype=tf.float32)
        matrix = None if by_function else embedding.variables[0]
        state = state.clone(cell_state=[h, h])
        outputs, state, lengths = decoder(matrix, ids(TOKENS, 8), END, state)
        assert isinstance(outputs, seq2seq.FinalBeamSearchDecoderOutput)
        assert isinstance(outputs[1], seq2seq.BeamSearchDecoderOutput)
        assert isinstance(state, seq2seq.BeamSearchDecoderState)
        return outputs, state, lengths

    return measure(run, tensor(8, 4, 6), tensor(8, 4, seed=1), layers=[embedding, decoder])


@case()
def gather_tree(tfa):
    step_ids, parents = ids(9, 6, 4, 3), ids(3, 6, 4, 3, seed=1)
    return measure(lambda: tfa.seq2seq.gather_tree(step_ids, parents, [6, 3, 0, 9], END))


@case()
def tile_batch(tfa):
    return measure(lambda x: tfa.seq2seq.tile_batch({"a": x, "b": [ids(5, 2)]}, 3), tensor(2, 3, 2))
