"""How a corpus splits its text. The defaults are close to the English Web Treebank's."""

import dataclasses
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, Literal

ABBREVIATIONS = frozenset(["mr.", "mrs.", "ms.", "dr.", "prof.", "st.", "inc.", "jr.", "vs."])
# These are no words without their full stop, and they lead into what follows.
NON_FINAL = frozenset(["approx.", "cf.", "viz.", "incl.", "excl.", "esp.", "mme.", "mlle."])
# In `Conventions.joins`, the key for letters with a full stop after each, such as U.S.
INITIALS = "a.a."
_JOINS = {
    *(f"0{mark}0" for mark in ".,:/"),
    *(f"{left}{mark}{right}" for left in "aA0" for mark in "'\u00ad" for right in "aA0"),
    *("..", "--", INITIALS),
}


@dataclasses.dataclass(frozen=True)
class Conventions:
    # Where a mark stays with its neighbours, which are written by `atoms.shape`. So "a-a" is inside
    # a word, "$0" before one, "0% " after one, and "!!" beside another mark. A full stop after a
    # word also has the shape of what follows: "0. a".
    joins: frozenset[str] = frozenset(_JOINS)
    # All the rest is in lower case. These words stay whole, whatever their marks.
    whole: frozenset[str] = ABBREVIATIONS
    # These keep the hyphen that follows them.
    prefixes: frozenset[str] = frozenset()
    # Words that are written onto the end of another, or if they end in an apostrophe, the start.
    clitics: frozenset[str] = frozenset(["n't", "'s", "'re", "'ve", "'ll", "'d", "'m"])
    # Pairs of words that are written as one, such as "can not".
    fused: frozenset[str] = frozenset()
    # These are parted from a number before them.
    units: frozenset[str] = frozenset()
    # How often the corpus has each word of a script without spaces. Empty, each character is one.
    lexicon: Mapping[str, int] = dataclasses.field(default_factory=dict)
    # Whether spaces between characters of such a script can mean that the writer has split it.
    trusts_spaces: bool = True
    # Whether each letter and digit of other scripts is a word too.
    by_character: bool = False
    is_lower_case: bool = False
    # How train writes a letter with an accent: as one character, or as two. None if it mixes them.
    normal_form: Literal["NFC", "NFD"] | None = None
    # No sentence ends after these, even where their full stop is a word of its own.
    non_final: frozenset[str] = frozenset()
    # The most words that the model reads at once from a line's sentences. With 0, it reads each
    # sentence alone.
    passage_words: int = 2000

    def for_model(self, words: Sequence[str]) -> tuple[str, ...]:
        """Return the words in train's letter case and normal form."""
        if self.is_lower_case:
            words = [word.lower() for word in words]
        if form := self.normal_form:
            words = [unicodedata.normalize(form, word) for word in words]
        return tuple(words)

    def to_json(self) -> dict[str, Any]:
        return {k: sorted(x) if isinstance(x, frozenset) else x for k, x in vars(self).items()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Conventions":
        fields: dict[str, Any] = {
            key: frozenset(x) if isinstance(x, list) else x for key, x in stored.items()
        }
        return cls(**fields)
