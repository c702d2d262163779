"""A user's transcript as words, each with the labels that spell it."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tfkit.corpora.speech.alphabet import Alphabet
from tfkit.corpora.words import WORD

MOST_LABELS = 50  # Of a word. What is longer is an address or the like, and is not read out.
_TOKEN = re.compile(r"\S+")


class Written(NamedTuple):
    word: str  # As the user wrote it, with the punctuation around it.
    line: int
    labels: list[int] | None  # Without spaces. None if the model cannot spell it.


def written_words(text: str, alphabet: Alphabet, normalise: Callable[[str], str]) -> list[Written]:
    """Only a line with nothing to say, such as "* * *", gives a word with no labels."""
    found = []
    for number, line in enumerate(text.splitlines(), start=1):
        for word in _words(line, _TOKEN if alphabet.has_tokens else WORD, normalise):
            spoken = normalise(word) if alphabet.has_tokens else "".join(normalise(word).split())
            is_known = len(spoken) <= MOST_LABELS and not alphabet.lacks(spoken)
            found.append(Written(word, number, alphabet.encode(spoken) if is_known else None))
    return found


def _words(line: str, pattern: re.Pattern[str], normalise: Callable[[str], str]) -> Iterator[str]:
    """What is not spoken stays with the word before it, or after it if it opens something."""
    start = end = 0
    for match in pattern.finditer(line):
        is_mark = unicodedata.category(match[0][0]).startswith("M")
        if normalise(match[0]) and not is_mark and end:
            cut = match.start()
            while unicodedata.category(line[end:cut].rstrip()[-1:] or " ") in ("Ps", "Pi"):
                cut = end + len(line[end:cut].rstrip()) - 1
            yield line[start:cut].strip()
            start = cut
        end = match.end() if normalise(match[0]) else end
    if rest := line[start:].strip():
        yield rest
