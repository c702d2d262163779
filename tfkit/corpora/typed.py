"""Sentences as people type them, on the command line or one a line, split into words."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from tfkit.corpora.text import MAX_SENTENCE_WORDS, Line, Place, read_lines

# Accents, and the vowel signs and joiners of scripts such as Devanagari, which \w leaves out.
_MARKS = "".join(c for c in map(chr, range(0x10000)) if unicodedata.category(c)[0] == "M")
_MARKS += "\u200c\u200d"
# The English Web Treebank's conventions: clitics, hyphens and punctuation are words of their own.
_CLITIC = r"(?:n't|'(?:s|re|ve|ll|d|m))\b"
_WORD = re.compile(
    rf"""https?://\S*[\w/] | \w[\w.+-]{{0,63}}@\w[\w.-]*\w
    | (?:[a-z]\.){{2,}} | (?:mr|mrs|ms|dr|prof|st|inc|jr|vs)\.
    | \d+(?:[.,:/]\d+)+
    | {_CLITIC} | (?:(?!{_CLITIC})[\w{_MARKS}]|(?<=\w)(?!{_CLITIC})'(?=\w))+
    | \.{{2,}} | -{{2,}} | \S""",
    re.IGNORECASE | re.VERBOSE,
)


def split_words(text: str) -> list[str]:
    return _WORD.findall(text.replace("\u2019", "'"))


def within_limit(line: Line, words: Sequence[str]) -> tuple[str, ...]:
    if len(words) > MAX_SENTENCE_WORDS:
        raise line.error(
            f"this sentence is over the limit of {MAX_SENTENCE_WORDS:,} words. Give one a line."
        )
    return tuple(words)


def argument_line(argument: str, position: int) -> Line:
    """A sentence from the command line, whose bytes need not be UTF-8."""
    return Line(Place("input", position), argument.encode(errors="replace").decode())


def sentence_lines(name: str) -> Iterator[Line]:
    """The lines of a file that are not blank. "-" is standard input."""
    return (line for line in read_lines("/dev/stdin" if name == "-" else name) if line.text)
