"""Sources to outputs, by the method that the config names."""

from typing import Any

import tensorflow as tf

from tfkit.features.spellers import END_ID
from tfkit.ops.generation import Hypotheses, Step, beam_search, sample
from tfkit.tasks.generation.config import GenerationDecoding


def generate(
    step: Step,
    state: Any,
    config: GenerationDecoding,
    max_length: int | tf.Tensor,
    seeds: tf.Tensor,
) -> Hypotheses:
    """Write `config.hypotheses` outputs for each row of the first `state`. `seeds` are [B, 2]."""
    rules: dict[str, Any] = {"start": END_ID, "end": END_ID, "min_length": 1}
    rules |= {"max_length": max_length, "no_repeat_ngram": config.no_repeat_ngram}
    if config.method == "sample":
        rules |= config.model_dump(include={"temperature", "top_k", "top_p"})
        return sample(step, state, seeds, count=config.hypotheses, **rules)
    if config.method == "beam":
        rules["length_reward"] = config.length_reward
    return beam_search(step, state, beam_width=config.hypotheses, **rules)


def seeds_of(texts: tf.Tensor, seed: int | tf.Tensor) -> tf.Tensor:
    """With its text in its seed, a source gets one output wherever it stands in whatever batch."""
    hashes = tf.strings.to_hash_bucket_fast(texts, 2**31)
    return tf.stack([hashes, 0 * hashes + tf.cast(seed, tf.int64)], axis=1)
