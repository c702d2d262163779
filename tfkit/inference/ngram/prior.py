"""All that is known of a text before it is heard, as an automaton over labels."""

from collections.abc import Sequence
from typing import NamedTuple

from tfkit.corpora.speech.alphabet import Alphabet
from tfkit.corpora.words import is_unspaced
from tfkit.inference.ngram.model import UNKNOWN, NgramModel, Words
from tfkit.inference.ngram.phrases import GAP, Boosting, Match, WordList
from tfkit.inference.ngram.spelling import SpellingModel


class State(NamedTuple):
    """With the language model's context, all that the rest of a text's score depends on."""

    partial: str  # The word that is being spelt.
    match: Match
    begun: frozenset[str]


class Edge(NamedTuple):
    """Along a whole text and its end, each of the counts adds up to the text's own."""

    state: State
    log_prob: float  # The language model's charge for the letter.
    ended: Words  # Those that the language model is now to score in their context.
    words: int
    boosted: int  # Labels that lie in boosted phrases.


class Prior:
    """The `boosted` phrases and the `allowed` entries must be normalised, and within the alphabet.

    Where only some entries are allowed, so are the boosted phrases.
    """

    start = State("", Boosting.start, WordList.start)

    def __init__(
        self,
        alphabet: Alphabet,
        ngrams: NgramModel | None = None,
        boosted: Sequence[str] = (),
        allowed: Sequence[str] = (),
    ) -> None:
        self.alphabet = alphabet
        listed = (word for entry in (*boosted, *allowed) for word in alphabet.words(entry))
        self.model = SpellingModel(ngrams, alphabet, listed) if ngrams else None
        self._boosting = Boosting(map(self._symbols, boosted)) if boosted else None
        self._list = WordList(map(self._symbols, (*allowed, *boosted))) if allowed else None
        self._pieces = [spelling.strip() for spelling in alphabet.spellings]
        self._label_symbols = [self._symbols(piece)[:-1] for piece in self._pieces]
        self._is_whole = [bool(x) and (alphabet.has_tokens or is_unspaced(x)) for x in self._pieces]
        used = {x for entry in (*allowed, *boosted) for x in self._symbols(entry)} | {""}
        # Those that a text may have, other than the blank.
        self.labels = [
            label for label, x in enumerate(self._label_symbols) if x in used or not allowed
        ][1:]
        self.first_context = self.model.start if self.model else ()

    def follow(self, state: State, label: int) -> Edge | None:
        """Return None if the word list rules the label out."""
        if not self.alphabet.spellings[label]:
            return Edge(state, 0.0, (), 0, 0)
        piece, symbol = self._pieces[label], self._label_symbols[label]
        return self._edge(state, piece, symbol, self._is_whole[label])

    def finish(self, state: State) -> Edge | None:
        """Return None if the text may not end here."""
        edge = self._edge(state, "", "", is_whole=False)
        if not edge or (self._list and not self._list.may_end(edge.state.begun)):
            return None
        return edge._replace(boosted=edge.boosted - self.unearned(edge.state))

    def unearned(self, state: State) -> int:
        """How many labels have been counted as boosted that may yet prove not to be."""
        return self._boosting.unearned(state.match) if self._boosting else 0

    def in_context(self, edge: Edge, context: Words) -> tuple[float, Words]:
        """Return all that the language model charges for an edge, and the context after it."""
        log_prob = edge.log_prob
        if self.model:
            for word in edge.ended:
                score, context = self.model.word(context, word)
                log_prob += score
        return log_prob, context

    def _edge(self, state: State, piece: str, symbol: str, is_whole: bool) -> Edge | None:
        """An empty `piece` is a space. One that `is_whole` is a word of its own."""
        partial, match, begun = state
        ended = [partial] if partial and (is_whole or not piece) else []
        boosted = 0
        for each in GAP * len(ended) + symbol + GAP * is_whole:
            if self._list and not (begun := self._list.step(begun, each)):
                return None
            if self._boosting:
                match, change = self._boosting.step(match, each)
                boosted += change
        partial, log_prob = "" if ended else partial, 0.0
        words = int(bool(piece and not partial))
        if piece:
            partial, log_prob = (
                self.model.add_letter(partial, piece) if self.model else (UNKNOWN, 0)
            )
        if is_whole:
            ended, partial = [*ended, partial], ""
        return Edge(State(partial, match, begun), log_prob, tuple(ended), words, boosted)

    def _symbols(self, text: str) -> str:
        spelt = map(self.alphabet.encode, self.alphabet.words(text))
        return "".join("".join(map(chr, labels)) + GAP for labels in spelt)
