"""Addons' CRF functions, over `tfkit.ops`.

Shapes: B rows, T steps, K tags. Potentials are [B, T, K], tags [B, T] and lengths [B]. Transitions
are [K, K], from the row's tag to the column's. What lies past a row's length is never read.

The kernels run without XLA: programs for Addons pad each batch to its longest row, and XLA would
compile anew for every length.
"""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfkit import ops
from tfkit.addons._lengths import mask_from
from tfkit.addons._successors import explainer
from tfkit.ops import faults
from tfkit.ops.kernels import at_least_one_step, portable, scan, swap_batch_and_time

__getattr__ = explainer(__name__)


def crf_log_likelihood(
    inputs: Any, tag_indices: Any, sequence_lengths: Any, transition_params: Any = None
) -> tuple[tf.Tensor, Any]:
    """Return log p(tags) [B] and the transitions, which are a new variable if none are given."""
    inputs, mask = _with_mask(inputs, sequence_lengths)
    if transition_params is None:
        shape = [inputs.shape[2]] * 2
        transition_params = tf.Variable(keras.initializers.GlorotUniform()(shape))
    elif not isinstance(transition_params, tf.Variable | keras.Variable):
        transition_params = tf.cast(transition_params, inputs.dtype)
    with portable():
        likelihood = ops.crf_log_likelihood(inputs, tag_indices, transition_params, mask=mask)
    return tf.cast(likelihood, inputs.dtype), transition_params


def crf_log_norm(inputs: Any, sequence_lengths: Any, transition_params: Any) -> tf.Tensor:
    """The log of the sum of exp(score) over all paths [B]."""
    # Any possible path gives it, as its score minus its log-likelihood.
    best, score = crf_decode(inputs, transition_params, sequence_lengths)
    likelihood, _ = crf_log_likelihood(inputs, best, sequence_lengths, transition_params)
    return tf.where(score == -math.inf, tf.stop_gradient(score), score - likelihood)


def crf_sequence_score(
    inputs: Any, tag_indices: Any, sequence_lengths: Any, transition_params: Any
) -> tf.Tensor:
    """The tags' potentials plus their transitions [B]."""
    unary = crf_unary_score(tag_indices, sequence_lengths, inputs)
    transitions = tf.cast(transition_params, unary.dtype)
    return unary + crf_binary_score(tag_indices, sequence_lengths, transitions)


def crf_unary_score(tag_indices: Any, sequence_lengths: Any, inputs: Any) -> tf.Tensor:
    """The sum of the tags' potentials [B]."""
    inputs, mask = _with_mask(inputs, sequence_lengths)
    tags = _known_tags(tag_indices, mask, tf.shape(inputs)[2])
    return tf.reduce_sum(tf.where(mask, tf.gather(inputs, tags, batch_dims=2), 0), axis=1)


def crf_binary_score(tag_indices: Any, sequence_lengths: Any, transition_params: Any) -> tf.Tensor:
    """The sum of the transitions between neighbouring tags [B]."""
    transitions = tf.convert_to_tensor(transition_params)
    mask = mask_from(sequence_lengths, tf.shape(tag_indices)[1])
    tags = _known_tags(tag_indices, mask, tf.shape(transitions)[0])
    moves = tf.gather_nd(transitions, tf.stack([tags[:, :-1], tags[:, 1:]], axis=2))
    return tf.reduce_sum(tf.where(mask[:, 1:], moves, 0), axis=1)


def crf_filtered_inputs(inputs: Any, tag_bitmap: Any) -> tf.Tensor:
    """The potentials, with -inf wherever `tag_bitmap` [B, T, K] is false."""
    return tf.where(tf.cast(tag_bitmap, tf.bool), tf.convert_to_tensor(inputs), -math.inf)


def crf_multitag_sequence_score(
    inputs: Any, tag_bitmap: Any, sequence_lengths: Any, transition_params: Any
) -> tf.Tensor:
    """`crf_log_norm` over the paths that `tag_bitmap` [B, T, K] allows."""
    allowed = crf_filtered_inputs(inputs, tag_bitmap)
    return crf_log_norm(allowed, sequence_lengths, transition_params)


def crf_decode(
    potentials: Any, transition_params: Any, sequence_length: Any
) -> tuple[tf.Tensor, tf.Tensor]:
    """The best tags [B, T] (int32, 0 in padding), and their score [B] with its gradient."""
    potentials, mask = _with_mask(potentials, sequence_length)
    with portable():
        tags, _ = ops.crf_decode(potentials, transition_params, mask=mask)
    return tags, crf_sequence_score(potentials, tags, sequence_length, transition_params)


def crf_constrained_decode(
    potentials: Any, tag_bitmap: Any, transition_params: Any, sequence_length: Any
) -> tuple[tf.Tensor, tf.Tensor]:
    """`crf_decode` over the paths that `tag_bitmap` [B, T, K] allows."""
    allowed = crf_filtered_inputs(potentials, tag_bitmap)
    return crf_decode(allowed, transition_params, sequence_length)


def viterbi_decode(score: Any, transition_params: Any) -> tuple[list[int], Any]:
    """The best tags of one sequence [T, K] and their score, in NumPy."""
    score, transitions = np.asarray(score), np.asarray(transition_params)
    if score.ndim != 2 or not len(score):
        raise ValueError(
            f"Expected one sequence of shape [time >= 1, tags], got {score.shape}. "
            "For a batch, use crf_decode."
        )
    totals = [score[0]]
    for step in score[1:]:
        totals.append(step + np.max(totals[-1][:, None] + transitions, axis=0))
    path = [int(np.argmax(totals[-1]))]
    for total in reversed(totals[:-1]):
        path.append(int(np.argmax(total + transitions[:, path[-1]])))
    return path[::-1], np.max(totals[-1])


def crf_forward(
    inputs: Any, state: Any, transition_params: Any, sequence_lengths: Any
) -> tf.Tensor:
    """The forward algorithm's log sums [B, K] at each row's last step.

    `state` [B, K] is the first step, and `inputs` the others. The lengths count both.
    """
    remaining = tf.cast(sequence_lengths, tf.int32) - 1
    return _recur(tf.reduce_logsumexp, inputs, state, transition_params, remaining)[1]


def crf_decode_forward(
    inputs: Any, state: Any, transition_params: Any, sequence_lengths: Any
) -> list[tf.Tensor]:
    """Viterbi's back pointers [B, T, K] and last maxima [B, K], from the maxima in `state`."""
    return _recur(tf.reduce_max, inputs, state, transition_params, sequence_lengths)


def crf_decode_backward(inputs: Any, state: Any) -> tf.Tensor:
    """Follow back pointers [B, T, K], latest first, from the tags in `state` [B, 1]: [B, T, 1]."""
    pointers = swap_batch_and_time(tf.cast(inputs, tf.int32))
    tags = tf.scan(
        lambda tag, back: tf.gather(back, tag, batch_dims=1), pointers, tf.cast(state, tf.int32)
    )
    return swap_batch_and_time(tags)


def _recur(reduce: Any, inputs: Any, state: Any, transitions: Any, lengths: Any) -> list[tf.Tensor]:
    """Each step's best previous tags, and the last totals, with `reduce` over previous tags."""
    inputs = tf.convert_to_tensor(inputs)
    state, transitions = (tf.cast(x, inputs.dtype) for x in (state, transitions))
    steps, lengths = swap_batch_and_time(at_least_one_step(inputs)), tf.cast(lengths, tf.int32)
    lengths = tf.minimum(lengths, tf.shape(inputs)[1])[:, None]

    def step(t: tf.Tensor, totals: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
        arriving = totals[:, :, None] + transitions
        pointers = tf.argmax(arriving, axis=1, output_type=tf.int32)
        totals = tf.where(t < lengths, steps[t] + reduce(arriving, axis=1), totals)
        return totals, [tf.where(t < lengths, pointers, 0)]

    totals, (pointers,) = scan(step, tf.shape(steps)[0], state, [tf.zeros_like(state, tf.int32)])
    return [swap_batch_and_time(pointers)[:, : tf.shape(inputs)[1]], totals]


def _with_mask(potentials: Any, lengths: Any) -> tuple[tf.Tensor, tf.Tensor]:
    potentials = tf.convert_to_tensor(potentials)
    if potentials.shape.rank != 3:
        raise ValueError(
            f"Expected potentials of shape [batch, time, tags], got {potentials.shape}."
        )
    return potentials, mask_from(lengths, tf.shape(potentials)[1])


def _known_tags(tags: Any, mask: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    tags = tf.where(mask, tf.cast(tags, tf.int32), 0)
    message = faults.Message("Tag id {} is not one of the {} tags. Correct the tag or its length.")
    unknown = (tags < 0) | (tags >= count)
    with tf.control_dependencies(faults.refuse(unknown, message, tags, count + 0 * tags)):
        return tf.identity(tags)
