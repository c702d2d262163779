"""Rows of words as a pretrained encoder's subwords, in the windows that training cuts them into."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import regex

from tfkit import extras
from tfkit.inference.backend import Arrays
from tfkit.inference.onnx import ONNX_SENTENCEPIECE
from tfkit.inference.slots import CONTEXT, FIRST_WORD

_SPACE = regex.compile(r"\p{White_Space}")


class Subwords:
    def __init__(
        self,
        folder: Path,
        *,
        file: str,
        window: int,
        opening: int,
        closing: int,
        spaced: bool,
        at_any_space: bool,
    ) -> None:
        """With `spaced`, each word is spelt as if it followed a space."""
        with extras.needing("onnx" if extras.has_tensorflow() else "encoders", "A text encoder"):
            self._encode = _encoder(folder / file)
        self._room, self._opening, self._closing = window - 2, opening, closing
        self._spaced, self._at_any_space = spaced, at_any_space

    def of_word(self, word: str) -> list[int]:
        word = _SPACE.sub(" ", word) if self._at_any_space else word
        return list(self._encode(f" {word.removeprefix(' ')}" if self._spaced and word else word))

    def __call__(self, words: np.ndarray) -> Arrays:
        """From words [B, T] to `subwords` and `slots` [windows, S]."""
        spelt = {word: self.of_word(word) for word in set(words.flat)}
        windows: list[list[tuple[int, int]]] = []
        slot = itertools.count(FIRST_WORD)
        for row in words:
            steps = [(x, own) for word, own in zip(row, slot, strict=False) for x in spelt[word]]
            windows += self._windows(steps)
        padded = np.zeros((len(windows), max(map(len, windows)), 2), np.int64)
        for place, window in zip(padded, windows, strict=True):
            place[: len(window)] = window
        return {"subwords": padded[..., 0], "slots": padded[..., 1]}

    def _windows(self, steps: list[tuple[int, int]]) -> Iterator[list[tuple[int, int]]]:
        """They overlap, and a subword belongs to its word where it is not near a cut."""
        margin = self._room // 8
        stride = self._room - 2 * margin
        last = max(math.ceil((len(steps) - self._room) / stride), 0)
        for number in range(last + 1):
            start = number * stride
            inside = [
                (x, slot if min(max(i - margin, 0) // stride, last) == number else CONTEXT)
                for i, (x, slot) in enumerate(steps[start : start + self._room], start)
            ]
            yield [(self._opening, CONTEXT), *inside, (self._closing, CONTEXT)]


def _encoder(path: Path) -> Callable[[str], Iterable[int]]:
    if path.name == ONNX_SENTENCEPIECE:
        import sentencepiece

        model = sentencepiece.SentencePieceProcessor(model_proto=path.read_bytes())
        return lambda text: model.encode(text)
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_file(str(path)).compile()
    return lambda text: tokenizer.encode(text, add_special_tokens=False).ids
