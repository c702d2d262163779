"""Text as byte-pair subwords, and back without loss. Training and the export share these ops.

Each line gets a space before it, so that its first word is spelt like any other. A word starts at
a space, and within it the neighbours that make the earliest piece merge until none do (Sennrich et
al. 2016). A character that is no piece is spelt in UTF-8 bytes.
"""

import io
import zlib
from collections.abc import Iterable, Sequence

import numpy as np
import sentencepiece
import tensorflow as tf

from tfkit.features.merging import NO_MERGE, merged
from tfkit.features.spellers import FIRST_ID, Speller, closed

RESERVED = FIRST_ID + 256
_SPACE_MARK = "\u2581"
# Chinese or a URL may run on without a space.
_LONGEST_WORD = 64
_MOST_LINES_LEARNT = 200_000


def learn_pieces(texts: Iterable[str], size: int) -> list[str]:
    """The pieces, in order of merging, of a vocabulary of at most `size` ids."""
    lines = _sampled(line for text in texts for line in text.split("\n"))
    alphabet = len({character for line in lines for character in line})
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*lines, "a"]),  # It fails on text that is all spaces.
        model_writer=model,
        model_type="bpe",
        # It needs room for every character. Those that `size` has none for are cut below.
        vocab_size=max(size - RESERVED + 1, alphabet + 4),
        hard_vocab_limit=False,
        character_coverage=0.9999,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        max_sentence_length=2**16,
        bos_id=-1,
        eos_id=-1,
        minloglevel=2,
    )
    learnt = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    pieces = [learnt.id_to_piece(i).replace(_SPACE_MARK, " ") for i in range(1, len(learnt))]
    return pieces[: size - RESERVED]


def _sampled(lines: Iterable[str]) -> list[str]:
    """The distinct lines, or as many as are needed, chosen by their hashes."""
    kept: dict[str, int] = {}
    limit = 2**32
    for line in lines:
        if (rank := zlib.crc32(line.encode())) < limit:
            kept[line] = rank
        if len(kept) > _MOST_LINES_LEARNT:
            limit = limit * 3 // 4
            kept = {text: rank for text, rank in kept.items() if rank < limit}
    return list(kept)


class Subwords(Speller):
    """Ids are padding, the end mark, the 256 bytes, and then `pieces`."""

    def __init__(self, pieces: Sequence[str]) -> None:
        super().__init__([*(bytes([i]) for i in range(256)), *map(str.encode, pieces)])
        _, forms = np.unique([piece.strip().lower() for piece in pieces], return_inverse=True)
        self.forms = np.concatenate([np.arange(RESERVED), RESERVED + forms]).astype(np.int32)
        ids = np.arange(RESERVED, self.size, dtype=np.int64)
        self.table = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(list(pieces), ids), self.size
        )

    def encode(self, texts: tf.Tensor) -> tf.RaggedTensor:
        spaced = " " + tf.strings.regex_replace(texts, "\n", "\n ")
        words = tf.strings.split(spaced, " ")[:, 1:]
        distinct, positions = tf.unique(words.values)
        ids = words.with_values(tf.gather(self._encode_words(" " + distinct), positions))
        return closed(ids.merge_dims(1, 2))

    def decode(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.strings.regex_replace(super().decode(ids), "(?m)^ ", "")

    def _encode_words(self, words: tf.Tensor) -> tf.RaggedTensor:
        characters = tf.strings.unicode_split(words, "UTF-8")
        pieces = self._merged(characters)
        symbols, word = pieces.values, pieces.value_rowids()
        ids = tf.cast(self.table.lookup(symbols), tf.int32)
        known = ids < self.size
        spelt = tf.strings.reduce_join(tf.boolean_mask(symbols, ~known))
        byte_ids = tf.cast(tf.io.decode_raw(spelt, tf.uint8), tf.int32) + FIRST_ID
        counts = tf.where(known, 1, tf.strings.length(symbols))
        ids = tf.tensor_scatter_nd_update(
            tf.repeat(ids, counts), tf.where(tf.repeat(~known, counts)), byte_ids
        )
        return tf.RaggedTensor.from_value_rowids(
            ids, tf.repeat(word, counts), characters.nrows(), validate=False
        )

    @tf.function(input_signature=[tf.RaggedTensorSpec([None, None], tf.string)], autograph=False)
    def _merged(self, characters: tf.RaggedTensor) -> tf.RaggedTensor:
        """Run op by op, the loop would take most of the time that a corpus needs to be encoded."""
        return merged(characters, self._rank, _LONGEST_WORD)

    def _rank(self, left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
        ids = self.table.lookup(left + right)
        return tf.where(ids < self.size, ids, NO_MERGE)
