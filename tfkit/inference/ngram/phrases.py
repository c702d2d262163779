"""Following lists of phrases through a text, one symbol at a time.

A phrase is a string with a symbol for each label, and `GAP` after each word. The set of all the
phrases' prefixes serves as their trie.
"""

from collections.abc import Iterable
from typing import NamedTuple

GAP = "\0"


def _prefixes(phrases: Iterable[str]) -> set[str]:
    """Those that are not yet the whole phrase."""
    return {phrase[:stop] for phrase in phrases for stop in range(len(phrase))}


class Match(NamedTuple):
    pending: str  # The longest end of the text that begins a phrase.
    earned: int  # A bit for each of its symbols that lies in a whole phrase, the last lowest.


class Boosting:
    """Counts the labels that lie in at least one whole phrase, from one word's edge to another's.

    A label is credited as soon as it may be in one, which keeps its prefix in the beam, and the
    credit is taken back if the phrase is not completed (Zhao et al. 2019).
    """

    start = Match(GAP, 0)

    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases = {GAP + phrase for phrase in phrases}
        self._prefixes = _prefixes(self._phrases) | {"", GAP}

    def step(self, match: Match, symbol: str) -> tuple[Match, int]:
        """Return the next state, and the change in the count."""
        text, earned = match.pending + symbol, match.earned << 1
        if symbol == GAP:
            whole = (len(text) - at for at in range(len(text)) if text[at:] in self._phrases)
            earned |= (1 << next(whole, 0)) - 1
        kept = text
        while kept not in self._prefixes:  # Another phrase may begin at a later word.
            at = kept.find(GAP, 1)
            kept = kept[at:] if at > 0 else ""
        lost = self.unearned(Match(text[: len(text) - len(kept)], earned >> len(kept)))
        return Match(kept, earned & ((1 << len(kept)) - 1)), (symbol != GAP) - lost

    def unearned(self, match: Match) -> int:
        """The credit to take back if the text ends here."""
        pending, earned = match
        if not earned:
            return len(pending) - pending.count(GAP)
        return sum(x != GAP and not earned >> at & 1 for at, x in enumerate(reversed(pending)))


class WordList:
    """Accepts the texts that are a sequence of its entries.

    A state is every way in which the text's end may be an unfinished entry. There can be several,
    since an entry may be several words, as most are in a script without spaces.
    """

    start = frozenset([""])

    def __init__(self, entries: Iterable[str]) -> None:
        self._entries = set(entries)
        self._prefixes = _prefixes(self._entries)

    def step(self, begun: frozenset[str], symbol: str) -> frozenset[str]:
        """Return the next state, which is empty if no entry goes on so."""
        longer = {prefix + symbol for prefix in begun}
        return frozenset(longer & self._prefixes | ({""} if longer & self._entries else set()))

    def may_end(self, begun: frozenset[str]) -> bool:
        return "" in begun
