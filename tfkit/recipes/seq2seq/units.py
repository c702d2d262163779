"""Choosing what each side is spelt in, and listing its symbols."""

import collections
from collections.abc import Iterable, Sequence

from tfkit.corpora.seq2seq.pair import Pair
from tfkit.corpora.split import sample

SIDES = ("source", "target")
_PAIRS_SAMPLED = 50_000
_MOST_TOKENS = 2000
# The share of tokens that are the only one of their kind estimates how often a new one will come.
_NEW_TOKENS, _NEW_SHORT_TOKENS, _SHORT_TOKEN = 0.003, 0.05, 2.5
_WORDS_IN_A_SENTENCE = 4
_WORDS_FOR_A_SUBWORD, _FEWEST_SUBWORDS, _MOST_SUBWORDS = 100, 500, 8000


def choose_unit(texts: Sequence[str]) -> str:
    """Take tokens if they are a closed list, subwords for other sentences, and else characters."""
    counts = collections.Counter(token for text in texts for token in text.split())
    if 2 * sum(len(text.split()) > 1 for text in texts) <= len(texts):
        return "characters"
    total = counts.total()
    are_short = sum(len(token) * n for token, n in counts.items()) <= _SHORT_TOKEN * total
    new = sum(count == 1 for count in counts.values()) / total
    if len(counts) <= _MOST_TOKENS and new <= (_NEW_SHORT_TOKENS if are_short else _NEW_TOKENS):
        return "tokens"
    return "subwords" if total >= _WORDS_IN_A_SENTENCE * len(texts) else "characters"


def choose_units(train: Sequence[Pair], given: Sequence[str]) -> list[str]:
    sides = zip(*(pair.content for pair in sample(train, _PAIRS_SAMPLED)), strict=True)
    return [
        choose_unit(list(set(texts))) if unit == "auto" else unit
        for unit, texts in zip(given, sides, strict=True)
    ]


def are_shared(units: Sequence[str]) -> bool:
    """Tokens never are, or an output could have one that only sources do."""
    return units[0] == units[1] != "tokens"


def case_of(sources: Iterable[str]) -> str:
    """Return "lower" or "upper" if all letters are of that case, and otherwise "kept"."""
    letters = "".join({character for text in sources for character in text})
    if letters.lower() == letters.upper():
        return "kept"
    return {letters.lower(): "lower", letters.upper(): "upper"}.get(letters, "kept")


def in_case(text: str, case: str) -> str:
    return {"lower": text.lower(), "upper": text.upper()}.get(case, text)


def symbols_of(texts: Iterable[str], unit: str) -> list[str]:
    return sorted({x for text in texts for x in (text.split() if unit == "tokens" else text)})


def subwords_for(texts: Iterable[str]) -> int:
    words = sum(len(text.split()) for text in texts)
    return min(max(words // _WORDS_FOR_A_SUBWORD, _FEWEST_SUBWORDS), _MOST_SUBWORDS)
