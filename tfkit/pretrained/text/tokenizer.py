"""Turns rows of words into an encoder's subword ids, as its tokenizer's files prescribe."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from tfkit.inference.slots import CONTEXT, FIRST_WORD, PADDING
from tfkit.pretrained.text.byte_pairs import BytePairs
from tfkit.pretrained.text.portable import tokenizer_file
from tfkit.pretrained.text.tokenizer_files import (
    Spec,
    character_map_of,
    kind_of,
    normalizers_of,
    opened_tokenizer,
    special_of,
    splits_at_any_space,
)
from tfkit.pretrained.text.unigram import Unigram
from tfkit.pretrained.text.word_pieces import WordPieces


class Tokenizer(tf.Module):
    def __init__(self, path: Path, window: int) -> None:
        """`window` is the most subwords that the encoder takes at once."""
        super().__init__()
        self._path, self._window = path, window
        with opened_tokenizer(path) as spec:
            self._spell, ids, marks = _speller(spec)
            self._opening, self._closing = (ids[mark] for mark in marks)
            self.size: int = max(ids.values()) + 1

    def portable(self) -> tuple[bytes, dict[str, Any]]:
        """Return a file's content, and the arguments with which `Subwords` then spells alike."""
        with opened_tokenizer(self._path) as spec:
            name, content = tokenizer_file(spec)
            spaces = {"spaced": kind_of(spec) == "BPE", "at_any_space": splits_at_any_space(spec)}
        marks = {"opening": self._opening, "closing": self._closing}
        return content, {"file": name, "window": self._window, **marks, **spaces}

    def subwords(self, words: tf.Tensor) -> tf.RaggedTensor:
        """Strings [N] to int32 ids [N, None]. Text such as "[SEP]" stays text."""
        distinct, positions = tf.unique(words)
        valid = tf.strings.unicode_transcode(distinct, "UTF-8", "UTF-8", errors="replace")
        return tf.gather(self._spell(valid), positions)

    def __call__(self, words: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return subword ids and slots [B, S] for words [B, T].

        A row that is too long for the encoder becomes overlapping windows, laid end to end. A
        subword belongs to its word in the one window where it is not near a cut, and is only
        context in the others.
        """
        rows, steps = tf.unstack(tf.shape(words))
        found = self.subwords(tf.reshape(words, [-1]))
        word = tf.cast(found.value_rowids(), tf.int32)
        lengths = tf.reduce_sum(
            tf.reshape(tf.cast(found.row_lengths(), tf.int32), [rows, steps]), 1
        )
        starts, lengths = tf.cumsum(lengths, exclusive=True)[:, None, None], lengths[:, None, None]

        room = self._window - 2
        margin = room // 8
        stride = room - 2 * margin
        last = tf.maximum(lengths - room + stride - 1, 0) // stride
        window = tf.range(_most(last) + 1)[:, None]
        place = tf.range(-1, tf.minimum(_most(lengths), room) + 1)
        index, size = window * stride + place, tf.minimum(lengths - window * stride, room)

        used = (window <= last) & (place <= size)
        inside = used & (place >= 0) & (place < size)
        counts = inside & (tf.minimum(tf.maximum(index - margin, 0) // stride, last) == window)
        source = tf.where(inside, starts + index + 1, 0)
        ids, word = (tf.gather(tf.pad(x, [[1, 0]]), source) for x in (found.values, word))
        ids = tf.where(used & ~inside, tf.where(place < 0, self._opening, self._closing), ids)
        slots = tf.where(used, CONTEXT, PADDING)
        slots = tf.where(counts, FIRST_WORD + word % tf.maximum(steps, 1), slots)
        shape = [rows, tf.size(index)]
        return tf.reshape(ids, shape), tf.reshape(slots, shape)


def _most(counts: tf.Tensor) -> tf.Tensor:
    return tf.maximum(tf.reduce_max(counts), 0)


def _speller(spec: Spec) -> tuple[tf.Module, dict[str, int], tuple[str, str]]:
    """Return the subword tokenizer, its ids, and the tokens that open and close a window."""
    model, normalizers, kind = spec["model"], normalizers_of(spec), kind_of(spec)
    if kind == "WordPiece":
        return WordPieces(model, *normalizers), model["vocab"], ("[CLS]", "[SEP]")
    if kind == "BPE":
        return BytePairs(model), model["vocab"], ("<s>", "</s>")
    ids = {piece: number for number, (piece, _) in enumerate(model["vocab"])}
    rules = character_map_of(spec), special_of(spec)
    return Unigram(model, *rules, at_any_space=splits_at_any_space(spec)), ids, ("<s>", "</s>")
