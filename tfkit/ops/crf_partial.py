"""The CRF's likelihood of partly labelled sequences (Tsuboi et al. 2008)."""

from typing import Any

import tensorflow as tf

from tfkit.ops import faults
from tfkit.ops.crf import checked, differentiable, likelihood_and_slopes, step_scores
from tfkit.ops.forward_backward import PosteriorOf, fast_or_exact
from tfkit.ops.kernels import at_least_one_step, swap_batch_and_time

_NOT_A_FLAG = faults.Message(
    "Expected the allowed tags as true or false, or 1 or 0, but a step has another value. The CRF "
    "takes a set of tags, not weights."
)


def crf_partial_log_likelihood(
    emissions: Any,
    allowed: Any,
    transitions: Any,
    *,
    mask: Any = None,
    start: Any = None,
    end: Any = None,
) -> tf.Tensor:
    """Return log Σ p(y) over the paths y whose every tag is allowed, for each row [B].

    It is never positive. With one tag allowed at each step it is `crf_log_likelihood`, whose other
    arguments it shares, and with all allowed it is 0. A row with no such path gives -inf and no
    gradient.

    Args:
        allowed: [B, T, K], true for the tags that a step may have. Masked steps may hold anything.
    """
    emissions, transitions, start, end, mask = checked(emissions, transitions, start, end, mask)
    allowed = tf.convert_to_tensor(allowed)
    if not allowed.shape.is_compatible_with(emissions.shape):
        raise ValueError(
            f"Expected allowed tags of shape [batch, time, tags] = {emissions.shape}, got "
            f"{allowed.shape}. Give a flag for each tag at each step."
        )
    flags = tf.cast(allowed, tf.float32)
    bad = tf.reduce_any(mask[..., None] & (flags != 0) & (flags != 1), axis=[1, 2])
    with tf.control_dependencies(faults.refuse(bad, _NOT_A_FLAG)):
        allowed = flags == 1
    value = differentiable(_likelihood, [emissions, transitions, start, end], mask, allowed)
    # Where XLA has discarded the check, weights must not pass for a set.
    return tf.where(bad, tf.constant(float("nan"), value.dtype), value)


@fast_or_exact
def _likelihood(posterior_of: PosteriorOf, *inputs: tf.Tensor) -> list[tf.Tensor]:
    emissions, transitions, start, end, mask, allowed = inputs
    steps = tf.shape(emissions)[1]
    emissions, mask, allowed = map(at_least_one_step, (emissions, mask, allowed))
    scores = step_scores(emissions, start, end, mask)
    given, free = (
        posterior_of(swap_batch_and_time(x), tf.transpose(mask), transitions)
        for x in (tf.where(allowed | ~mask[..., None], scores, -float("inf")), scores)
    )
    return [given.accurate & free.accurate, *likelihood_and_slopes(given, free, mask, steps)]
