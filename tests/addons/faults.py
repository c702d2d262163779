"""Where Addons is wrong. Each function returns what `tfa` gives, and the right value."""

import numpy as np
import tensorflow as tf

from tests.addons.cases.decoding import for_tflite
from tests.addons.cases.measuring import ids, seed_weights, tensor

keras = tf.keras
FAULTS = {}
ROWS, BEAMS, TOKENS, END = 8, 3, 6, 2


def fault(function):
    FAULTS[function.__name__] = lambda tfa: tuple(map(np.array, function(tfa)))
    return function


@fault
def an_empty_row_has_no_best_score(tfa):
    _, scores = tfa.text.crf_decode(tensor(2, 3, 4), tensor(4, 4), [3, 0])
    return scores[1], 0.0


@fault
def an_empty_row_of_one_step_has_no_allowed_score(tfa):
    allowed = tf.ones([2, 1, 4], tf.bool)
    scores = tfa.text.crf_multitag_sequence_score(tensor(2, 1, 4), allowed, [1, 0], tensor(4, 4))
    return scores[1], 0.0


@fault
def evaluation_covers_every_batch(tfa):
    model = tfa.text.CRFModelWrapper(keras.Sequential([keras.layers.Dense(3)]), 3)
    x, tags = tensor(5, 4, 2), ids(3, 5, 4)
    model(x)
    seed_weights(model)
    model.compile("sgd")
    (potentials, lengths, moves), _ = model(x, return_crf_internal=True)
    likelihoods, _ = tfa.text.crf_log_likelihood(potentials, tags, lengths, moves)
    logs = model.evaluate(x, tags, batch_size=2, verbose=0, return_dict=True)
    return logs["loss"], -np.mean(likelihoods)


@fault
def ids_for_tflite_have_no_extra_axis(tfa):
    decoder = tfa.seq2seq.BasicDecoder(keras.layers.GRUCell(4), tfa.seq2seq.TrainingSampler())
    outputs, _, _ = for_tflite(tfa, decoder, tensor(1, 3, 2), tensor(1, 4))
    return outputs.sample_id.shape.as_list(), [1, 5]


def searched(tfa, **options):
    """A beam search's results, and a function that replays given tokens on the same model."""
    seq2seq, embedding = tfa.seq2seq, tensor(TOKENS, 3)
    memory = seq2seq.tile_batch(tensor(ROWS, 5, 6), BEAMS)
    mechanism = seq2seq.LuongAttention(4, memory)
    cell = seq2seq.AttentionWrapper(keras.layers.GRUCell(4), mechanism, 4, alignment_history=True)
    output = keras.layers.Dense(TOKENS)
    decoder = seq2seq.BeamSearchDecoder(cell, BEAMS, None, output, maximum_iterations=7, **options)

    def state():
        return cell.get_initial_state(batch_size=ROWS * BEAMS, dtype=tf.float32)

    def replay(tokens):
        forced = seq2seq.BasicDecoder(cell, seq2seq.TrainingSampler(), output)
        inputs = tf.pad(tokens[:, :-1], [[0, 0], [1, 0]], constant_values=1)
        return forced(tf.gather(embedding, inputs), initial_state=state())

    decoder(embedding, [1] * ROWS, END, state())
    seed_weights(decoder)
    mechanism.setup_memory(memory)  # The keys came from the earlier weights.
    return decoder(embedding, [1] * ROWS, END, state()), replay


def by_beam(predicted_ids):
    """Each beam's tokens [B * K, T], and which of them come no later than its end token."""
    tokens = np.transpose(predicted_ids, [0, 2, 1]).reshape(ROWS * BEAMS, -1)
    ends = tokens == END
    return tokens, np.cumsum(ends, axis=1) - ends == 0


@fault
def alignment_history_follows_its_beam(tfa):
    (outputs, state, _), replay = searched(tfa)
    tokens, real = by_beam(outputs.predicted_ids)
    replayed = replay(tokens)[1].alignment_history.stack()
    return np.array(state.cell_state.alignment_history)[real.T], np.array(replayed)[real.T]


@fault
def imputing_leaves_a_beam_search_alone(tfa):
    right = searched(tfa)[0][0].predicted_ids
    try:
        return searched(tfa, impute_finished=True)[0][0].predicted_ids, right
    except tf.errors.InvalidArgumentError:
        return [], right
