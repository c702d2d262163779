"""The byte-level BPE tokenizer of GPT-2 and RoBERTa, in core TensorFlow ops."""

from typing import Any

import tensorflow as tf

from tfkit.features.merging import NO_MERGE, merged
from tfkit.features.tables import table_of

_SPACE = r"\t-\r\x{85}\p{Z}"
_RUN = rf"('s|'t|'re|'ve|'m|'ll|'d| ?\p{{L}}+| ?\p{{N}}+| ?[^{_SPACE}\p{{L}}\p{{N}}]+|[{_SPACE}]+)"
_CUT = b"\xff"  # No UTF-8 text holds this byte, and no pattern matches it.
_LONGEST_RUN = 512


class BytePairs(tf.Module):
    def __init__(self, model: dict[str, Any]) -> None:
        """`model` is that part of a `tokenizer.json`."""
        super().__init__()
        if missing := set(alphabet()) - model["vocab"].keys():
            raise KeyError(min(missing))
        pairs = (pair if isinstance(pair, str) else " ".join(pair) for pair in model["merges"])
        self._ranks = table_of({pair: rank for rank, pair in enumerate(pairs)}, NO_MERGE)
        self._ids = table_of(model["vocab"], -1)

    def __call__(self, words: tf.Tensor) -> tf.RaggedTensor:
        """Tokenize strings [N] into int32 ids [N, None], each as if it followed a space."""
        return self.as_written(tf.strings.regex_replace(words, "(?s)^([^ ])", r" \1"))

    def as_written(self, text: tf.Tensor) -> tf.RaggedTensor:
        # The last of several spaces belongs to what follows.
        text = tf.strings.regex_replace(text, f"([{_SPACE}][^{_SPACE}])", _CUT + rb"\1")
        runs = tf.strings.split(tf.strings.regex_replace(text, _RUN, rb"\1" + _CUT), _CUT)
        values = tf.io.decode_raw(tf.strings.reduce_join(runs.values), tf.uint8)
        symbols = tf.RaggedTensor.from_row_lengths(
            tf.gather(alphabet(), tf.cast(values, tf.int32)),
            tf.cast(tf.strings.length(runs.values), tf.int64),
            validate=False,
        )
        pieces = merged(symbols, lambda a, b: self._ranks.lookup(a + " " + b), _LONGEST_RUN)
        ids = pieces.with_values(self._ids.lookup(pieces.values))
        return runs.with_values(ids).merge_dims(1, 2)


def alphabet() -> list[str]:
    """The character that stands for each byte in the vocabulary."""
    visible = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
    spare = iter(range(0x100, 0x200))
    return [chr(byte if byte in visible else next(spare)) for byte in range(256)]
