"""Pairs as a vocabulary, buckets and examples."""

import functools
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit.corpora.chat.pair import Pair
from tfkit.pipelines.boundaries import fit_grid
from tfkit.pipelines.subwords import END_ID, PADDING_ID, Subwords, learn_pieces
from tfkit.recipes.chatbot.config import ChatConfig
from tfkit.runs.recipe import TrainingData, Vocabularies


def build_vocabularies(train: list[Pair], config: ChatConfig) -> Vocabularies:
    """The buckets are kept too, so that every evaluation of a run shows the same ones."""
    pieces = learn_pieces((text for pair in train for text in pair.content), config.model.subwords)
    if (buckets := config.data.boundaries) is not None:
        return {"subwords": pieces, "buckets": list(map(list, buckets))}
    sizes = lengths(*encode(train, Subwords(pieces), config.data.context))
    rows = config.data.batch_size or config.data.max_tokens / sizes.sum(axis=1).mean()
    return {"subwords": pieces, "buckets": list(map(list, fit_grid(sizes, rows)))}


def encode(
    pairs: list[Pair], subwords: Subwords, context: int
) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
    prompts = subwords.encode_all([pair.prompt(context) for pair in pairs])
    return prompts, subwords.encode_all([pair.reply for pair in pairs])


def lengths(prompts: tf.RaggedTensor, replies: tf.RaggedTensor) -> np.ndarray:
    return np.stack([prompts.row_lengths(), replies.row_lengths()], axis=1)


def rows_of(prompts: tf.RaggedTensor, replies: tf.RaggedTensor) -> tuple[tf.data.Dataset, Any]:
    """A row a pair, and the function that makes its example. The target is its position."""

    def load(position: tf.Tensor, *edges: tf.Tensor) -> Any:
        prompt, reply = prompts.values[edges[0] : edges[1]], replies.values[edges[2] : edges[3]]
        return {"prompt": prompt, "reply": reply}, position

    edges = [edge for side in (prompts, replies) for edge in (side.row_starts(), side.row_limits())]
    return tf.data.Dataset.from_tensor_slices((tf.range(prompts.nrows()), *edges)), load


def length(inputs: dict[str, tf.Tensor], _: Any) -> tuple[tf.Tensor, tf.Tensor]:
    return tf.shape(inputs["prompt"])[-1], tf.shape(inputs["reply"])[-1]


def training_data(
    prompts: tf.RaggedTensor, replies: tf.RaggedTensor, buckets: list[Any], prompt_dropout: float
) -> TrainingData:
    rows, load = rows_of(prompts, replies)
    augment = functools.partial(_hide_prompts, prompt_dropout)
    return TrainingData(rows, load, length, augment, boundaries=buckets)


def no_prompts(like: tf.Tensor) -> tf.Tensor:
    """The end mark alone. Even an empty prompt has a space before its mark."""
    first = tf.range(tf.shape(like)[1]) == 0
    return tf.where(first, END_ID, tf.fill(tf.shape(like), PADDING_ID))


def _hide_prompts(rate: float, inputs: dict[str, tf.Tensor], positions: tf.Tensor) -> Any:
    """Replies with no prompt teach the language model that anti-LM decoding subtracts."""
    prompt = inputs["prompt"]
    hidden = tf.random.uniform([tf.shape(prompt)[0], 1]) < rate
    return {**inputs, "prompt": tf.where(hidden, no_prompts(prompt), prompt)}, positions
