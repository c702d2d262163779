"""Text as ids and back, for a model that writes. Training and the export share these ops."""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from tfkit.features.tables import table_of

PADDING_ID, END_ID, FIRST_ID = 0, 1, 2
_SPACES = r"[\t-\r\x{1c}-\x{1f}\x{85}\p{Z}]+"  # What `str.split` parts words at.


class Speller(tf.Module):
    """Ids are padding, the end mark, and then one for each of `spellings`."""

    # For each id, a number that it shares with its other forms, such as " Rock" with "rock".
    forms: np.ndarray | None = None

    def __init__(self, spellings: Sequence[bytes]) -> None:
        super().__init__()
        self.size = FIRST_ID + len(spellings)
        # The closure hides the list from tf.Module, which would track each item.
        self.spellings: Callable[[], list[bytes]] = lambda: [b"", b"", *spellings]

    def encode(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """Map strings [B] to int32 ids [B, None], each row closed by the end mark."""
        raise NotImplementedError

    def decode(self, ids: tf.Tensor) -> tf.Tensor:
        """Map ids [..., T] to strings [...]. Bytes that make no character become U+FFFD."""
        text = tf.strings.reduce_join(tf.gather(self.spellings(), ids), axis=-1)
        return tf.strings.unicode_transcode(text, "UTF-8", "UTF-8", errors="replace")

    def unknown(self, texts: tf.Tensor) -> tf.Tensor:
        """Return what `encode` leaves out of each text, as strings [B, U] padded with ""."""
        return tf.fill([tf.size(texts), 0], "")


class Symbols(Speller):
    """A closed list of characters or, if they `are_tokens`, of what stands between spaces."""

    def __init__(self, symbols: Sequence[str], *, are_tokens: bool) -> None:
        super().__init__([(" " * are_tokens + symbol).encode() for symbol in symbols])
        self._are_tokens = are_tokens
        self.table = table_of({x: i for i, x in enumerate(symbols, FIRST_ID)}, PADDING_ID)

    def encode(self, texts: tf.Tensor) -> tf.RaggedTensor:
        symbols = self._split(texts)
        ids = symbols.with_values(self.table.lookup(symbols.values))
        return closed(_only(ids, ids.values != PADDING_ID))

    def decode(self, ids: tf.Tensor) -> tf.Tensor:
        text = super().decode(ids)
        return tf.strings.regex_replace(text, "^ ", "") if self._are_tokens else text

    def unknown(self, texts: tf.Tensor) -> tf.Tensor:
        symbols = self._split(texts)
        return _only(symbols, self.table.lookup(symbols.values) == PADDING_ID).to_tensor("")

    def _split(self, texts: tf.Tensor) -> tf.RaggedTensor:
        if self._are_tokens:
            return tf.strings.split(tf.strings.regex_replace(texts, _SPACES, " "))
        return tf.strings.unicode_split(texts, "UTF-8")


def closed(ids: tf.RaggedTensor) -> tf.RaggedTensor:
    return tf.concat([ids, tf.fill([ids.nrows(), 1], END_ID)], axis=1)


def _only(rows: tf.RaggedTensor, kept: tf.Tensor) -> tf.RaggedTensor:
    values, places = (tf.boolean_mask(x, kept) for x in (rows.values, rows.value_rowids()))
    return tf.RaggedTensor.from_value_rowids(values, places, rows.nrows(), validate=False)
