"""SentencePiece's precompiled normaliser, in core TensorFlow ops."""

import base64
from typing import Any

import numpy as np
import tensorflow as tf

_END = 0xFF  # No UTF-8 text holds this byte, so no rule reaches across it.


class CharacterMap(tf.Module):
    """Rewrites text from left to right, by the longest rule that matches at each place.

    The rules are a trie of bytes, stored as Darts-clone's double array, whose leaves point into a
    list of replacements. It is walked as it is, from every byte at once.
    """

    def __init__(self, precompiled: str) -> None:
        super().__init__()
        content = base64.b64decode(precompiled)
        size = int.from_bytes(content[:4], "little")
        units = np.frombuffer(content, "<u4", size // 4, 4).astype(np.int64)
        children = np.arange(len(units)) ^ ((units >> 10) << ((units & 0x200) >> 6))
        is_node = units < 2**31
        has_leaf = is_node & (units & 0x100 > 0)
        replacements = content[4 + size :].split(b"\0")
        starts = np.cumsum([0, *(len(x) + 1 for x in replacements)])
        rules = np.full(len(units), -1)
        rules[has_leaf] = 256 + np.searchsorted(starts, units[children[has_leaf]] - 2**31)
        self._root = int(children[0])
        labels = np.where(is_node & (units & 0xFF > 0), units & 0xFF, -1)
        self._nodes = tf.constant(np.stack([labels, children, rules], 1).astype(np.int32))
        self._outputs = tf.constant([*(bytes([byte]) for byte in range(256)), *replacements])

    def __call__(self, words: tf.Tensor) -> tf.Tensor:
        """Normalise strings [N] of valid UTF-8."""
        end = bytes([_END])
        text = tf.io.decode_raw(tf.strings.reduce_join(words + end), tf.uint8)
        outputs, sizes = self._longest_matches(tf.cast(text, tf.int32))
        joined = tf.strings.reduce_join(tf.gather(self._outputs, outputs[_reached(sizes)]))
        return tf.strings.split([joined], end).values[: tf.size(words)]

    def _longest_matches(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return what is written for the match at each byte, and how many bytes it takes."""

        def descend(
            depth: tf.Tensor, start: tf.Tensor, base: tf.Tensor, outputs: Any, sizes: Any
        ) -> Any:
            byte = tf.gather(text, start + depth)
            label, child, rule = tf.unstack(
                tf.gather(self._nodes, tf.bitwise.bitwise_xor(base, byte)), 3, axis=1
            )
            going = label == byte
            matched = going & (rule >= 0)
            places, rule = start[matched][:, None], rule[matched]
            outputs = tf.tensor_scatter_nd_update(outputs, places, rule)
            sizes = tf.tensor_scatter_nd_update(sizes, places, tf.ones_like(rule) + depth)
            return depth + 1, start[going], child[going], outputs, sizes

        ones = tf.ones_like(text)
        *_, outputs, sizes = tf.while_loop(
            lambda _, start, *__: tf.size(start) > 0,
            descend,
            (0, tf.range(tf.size(text)), self._root * ones, text, ones),
            shape_invariants=(tf.TensorShape([]), *[tf.TensorShape([None])] * 4),
        )
        return outputs, sizes


def _reached(sizes: tf.Tensor) -> tf.Tensor:
    """Mark the matches that do not start inside an earlier one which is itself reached."""
    place = tf.range(tf.size(sizes))

    def refine(_: tf.Tensor, reached: tf.Tensor) -> Any:
        opened = tf.cast(reached, tf.int32)
        closed = tf.math.unsorted_segment_sum(opened, place + sizes, tf.size(sizes) + 1)[:-1]
        free = tf.cumsum(opened, exclusive=True) == tf.cumsum(closed)
        return tf.reduce_any(free != reached), free

    return tf.while_loop(
        lambda changed, _: changed,
        refine,
        (True, sizes > 0),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([None])),
    )[1]
