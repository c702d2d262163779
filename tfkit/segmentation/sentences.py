"""Grouping the words of a text into sentences, and sentences into what a model reads at once."""

import re
from collections.abc import Iterator, Sequence, Set

import regex

from tfkit.segmentation.conventions import ABBREVIATIONS

Offsets = tuple[int, int]

LONGEST_SENTENCE = 250  # In words. Text that runs on for longer is cut.
_UNSPACED_STOPS = "\u3002\uff01\uff1f\uff61\u17d4\u104b"
_STOPS = f".!?\u2026\u0964\u0965\u061f\u06d4\u0589\u1362{_UNSPACED_STOPS}"
_PAUSES = ",;:\u3001\uff0c\uff1b\u060c"
_CLOSING = regex.compile(r"""[\p{Pe}\p{Pf}\p{Pi}"'*]+""")
_SMILEY = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}].*|[:;]-?[()DP]+")
_LINE_BREAK = re.compile("\r\n|[\n\r\v\f\x85\u2028\u2029]")
_WRAPPED_WIDTHS = range(50, 101)
_SHORT_WORD = 3  # Such as "of" or "the", which seldom ends a sentence.


def sentence_starts(
    text: str, words: Sequence[Offsets], *, by_line: bool, non_final: Set[str] = frozenset()
) -> Iterator[int]:
    """Yield the position of each sentence's first word. `by_line` makes each line one sentence."""
    first = pause = line_start = 0
    stop = ""  # The mark that may have ended the sentence, with only closing marks after it.
    yield from [0] * bool(words)
    for position in range(1, len(words)):
        (before, end), (start, after) = words[position - 1], words[position]
        previous, gap, word = text[before:end], text[end:start], text[start:after]
        if previous[-1] in _STOPS:
            stop = "" if _is_abbreviation(text, words, position - 1, non_final) else previous[-3:]
        elif not (stop and (_CLOSING.fullmatch(previous) or _SMILEY.fullmatch(previous))):
            stop = ""
        pause = position if previous[-1] in _PAUSES else pause
        breaks = len(_LINE_BREAK.findall(gap)) if gap.strip(" ") else 0
        if by_line or breaks > 1:
            is_first = breaks > 0
        else:
            is_unfinished = previous.islower() and len(previous) <= _SHORT_WORD
            goes_on = is_unfinished or word[0].islower() or end - line_start in _WRAPPED_WIDTHS
            is_first = bool(breaks and not goes_on) or _follows_a_stop(stop, previous, gap, word)
        line_start = start if breaks else line_start
        if is_first or position - first >= LONGEST_SENTENCE:
            first = position if is_first or pause - first < LONGEST_SENTENCE // 2 else pause
            stop = ""
            yield first


def passages(
    text: str, words: Sequence[Offsets], sentences: Sequence[Offsets], most_words: int
) -> list[Offsets]:
    """Join sentences of one line, as ranges of words, while they have at most `most_words`."""
    found: list[Offsets] = []
    for start, stop in sentences:
        fits = found and stop - found[-1][0] <= most_words
        if fits and not _LINE_BREAK.search(text, words[start - 1][1], words[start][0]):
            start = found.pop()[0]
        found.append((start, stop))
    return found


def _is_abbreviation(
    text: str, words: Sequence[Offsets], position: int, non_final: Set[str]
) -> bool:
    """Whether the word's full stop is its own, or that of the word that it is written onto."""
    start, end = words[position]
    if text[start:end] == "." and position:
        before = text[words[position - 1][0] : end]
        is_initial = len(before) == 2 and before.isupper() and before != "I."
        is_item = before[:-1].isdigit() and (position == 1 or text[start - len(before)] == "\n")
        return is_initial or is_item or before.lower() in ABBREVIATIONS | non_final
    return text[end - 1] == "." and text[start].isalnum()


def _follows_a_stop(stop: str, previous: str, gap: str, word: str) -> bool:
    if not stop or word[0] in _STOPS + _PAUSES or _SMILEY.fullmatch(word):
        return False
    if not gap:
        opens = regex.match(r"[\p{Ps}\u201c]", word)
        return stop[-1] in _UNSPACED_STOPS and bool(opens or not _CLOSING.fullmatch(word))
    is_weak = stop.endswith(("..", "\u2026")) or bool(_CLOSING.fullmatch(previous))
    return not (is_weak and word[0].islower())
