"""A user's transcript as words, each with the labels that spell it."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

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
    pattern, found = _TOKEN if alphabet.has_tokens else WORD, []
    alone = functools.cache(lambda token: pattern.findall(normalise(token)))
    for number, line in enumerate(text.splitlines(), start=1):
        tokens = list(pattern.finditer(line))
        said = _shared_out(pattern.findall(normalise(line)), [alone(x[0]) for x in tokens])
        for word, parts in _words(line, tokens, said):
            spoken = (" " * alphabet.has_tokens).join(parts)
            is_known = len(spoken) <= MOST_LABELS and not alphabet.lacks(spoken)
            found.append(Written(word, number, alphabet.encode(spoken) if is_known else None))
    return found


def _shared_out(whole: list[str], alone: list[list[str]]) -> list[list[str]]:
    """Give each token its part of what the line becomes. A note or a price spans several."""
    parts = [part for own in alone for part in own]
    if parts == whole:
        return alone
    owners = [position for position, own in enumerate(alone) for _ in own] or [0]
    said: list[list[str]] = [[] for _ in alone]
    for kind, start, _, first, stop in Levenshtein.opcodes(parts, whole).as_list():
        for offset, part in enumerate(whole[first:stop]):
            said[owners[max(0, start - 1) if kind == "insert" else start + offset]].append(part)
    return said


def _words(
    line: str, tokens: list[re.Match[str]], said: list[list[str]]
) -> Iterator[tuple[str, list[str]]]:
    """What is not spoken stays with the word before it, or after it if it opens something."""
    start = end = 0
    parts: list[str] = []
    for token, own in zip(tokens, said, strict=True):
        if own and parts and not unicodedata.category(token[0][0]).startswith("M"):
            cut = token.start()
            while unicodedata.category(line[end:cut].rstrip()[-1:] or " ") in ("Ps", "Pi"):
                cut = end + len(line[end:cut].rstrip()) - 1
            yield line[start:cut].strip(), parts
            start, parts = cut, []
        if own:
            parts, end = parts + own, token.end()
    if rest := line[start:].strip():
        yield rest, parts
