"""A word's features and characters as ids, as training makes them with TensorFlow's string ops."""

import array
import functools
from collections.abc import Sequence

import numpy as np
import regex

PADDING_ID, UNKNOWN_ID = 0, 1
WORD_PREFIX = "word:"
FEATURES_PER_WORD = 7
# A longer word loses its middle. One width for all keeps a batch's shapes few.
CHARACTERS_PER_WORD = 14
SHAPES = [(r"[\p{Ll}\p{Lo}]+", "x"), (r"\p{Lu}+", "X"), (r"\pN+", "0")]

_NUMERAL = regex.compile(r"\pN")
_SHAPES = [(regex.compile(pattern), symbol) for pattern, symbol in SHAPES]
_WORDS_CACHED, _LONGEST_CACHED = 2**15, 40


def features_of(word: str) -> list[str]:
    if word.isascii() and word.isalpha() and word[1:].islower():  # Most words, and sooner.
        form, shape = word.lower(), "x" if word[0].islower() else "Xx"
    else:
        # TensorFlow's lower case ends at a NUL.
        form, shape = _NUMERAL.sub("0", word.partition("\0")[0].lower()), word
        for pattern, symbol in _SHAPES:
            shape = pattern.sub(symbol, shape)
    endings = f"end1:{form[-1:]}", f"end2:{form[-2:]}", f"end3:{form[-3:]}", f"end4:{form[-4:]}"
    return [WORD_PREFIX + form, *endings, f"start4:{form[:4]}", f"shape:{shape}"]


class WordIds:
    """Maps words [...] to `features` [..., 7] and any `characters` [..., 14]. "" is padding."""

    def __init__(self, features: Sequence[str], characters: Sequence[str] = ()) -> None:
        self._features, self._characters = (
            {name: position for position, name in enumerate(x)} for x in (features, characters)
        )
        self._cached = functools.lru_cache(_WORDS_CACHED)(self._packed)

    def __call__(self, words: np.ndarray) -> dict[str, np.ndarray]:
        cached, packed = self._cached, self._packed
        rows = [
            cached(x) if len(x) <= _LONGEST_CACHED else packed(x) for x in words.ravel().tolist()
        ]
        ids = np.frombuffer(b"".join(rows), np.intc)
        ids = ids.reshape(*words.shape, FEATURES_PER_WORD + CHARACTERS_PER_WORD)
        found = {"features": ids[..., :FEATURES_PER_WORD]}
        return found | {"characters": ids[..., FEATURES_PER_WORD:]} if self._characters else found

    def _packed(self, word: str) -> bytes:
        ids, half = [], CHARACTERS_PER_WORD // 2
        if word:
            kept = word if len(word) <= CHARACTERS_PER_WORD else word[:half] + word[-half:]
            ids = [self._features.get(name, UNKNOWN_ID) for name in features_of(word)]
            ids += [self._characters.get(character, UNKNOWN_ID) for character in kept]
        ids += [PADDING_ID] * (FEATURES_PER_WORD + CHARACTERS_PER_WORD - len(ids))
        return array.array("i", ids).tobytes()
