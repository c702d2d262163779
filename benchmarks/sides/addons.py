"""TensorFlow Addons, on TensorFlow 2.15."""

import tensorflow as tf
import tensorflow_addons as tfa

from benchmarks.sides.graphs import compiled, with_gradients
from benchmarks.sides.serving import Problem, Work, serve


def crf(problem: Problem, xla: bool) -> Work:
    transitions = tf.Variable(problem["transitions"])

    def likelihood(emissions: tf.Tensor, tags: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        if not xla:
            return tfa.text.crf_log_likelihood(emissions, tags, lengths, transitions)[0]
        score = tfa.text.crf_unary_score(tags, lengths, emissions)
        score += tfa.text.crf_binary_score(tags, lengths, transitions)
        totals = tfa.text.crf_forward(emissions[:, 1:], emissions[:, 0], transitions, lengths)
        return score - tf.reduce_logsumexp(totals, axis=1)

    arrays = (problem[name] for name in ("emissions", "tags", "lengths"))
    return compiled(with_gradients(likelihood, [transitions]), *arrays, xla=xla)


def viterbi(problem: Problem, xla: bool) -> Work:
    def best(emissions: tf.Tensor, transitions: tf.Tensor, lengths: tf.Tensor) -> list[tf.Tensor]:
        tags, _ = tfa.text.crf_decode(emissions, transitions, lengths)
        return [tags * tf.sequence_mask(lengths, emissions.shape[1], tags.dtype)]

    arrays = (problem[name] for name in ("emissions", "transitions", "lengths"))
    return compiled(best, *arrays, xla=xla)


if __name__ == "__main__":
    serve({"crf": crf, "viterbi": viterbi})
