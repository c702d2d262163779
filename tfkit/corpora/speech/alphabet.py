"""From a transcript to a recogniser's labels, and back."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tfkit.corpora.words import WORD, joined, words

BLANK = 0


def spell(text: str, *, tokens: bool) -> list[str]:
    """Return the spelling of each label of a transcript: a character, or a token and a space."""
    return [f"{token} " for token in text.split()] if tokens else list(text)


class SpeltWord(NamedTuple):
    """A word, and the positions of its labels in a sequence."""

    word: str
    start: int
    stop: int


class Alphabet:
    """A run's labels, by id. Joining the spellings of some labels gives their text.

    A label is a character, or a token such as a phoneme, which is spelt with a space after it.
    The blank spells nothing, and neither does a pretrained head's `<unk>`.
    """

    def __init__(self, spellings: Sequence[str]) -> None:
        self.spellings = list(spellings)
        self.has_tokens = any(len(x) > 1 and x.endswith(" ") for x in spellings)
        self._ids = {x: label for label, x in reversed(list(enumerate(spellings))) if x}

    def __len__(self) -> int:
        return len(self.spellings)

    def lacks(self, text: str) -> list[str]:
        """Return the characters or tokens of `text` that have no label."""
        spelt = dict.fromkeys(spell(text, tokens=self.has_tokens))
        return [x.strip() or x for x in spelt if x not in self._ids]

    def is_word(self, text: str) -> bool:
        """Whether `text` is one word, which the labels can spell."""
        return not self.lacks(text) and self.words(text) == [text]

    def encode(self, text: str) -> list[int]:
        return [self._ids[x] for x in spell(text, tokens=self.has_tokens)]

    def decode(self, labels: Iterable[int]) -> str:
        return " ".join("".join(self.spellings[label] for label in labels).split())

    def joined(self, texts: Iterable[str]) -> str:
        """Return the text of a recording, from those of its utterances."""
        spoken = list(filter(None, texts))
        return " ".join(spoken) if self.has_tokens else joined(spoken)

    def words(self, text: str) -> list[str]:
        """A token is one word, whatever its script."""
        return text.split() if self.has_tokens else words(text)

    def spelt_words(self, labels: Sequence[int]) -> list[SpeltWord]:
        spelt = [self.spellings[label] for label in labels]
        if self.has_tokens:
            return [SpeltWord(x.strip(), at, at + 1) for at, x in enumerate(spelt) if x]
        label_at = list(itertools.chain(*([at] * len(x) for at, x in enumerate(spelt))))
        found = WORD.finditer("".join(spelt))
        return [SpeltWord(x[0], label_at[x.start()], label_at[x.end() - 1] + 1) for x in found]
