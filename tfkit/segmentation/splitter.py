"""Raw text as words and sentences that keep their places in it."""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence

from tfkit.segmentation.atoms import UNSPACED, plain, shape
from tfkit.segmentation.conventions import Conventions
from tfkit.segmentation.sentences import Offsets, sentence_starts
from tfkit.segmentation.words import WordRules

_CHUNK = re.compile(r"(\S+)(?=\s*(\S?))")
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_SPACE_INSIDE_A_RUN = re.compile(f"[{UNSPACED}] [{UNSPACED}]")
_LONGEST_MEAN_WORD = 3
_CHUNKS_CACHED = 2**14
_LONGEST_CACHED = 40


class Splitter:
    """With `at_whitespace`, nothing else parts words. With `by_line`, nothing else sentences."""

    def __init__(
        self,
        conventions: Conventions | None = None,
        *,
        at_whitespace: bool = False,
        by_line: bool = False,
    ) -> None:
        self.conventions = conventions or Conventions()
        self._at_whitespace, self._by_line = at_whitespace, by_line
        rules = WordRules(self.conventions)
        self._split, self._is_one_word = rules.split, rules.is_one_word
        self._cached_split = functools.lru_cache(_CHUNKS_CACHED)(self._split)

    def words(self, text: str) -> Iterator[Offsets]:
        """Yield each word's first character, and the position after its last."""
        is_segmented = self.conventions.trusts_spaces and _is_segmented(text)
        for match in _CHUNK.finditer(plain(text)):
            if self._at_whitespace or self._is_one_word(match[1]):
                yield match.span()
                continue
            (chunk, following), start = match.groups(), match.start()
            split = self._cached_split if len(chunk) <= _LONGEST_CACHED else self._split
            for word in split(chunk, following and shape_after(following), is_segmented):
                yield start, (start := start + len(word))

    def sentence_ranges(self, text: str, words: Sequence[Offsets]) -> list[Offsets]:
        """Return each sentence's first position in `words`, and the position after its last."""
        non_final = self.conventions.non_final
        starts = sentence_starts(text, words, by_line=self._by_line, non_final=non_final)
        return list(itertools.pairwise([*starts, len(words)]))

    def sentences(self, text: str) -> Iterator[list[Offsets]]:
        words = list(self.words(text))
        return (words[start:stop] for start, stop in self.sentence_ranges(text, words))


def shape_after(word: str) -> str:
    """As `shape`, for what follows a full stop. A mark may begin a sentence, as a capital does."""
    return shape(word[0]) if word[0].isalnum() else "A"


def _is_segmented(text: str) -> bool:
    """Whether spaces part the words of a script without them, and not just its phrases."""
    if text.isascii() or not _SPACE_INSIDE_A_RUN.search(text):
        return False
    runs = _UNSPACED_RUN.findall(text)
    return sum(map(len, runs)) <= _LONGEST_MEAN_WORD * len(runs)
