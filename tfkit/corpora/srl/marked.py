"""Sentences as people type them, with each predicate in square brackets: `She [left] early.`"""

import re
from collections.abc import Iterator

from tfkit.corpora.srl.proposition import Proposition
from tfkit.corpora.text import Line
from tfkit.corpora.typed import split_words, within_limit

MARK = re.compile(r"\[\s*([^\[\]\s][^\[\]]*)\]")


def parse_marked(line: Line) -> Iterator[Proposition]:
    """A proposition for each mark. If a mark holds several words, the first is the predicate."""
    words: list[str] = []
    predicates = []
    for position, piece in enumerate(MARK.split(line.text)):
        if position % 2:
            predicates.append(len(words))
        words += split_words(piece)
    if not predicates:
        raise line.error('no predicate is marked. Put it in square brackets: "She [left] early."')
    sentence = within_limit(line, words)
    for predicate in predicates:
        yield Proposition(line.place, line.place.path, sentence, predicate)
