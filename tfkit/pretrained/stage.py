"""Some of an encoder's layers, and the vectors of words that are read from them.

In speech, a word here is a frame of features, and its subwords are the encoder's steps.
"""

from collections.abc import Sequence

import keras
import tensorflow as tf

from tfkit.inference.slots import FIRST_WORD, PADDING
from tfkit.pretrained.backbone import Backbone
from tfkit.pretrained.transformer import Packing


class Stage(keras.layers.Layer):
    """Layers `start` to `stop` of a backbone, where 0 is its embeddings."""

    def __init__(self, backbone: Backbone, start: int, stop: int, read: Sequence[int]) -> None:
        super().__init__()
        self.embeddings = backbone.embeddings if start == 0 else None
        self.blocks = backbone.blocks[max(start - 1, 0) : stop]
        self.is_read = tuple(number in read for number in range(max(start, 1), stop + 1))
        self.window = backbone.architecture.window
        self.size = sum(self.is_read) * backbone.architecture.size
        self.built = True

    def call(
        self, states: tf.Tensor, slots: tf.Tensor, steps: tf.Tensor, training: bool = False
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """The last layer's states [B, S, D], and each read layer's words [B, `steps`, D].

        A word is the mean of its subwords, or zero if it has none.
        """
        rows, given = tf.unstack(tf.shape(slots))
        needed = tf.reduce_max(tf.where(slots == PADDING, 1, tf.range(given) + 1))
        width = tf.clip_by_value(needed, 1, self.window)
        windows = (tf.maximum(needed, 1) + width - 1) // width
        x, slots = (resized(y, windows * width) for y in (states, slots))
        x = tf.reshape(x, [rows * windows, width, *x.shape[2:]])
        packing = Packing.of(tf.reshape(slots != PADDING, [rows * windows, width]))
        if self.embeddings:
            x = self.embeddings(x, packing, training=training)
        else:
            x = tf.cast(packing.pack(x), tf.float32)

        size, places = x.shape[-1], steps + FIRST_WORD
        word = slots + places * tf.range(rows)[:, None]
        word = packing.pack(tf.reshape(word, [rows * windows, width]))
        words = []
        for block, is_read in zip(self.blocks, self.is_read, strict=True):
            x = block(x, packing, training=training)
            if is_read:
                means = tf.math.unsorted_segment_mean(x, word, rows * places)
                words.append(tf.reshape(means, [rows, places, size])[:, FIRST_WORD:])
        return resized(tf.reshape(packing.unpack(x), [rows, windows * width, size]), given), words


def split_stages(
    backbone: Backbone, read: Sequence[int], frozen: int
) -> tuple[Stage | None, Stage | None]:
    """Return the lowest `frozen` layers, and those above them up to the highest that is `read`."""
    depth = max(read)
    lower = Stage(backbone, 0, frozen, read) if frozen else None
    upper = Stage(backbone, frozen and frozen + 1, depth, read) if frozen < depth else None
    return lower, upper


def resized(x: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
    """Cut, or padded with zeros, along axis 1."""
    missing = tf.maximum(length - tf.shape(x)[1], 0)
    fitted = tf.pad(x[:, :length], [[0, 0], [0, missing], *[[0, 0]] * (x.shape.rank - 2)])
    return tf.ensure_shape(fitted, [None, None, *x.shape[2:]])
