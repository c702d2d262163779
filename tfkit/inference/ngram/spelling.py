"""A word n-gram model read one label at a time."""

import functools
import math
import statistics
from collections.abc import Iterable

from tfkit.corpora.speech.alphabet import Alphabet
from tfkit.inference.ngram.model import END, UNKNOWN, NgramModel, Words

_LN10 = math.log(10)


class SpellingModel:
    """Natural log probabilities of words, whole or begun, as an alphabet spells them.

    A word of the model matches in its own case or in lower case. One that the model lacks has the
    probability of `<unk>`, times that of its letters and its end drawn evenly from the alphabet.
    If it is among the `listed` words, it is as likely as the model's median word instead.
    """

    def __init__(self, model: NgramModel, alphabet: Alphabet, listed: Iterable[str] = ()) -> None:
        self._model, self._has_tokens = model, alphabet.has_tokens
        self._letter = -math.log(len(alphabet))
        vocabulary = model.vocabulary()
        spellings = {word.lower(): word for word in vocabulary} | {w: w for w in vocabulary}
        self.known = {s: word for s, word in spellings.items() if alphabet.is_word(s)}
        self._listed = set(listed) - self.known.keys()
        unigrams = {s: _LN10 * model.scores[(word,)] for s, word in self.known.items()}
        self._unknown = _LN10 * model.step((), UNKNOWN)[0]
        self._median = statistics.median(unigrams.values() or [0.0])
        unigrams |= dict.fromkeys(self._listed, self._median)
        self._best_from: dict[str, float] = {"": 0.0}
        for spelling in sorted(unigrams, key=unigrams.__getitem__, reverse=True):
            for stop in range(1, len(spelling) + 1):
                self._best_from.setdefault(spelling[:stop], unigrams[spelling])
        self.start = model.start()
        self.word = functools.lru_cache(maxsize=200_000)(self._word)

    def add_letter(self, partial: str, letter: str) -> tuple[str, float]:
        """Return the longer word, or `<unk>` for any that cannot become known, and its cost.

        A word is charged in advance for the best unigram that it may still become, so that texts
        can be compared in the middle of one.
        """
        if partial == UNKNOWN:
            return UNKNOWN, self._letter
        longer, charged = partial + letter, self._best_from[partial]
        if longer in self._best_from:
            return longer, self._best_from[longer] - charged
        return UNKNOWN, self._unknown + self._letters(longer) - charged

    def _word(self, context: Words, spelling: str) -> tuple[float, Words]:
        """What a word costs at its end, beyond its letters, and the context for the next."""
        score, context = self._model.step(context, self.known.get(spelling, UNKNOWN))
        score *= _LN10
        if spelling == UNKNOWN:
            return score + self._letter - self._unknown, context
        if spelling in self._listed:
            score = min(score - self._unknown + self._median, 0.0)
        elif spelling not in self.known:
            score += self._letters(spelling) + self._letter
        return score - self._best_from[spelling], context

    def _letters(self, spelling: str) -> float:
        return self._letter * (1 if self._has_tokens else len(spelling))

    def end(self, context: Words) -> float:
        return _LN10 * self._model.step(context, END)[0]
