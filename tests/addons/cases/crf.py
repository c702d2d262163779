import numpy as np
import tensorflow as tf

from tests.addons.cases.measuring import case, ids, measure, seed_weights, tensor

keras = tf.keras
SIZES = {"ragged": {"lengths": [6, 3, 1, 5]}, "one_step": {"lengths": [1, 1]}}
WITH_EMPTY = {**SIZES, "empty_row": {"lengths": [4, 0, 2]}}
TAGS = 4


def problem(lengths):
    shape = len(lengths), max(lengths)
    return tensor(*shape, TAGS), tensor(TAGS, TAGS, seed=1), ids(TAGS, *shape), tf.constant(lengths)


def allowed(tags):
    return (tensor(*tags.shape, TAGS, seed=2) > 0) | tf.one_hot(tags, TAGS, True, False)


@case(**WITH_EMPTY, long={"lengths": [40, 25]})
def likelihood(tfa, lengths):
    x, moves, tags, lengths = problem(lengths)
    return measure(lambda x, m: tfa.text.crf_log_likelihood(x, tags, lengths, m), x, moves)


@case()
def likelihood_of_arrays_in_float64(tfa):
    x, moves, tags, lengths = (part.numpy() for part in problem([3, 2]))
    return tfa.text.crf.crf_log_likelihood(x.astype(float), tags.astype(int), list(lengths), moves)


@case()
def likelihood_makes_and_keeps_a_variable(tfa):
    x, _, tags, lengths = problem([3, 2])
    _, moves = tfa.text.crf_log_likelihood(x, tags, lengths)
    moves.assign(tensor(TAGS, TAGS))
    value, again = tfa.text.crf_log_likelihood(x, tags, lengths, moves)
    return value, again is moves


@case(**WITH_EMPTY)
def scores(tfa, lengths):
    x, moves, tags, lengths = problem(lengths)

    def run(x, moves):
        return (
            tfa.text.crf_unary_score(tags, lengths, x),
            tfa.text.crf_binary_score(tags, lengths, moves),
            tfa.text.crf_sequence_score(x, tags, lengths, moves),
            tfa.text.crf_log_norm(x, lengths, moves),
        )

    return measure(run, x, moves)


@case(**WITH_EMPTY)
def several_tags_a_step(tfa, lengths):
    x, moves, tags, lengths = problem(lengths)

    def run(x, moves):
        score = tfa.text.crf_multitag_sequence_score(x, allowed(tags), lengths, moves)
        return score, tfa.text.crf_filtered_inputs(x, allowed(tags))

    return measure(run, x, moves)


@case(**SIZES, long={"lengths": [60, 45]})
def decode(tfa, lengths):
    x, moves, tags, lengths = problem(lengths)

    def run(x, moves):
        free = tfa.text.crf_decode(x, moves, lengths)
        return free, tfa.text.crf_constrained_decode(x, allowed(tags), moves, lengths)

    return measure(run, x, moves)


@case()
def decode_ties(tfa):
    x, moves, _, lengths = problem([9, 7, 8, 9, 4])
    return tfa.text.crf_decode(tf.round(x), tf.round(moves), lengths)


@case(**SIZES)
def viterbi_in_numpy(tfa, lengths):
    x, moves, _, _ = problem(lengths)
    path, score = tfa.text.viterbi_decode(x[0].numpy(), moves.numpy())
    return [int(tag) for tag in path], score


@case()
def recursions(tfa):
    x, moves, _, lengths = problem([6, 3, 1, 0])

    def run(x, moves):
        sums = tfa.text.crf_forward(x[:, 1:], x[:, 0], moves, lengths)
        pointers, best = tfa.text.crf_decode_forward(x[:, 1:], x[:, 0], moves, [5, 2, 0, 1])
        return sums, pointers, best, tfa.text.crf_decode_backward(pointers, ids(TAGS, 4, 1))

    return measure(run, x, moves)


@case(
    default={},
    unmasked={"masked": False},
    no_boundary={"use_boundary": False},
    no_kernel={"use_kernel": False},
)
def layer(tfa, masked=True, **options):
    crf = tfa.layers.CRF(TAGS, **options)
    mask = tf.sequence_mask([5, 2, 1]) if masked else None
    return measure(lambda x: crf(x, mask=mask), tensor(3, 5, TAGS), layers=[crf])


@case(plain={}, weighted={"weights": [0.5, 2.0, 1.0]})
def wrapper(tfa, weights=None):
    words = np.array([[3, 1, 4, 1], [5, 2, 0, 0], [6, 0, 0, 0]])
    tags, weights = ids(TAGS, 3, 4).numpy(), weights and np.array(weights, "float32")
    base = [
        keras.layers.Embedding(7, 3, mask_zero=True),
        keras.layers.Bidirectional(keras.layers.GRU(2, return_sequences=True)),
        keras.layers.Dense(3, kernel_regularizer="l2"),
    ]
    model = tfa.text.CRFModelWrapper(keras.Sequential(base), TAGS)
    model(words)
    seed_weights(model)
    model.compile(keras.optimizers.SGD(0.1), metrics=[keras.metrics.Accuracy()])
    before = model(words, return_crf_internal=True)
    before = tf.nest.map_structure(np.array, before)
    logs = model.fit(words, tags, sample_weight=weights, epochs=3, shuffle=False, verbose=0).history
    losses = logs["loss"], logs["crf_loss"]
    return before, losses, logs["accuracy"], model.get_weights(), model.predict(words, verbose=0)
