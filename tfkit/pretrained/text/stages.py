"""A text encoder in two stages: frozen layers that run once a sentence, and the rest that train."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tfkit.errors import DataError
from tfkit.inference.slots import PADDING
from tfkit.pretrained.backbone import Backbone, load_blocks
from tfkit.pretrained.projection import Frozen, Projection
from tfkit.pretrained.stage import Stage, split_stages
from tfkit.pretrained.text.embeddings import Embeddings
from tfkit.pretrained.text.files import TextFiles
from tfkit.pretrained.text.tokenizer import Tokenizer
from tfkit.pretrained.weights import opened_weights


class FrozenEncoder:
    """The tokenizer and frozen layers. They are outside the model, so checkpoints omit them."""

    def __init__(self, tokenizer: Tokenizer, stage: Stage | None, *, is_whole: bool) -> None:
        self.tokenizer, self.stage, self._is_whole = tokenizer, stage, is_whole
        self.resources = [tokenizer, *(w.value for w in (stage.weights if stage else ()))]

    def __call__(self, words: tf.Tensor) -> tuple[Frozen, tf.Tensor]:
        """Encode words [B, T]. Also return their subword ids [B, S], padded with -1."""
        ids, slots = self.tokenizer(words)
        found = {"states": ids, "slots": slots}
        if self.stage:
            states, vectors = self.stage(ids, slots, tf.shape(words)[1])
            found = {} if self._is_whole else {"states": _stored(states), "slots": slots}
            found |= {"vectors": _stored(tf.concat(vectors, axis=2))} if vectors else {}
        return found, tf.where(slots == PADDING, -1, ids)


class EncodedWords(Projection):
    """Appends the projection of each word's vectors to features [B, T, D]."""

    def call(self, words: tf.Tensor, inputs: Frozen, training: bool = False) -> tf.Tensor:
        vectors = self.vectors(inputs, tf.shape(words)[1], training)
        return tf.concat([words, self.projected(vectors, training)], axis=2)


def load_backbone(files: TextFiles, depth: int) -> Backbone:
    """Load the encoder's embeddings and its lowest `depth` blocks."""
    model = files.architecture
    with opened_weights(files.weights, model.family.prefix) as weights:
        return Backbone(model, Embeddings(model, weights), load_blocks(model, weights, depth))


def load_stages(
    files: TextFiles, read: Sequence[int], frozen: int, **options: Any
) -> tuple[FrozenEncoder, EncodedWords]:
    """Load the frozen and the trainable stage, up to the highest of the layers to `read`."""
    model = files.architecture
    tokenizer = Tokenizer(files.preprocessor, model.window)
    if tokenizer.size > model.subwords:
        raise DataError(
            f"{files.preprocessor} has {tokenizer.size:,} subwords, and the model has "
            f"{model.subwords:,}. Use the tokenizer that it was trained with."
        )
    lower, upper = split_stages(load_backbone(files, max(read)), read, frozen)
    words = EncodedWords(upper, lower.size if lower else 0, **options)
    return FrozenEncoder(tokenizer, lower, is_whole=upper is None), words


def _stored(x: tf.Tensor) -> tf.Tensor:
    """Round to half precision, as in the cache. An export does too, to give the same tags."""
    return tf.cast(x, tf.float16)
