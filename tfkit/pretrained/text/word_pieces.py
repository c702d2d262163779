"""BERT's WordPiece tokenizer, in core TensorFlow ops."""

import itertools
import string
import unicodedata
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit.features.tables import table_of

_CHINESE = (
    r"([\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}\x{20000}-\x{2A6DF}"
    r"\x{2A700}-\x{2B81F}\x{2B920}-\x{2CEAF}\x{2F800}-\x{2FA1F}])"
)
_PLANES_IN_USE = range(0xD800), range(0xF900, 0x30000), range(0xE0000, 0xE1000)
_UNCHANGED = "unchanged"


class WordPieces(tf.Module):
    def __init__(self, model: dict[str, Any], normalizer: dict[str, Any]) -> None:
        """The arguments are those parts of a `tokenizer.json`."""
        super().__init__()
        self._ids = table_of(model["vocab"], -1)
        self._unknown = model["vocab"][model["unk_token"]]
        self._prefix = model["continuing_subword_prefix"]
        self._longest_word = model["max_input_chars_per_word"]
        self._longest_piece = max(len(piece.encode()) for piece in model["vocab"])
        self._splits_chinese = normalizer["handle_chinese_chars"]
        lower, strip = normalizer["lowercase"], normalizer["strip_accents"]
        characters = map(chr, itertools.chain(*_PLANES_IN_USE))
        cleaned = ((x, _cleaned(x, lower, lower if strip is None else strip)) for x in characters)
        self._cleaned = table_of({old: new for old, new in cleaned if old != new}, _UNCHANGED)

    def __call__(self, words: tf.Tensor) -> tf.RaggedTensor:
        """Strings [N] to int32 ids [N, None]."""
        words = tf.strings.regex_replace(words, r"\p{Co}", "")
        if self._splits_chinese:
            words = tf.strings.regex_replace(words, _CHINESE, r" \1 ")
        characters = tf.strings.unicode_split(words, "UTF-8")
        cleaned = self._cleaned.lookup(characters.values)
        cleaned = tf.where(cleaned == _UNCHANGED, characters.values, cleaned)
        joined = tf.strings.unsorted_segment_join(
            cleaned, characters.value_rowids(), characters.nrows()
        )
        parts = tf.strings.split(joined)
        return parts.with_values(self._match(parts.values)).merge_dims(1, 2)

    def _match(self, parts: tf.Tensor) -> tf.RaggedTensor:
        """Match the longest piece first. A part that is too long or has no match is unknown."""
        sizes = np.arange(1, self._longest_piece + 1, dtype=np.int32)

        def take_a_piece(rest: tf.Tensor, part: tf.Tensor, ids: tf.Tensor, of: tf.Tensor) -> Any:
            prefix = tf.where(tf.size(ids) == 0, "", self._prefix)
            copies = tf.repeat(rest[:, None], len(sizes), axis=1)
            found = self._ids.lookup(prefix + tf.strings.substr(copies, 0 * sizes, sizes))
            length = tf.strings.length(rest)
            size = tf.reduce_max(tf.where((found >= 0) & (sizes <= length[:, None]), sizes, 0), 1)
            piece = tf.where(size > 0, tf.gather(found, tf.maximum(size - 1, 0), batch_dims=1), -1)
            going = (size > 0) & (size < length)
            rest = tf.strings.substr(rest[going], size[going], length[going])
            return rest, part[going], tf.concat([ids, piece], 0), tf.concat([of, part], 0)

        count, nothing = tf.size(parts), tf.zeros([0], tf.int32)
        fits = tf.strings.length(parts, unit="UTF8_CHAR") <= self._longest_word
        *_, ids, of = tf.while_loop(
            lambda rest, *_: tf.size(rest) > 0,
            take_a_piece,
            (parts[fits], tf.range(count)[fits], nothing, nothing),
            shape_invariants=(tf.TensorShape([None]),) * 4,
        )
        spelt = fits & (tf.math.unsorted_segment_min(ids, of, count) >= 0)
        kept, unknown = tf.gather(spelt, of), tf.range(count)[~spelt]
        ids = tf.concat([ids[kept], tf.fill(tf.shape(unknown), self._unknown)], 0)
        of = tf.concat([of[kept], unknown], 0)
        in_order = tf.argsort(of, stable=True)
        lengths = tf.math.unsorted_segment_sum(tf.ones_like(of, tf.int64), of, count)
        return tf.RaggedTensor.from_row_lengths(tf.gather(ids, in_order), lengths, validate=False)


def _cleaned(character: str, lower: bool, strip_accents: bool) -> str:
    """Normalise a character as BERT does, with spaces around punctuation."""
    category = unicodedata.category(character)
    if character in "\t\n\r" or category[0] == "Z":
        return " "
    if category in ("Cc", "Cf") or character == "\ufffd":
        return ""
    text = character
    if strip_accents:
        decomposed = unicodedata.normalize("NFD", text)
        text = "".join(x for x in decomposed if unicodedata.category(x) != "Mn")
    return "".join(
        f" {x} " if x in string.punctuation or unicodedata.category(x)[0] == "P" else x
        for x in (text.lower() if lower else text)
    )
