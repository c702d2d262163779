"""Sentences as people type them, with each predicate in square brackets: `She [left] early.`"""

import re
from collections.abc import Iterator

from tfkit.corpora.srl.proposition import Proposition
from tfkit.corpora.text import MAX_SENTENCE_WORDS, Line

MARK = re.compile(r"\[\s*([^\[\]\s][^\[\]]*)\]")

# The English Web Treebank's conventions: clitics, hyphens and punctuation are words of their own.
_CLITIC = r"(?:n't|'(?:s|re|ve|ll|d|m))\b"
_WORD = re.compile(
    rf"""https?://\S*[\w/] | \w[\w.+-]{{0,63}}@\w[\w.-]*\w
    | (?:[a-z]\.){{2,}} | (?:mr|mrs|ms|dr|prof|st|inc|jr|vs)\.
    | \d+(?:[.,:/]\d+)+
    | {_CLITIC} | (?:(?!{_CLITIC})[\w\u0300-\u036f]|(?<=\w)(?!{_CLITIC})'(?=\w))+
    | \.{{2,}} | -{{2,}} | \S""",
    re.IGNORECASE | re.VERBOSE,
)


def parse_marked(line: Line) -> Iterator[Proposition]:
    """A proposition for each mark. If a mark holds several words, the first is the predicate."""
    words: list[str] = []
    predicates = []
    for position, piece in enumerate(MARK.split(line.text.replace("\u2019", "'"))):
        if position % 2:
            predicates.append(len(words))
        words += _WORD.findall(piece)
    if not predicates:
        raise line.error('no predicate is marked. Put it in square brackets: "She [left] early."')
    if len(words) > MAX_SENTENCE_WORDS:
        raise line.error(
            f"this sentence is over the limit of {MAX_SENTENCE_WORDS:,} words. Give one a line."
        )
    sentence = tuple(words)
    for predicate in predicates:
        yield Proposition(line.place, line.place.path, sentence, predicate)
