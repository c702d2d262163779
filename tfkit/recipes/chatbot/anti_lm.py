"""The anti-language model: the chatbot itself, with no prompt (Li et al. 2016)."""

from typing import Any

import tensorflow as tf

from tfkit.features.spellers import END_ID, PADDING_ID
from tfkit.ops.generation import Step, less_prior
from tfkit.recipes.chatbot.config import ChatDecoding
from tfkit.tasks.generation.network import Network


def no_prompts(like: tf.Tensor) -> tf.Tensor:
    """The end mark alone. Even an empty prompt has a space before its mark, in learnt subwords."""
    first = tf.range(tf.shape(like)[1]) == 0
    return tf.where(first, END_ID, tf.fill(tf.shape(like), PADDING_ID))


def penalised(model: Network, ids: tf.Tensor, config: ChatDecoding) -> tuple[Step, Any]:
    """Return a generator whose first steps' log probabilities are less the weighted prior's.

    The two run as one batch, since most of a large model's step goes to reading its weights. The
    prior finds broken text far less likely than does a model that can copy, so without a floor its
    term would reward scraps of the prompt.
    """
    step, first_states = model.generator(tf.concat([ids, no_prompts(ids)], axis=0))

    def with_prior(latest: tf.Tensor, state: Any, prior_state: Any) -> Any:
        given = tf.nest.map_structure(
            lambda *halves: tf.concat(halves, axis=0), (latest, state), (latest, prior_state)
        )
        (own, state), (prior, prior_state) = _halves(step(*given))
        prior = tf.maximum(prior, tf.math.log(config.anti_lm_floor))
        gains, prior_state = less_prior(own, config.anti_lm_weight, prior, prior_state)
        return gains, state, prior_state

    def penalised_step(latest: tf.Tensor, states: Any) -> tuple[tf.Tensor, Any]:
        taken, state, prior_state = states
        gains, state, prior_state = tf.cond(
            tf.reduce_all(taken < config.anti_lm_steps),
            lambda: with_prior(latest, state, prior_state),
            lambda: (*step(latest, state), prior_state),
        )
        return gains, (taken + 1, state, prior_state)

    return penalised_step, (tf.zeros(tf.shape(ids)[:1], tf.int32), *_halves(first_states))


def _halves(nest: Any) -> tuple[Any, ...]:
    parts = zip(*(tf.split(x, 2) for x in tf.nest.flatten(nest)), strict=True)
    return tuple(tf.nest.pack_sequence_as(nest, half) for half in parts)
