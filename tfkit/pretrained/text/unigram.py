"""SentencePiece's Unigram tokenizer (Kudo 2018) as XLM-RoBERTa has it, in core TensorFlow ops."""

from collections.abc import Collection
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit.features.tables import table_of
from tfkit.pretrained.text.character_map import CharacterMap

_SPACE_MARK = "\u2581"
_SPACE = r"[\t-\r\x{85}\p{Z}]"
_UNKNOWN_PENALTY = 10.0
_VECTOR, _MATRIX = tf.TensorShape([None]), tf.TensorShape([None, None])


class Unigram(tf.Module):
    def __init__(
        self,
        model: dict[str, Any],
        character_map: str | None,
        special: Collection[str],
        *,
        at_any_space: bool,
    ) -> None:
        """`model` is that part of a `tokenizer.json`. No text is spelt with a `special` piece.

        Text is split at all of Unicode's white space if `at_any_space`, and else at ASCII's.
        """
        super().__init__()
        self._at_any_space = at_any_space
        self._normalise = CharacterMap(character_map) if character_map else None
        pieces, scores = zip(*model["vocab"], strict=True)
        self._ids = table_of({x: i for i, x in enumerate(pieces) if x not in special}, -1)
        self._unknown, self._longest = int(model["unk_id"]), max(map(len, pieces))
        by_id = np.array([-np.inf, *scores])  # The first is for no piece, whose id is -1.
        by_id[1 + self._unknown] = min(scores) - _UNKNOWN_PENALTY
        self._scores = tf.constant(by_id)

    def __call__(self, words: tf.Tensor) -> tf.RaggedTensor:
        """Tokenize strings [N] into int32 ids [N, None], each as if it followed a space."""
        text = self._normalise(words) if self._normalise else words
        if self._at_any_space:
            text = tf.strings.regex_replace(text, _SPACE, " ")
        text = tf.strings.regex_replace(text, _SPACE_MARK, f" {_SPACE_MARK}")
        parts = tf.strings.split(text)
        marked = tf.strings.regex_replace(parts.values, f"^{_SPACE_MARK}?", _SPACE_MARK)
        spelt = self._likeliest(tf.strings.unicode_split(marked, "UTF-8"))
        return parts.with_values(spelt).merge_dims(1, 2)

    def _likeliest(self, parts: tf.RaggedTensor) -> tf.RaggedTensor:
        """Cut each row of characters into the pieces whose scores have the highest sum."""
        starts, limits = (tf.cast(x, tf.int32) for x in (parts.row_starts(), parts.row_limits()))
        candidates = self._pieces_ending_at(parts.values)
        choice = self._viterbi(tf.gather(self._scores, candidates + 1), starts, limits)
        ids = tf.gather(candidates, choice, batch_dims=1)
        ends = _walked_back(self._longest - choice, starts, limits)
        # A run of unknown characters is one unknown piece.
        part, ids = parts.value_rowids()[ends], ids[ends]
        unknown_of = tf.where(ids == self._unknown, part + 1, 0)
        kept = (unknown_of == 0) | (unknown_of != tf.pad(unknown_of, [[1, 0]])[:-1])
        return tf.RaggedTensor.from_value_rowids(
            ids[kept], part[kept], parts.nrows(), validate=False
        )

    def _pieces_ending_at(self, characters: tf.Tensor) -> tf.Tensor:
        """Return the ids [C, longest] of the pieces that end at each character, longest first."""
        texts = [characters]
        while len(texts) < self._longest:
            texts.insert(0, tf.roll(texts[0], 1, axis=0) + characters)
        ids = self._ids.lookup(tf.stack(texts, axis=1))
        is_single = np.arange(self._longest) == self._longest - 1
        return tf.where((ids < 0) & is_single, self._unknown, ids)

    def _viterbi(self, scores: tf.Tensor, starts: tf.Tensor, limits: tf.Tensor) -> tf.Tensor:
        """Return which candidate ends the best spelling up to each character."""

        def advance(place: tf.Tensor, limit: tf.Tensor, best: tf.Tensor, choice: tf.Tensor) -> Any:
            totals = best + tf.gather(scores, place)
            chosen = tf.argmax(totals, axis=1, output_type=tf.int32)
            choice = tf.tensor_scatter_nd_update(choice, place[:, None], chosen)
            best = tf.concat([best[:, 1:], tf.reduce_max(totals, axis=1, keepdims=True)], axis=1)
            going = tf.where(place + 1 < limit)[:, 0]
            return *(tf.gather(x, going) for x in (place + 1, limit, best)), choice

        # The best totals at the last few places. No piece may start before its part does.
        at_start = np.array([[-np.inf] * (self._longest - 1) + [0.0]])
        best = tf.tile(at_start, [tf.size(starts), 1])
        return tf.while_loop(
            lambda place, *_: tf.size(place) > 0,
            advance,
            (starts, limits, best, tf.zeros(tf.shape(scores)[:1], tf.int32)),
            shape_invariants=(_VECTOR, _VECTOR, _MATRIX, _VECTOR),
        )[-1]


def _walked_back(sizes: tf.Tensor, starts: tf.Tensor, limits: tf.Tensor) -> tf.Tensor:
    """Mark where each chosen piece ends, given the size of the best piece to end at each place."""

    def retreat(place: tf.Tensor, start: tf.Tensor, ends: tf.Tensor) -> Any:
        ends = tf.tensor_scatter_nd_update(ends, place[:, None], tf.ones_like(place))
        place -= tf.gather(sizes, place)
        going = tf.where(place >= start)[:, 0]
        return tf.gather(place, going), tf.gather(start, going), ends

    *_, ends = tf.while_loop(
        lambda place, *_: tf.size(place) > 0,
        retreat,
        (limits - 1, starts, tf.zeros_like(sizes)),
        shape_invariants=(_VECTOR,) * 3,
    )
    return ends > 0
