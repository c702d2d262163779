"""CTC forced alignment that may pass over words not spoken, and over speech not written.

As in CTC, state 2i + 1 is label i, and the states between are blanks. A blank between words is a
gap: it takes any speech at a price, and the path may jump from one gap to a later one. Scores are
in nats, relative to each step's likeliest label.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tfkit.corpora.speech.alphabet import BLANK, Alphabet
from tfkit.inference.speech.aligning.band import Band
from tfkit.inference.speech.aligning.spool import Spool
from tfkit.inference.speech.aligning.transcript import Written

# Columns after the alphabet's. A word that cannot be spelt is two of any label, and all between.
_IN_WORD, _WORD_GAP, _LINE_GAP, _IN_UNKNOWN, _ANY = range(-5, 0)
_SOFTNESS = 4.0  # Beyond this a score falls slowly, since a model that is wrong is often sure.
# For each label that the model heard there. Each further step of it costs a share of that.
_SPEECH_IN = {_IN_WORD: -6.0, _WORD_GAP: -2.5, _LINE_GAP: -1.5, _IN_UNKNOWN: -0.5}
_LASTING = 0.1
_SPACE_IN_WORD = -2.0  # As in "twenty-one".
_ANCHORED = 10.0
_PAUSE_IN = {_IN_WORD: -12.0, _WORD_GAP: -1.5, _LINE_GAP: 0.0, _IN_UNKNOWN: -12.0}
_PAUSE_IN_LABEL = -1e3
_JUMP_END = {_WORD_GAP: -4.0, _LINE_GAP: -1.5}
_JUMP_LABEL = -2.0
# A move's low bits are the number of states that it advanced by.
_ADVANCE, _JUMPED_TO, _BEST_TO_JUMP_FROM = 3, 4, 8


class Trellis:
    def __init__(self, words: Sequence[Written], alphabet: Alphabet) -> None:
        self.silent = [label for label, x in enumerate(alphabet.spellings) if not x.strip()]
        self._classes = len(alphabet)
        self.firsts = []  # Each word's first position in `labels`, and then their number.
        columns: list[int] = []
        for before, word in zip([None, *words], words, strict=False):
            self.firsts.append(len(columns) // 2)
            first = len(columns)
            for label in word.labels or [_ANY, _ANY]:
                columns += [_IN_WORD if word.labels else _IN_UNKNOWN, label]
            columns[first] = _WORD_GAP if before and before.line == word.line else _LINE_GAP
        self.firsts.append(len(columns) // 2)
        self._columns = np.array([*columns, _LINE_GAP])
        self.labels: list[int] = columns[1::2]
        # A label may follow another with no blank between them, unless they are the same.
        self._leap = np.full(len(self._columns), -np.inf)
        self._leap[3::2][np.diff(self.labels) != 0] = 0
        self._gaps = 2 * np.array(self.firsts)
        self.is_gap = np.isin(self._columns, list(_JUMP_END))

    def best_path(self, pieces: Sequence[np.ndarray], band: Band) -> list[np.ndarray]:
        """Return the state at each step of each piece's log probabilities.

        The band counts their steps, and one for the pause before and after each piece.
        """
        bounds = band.bounds
        with Spool() as moves:
            for found in self._forward(pieces, band):
                moves.append(found)
            path, state, step = [], len(self._columns) - 1, len(bounds)
            for found in reversed(moves):
                states, stop = [], len(found)
                while stop:
                    low, high = (2 * bounds[step := step - 1]).tolist()
                    row = found[stop - (high + 1 - low) : stop]
                    if row[state - low] & _JUMPED_TO:
                        state = low + int(
                            np.flatnonzero(row[: state - low] & _BEST_TO_JUMP_FROM)[-1]
                        )
                    states.append(state)
                    state, stop = state - int(row[state - low] & _ADVANCE), stop - len(row)
                path.append(np.array(states[-2::-1], np.int64))
        return path[:0:-1]  # The last pause has no piece after it.

    def _forward(self, pieces: Iterable[np.ndarray], band: Band) -> Iterator[np.ndarray]:
        """Yield the moves of a pause and a piece, with a row of states after another."""
        ends = np.array([_JUMP_END[column] for column in self._columns[self._gaps].tolist()])
        passed = _JUMP_LABEL * self._gaps / 2
        leaving, landing = ends - passed, ends + passed
        best = np.full(len(self._columns) + 2, -np.inf)  # State s is at s + 2.
        best[2], live, limits = 0, slice(2, 3), enumerate(2 * band.bounds)
        for scores in self._scores(pieces):
            rows = []
            for score, (step, limit) in zip(scores, limits, strict=False):
                low, stop = int(limit[0]), int(limit[1]) + 1
                stayed, stepped = best[low + 2 : stop + 2], best[low + 1 : stop + 1]
                leapt = best[low:stop] + self._leap[low:stop]
                moves, new = (stepped > stayed).view(np.uint8), np.maximum(stayed, stepped)
                moves[leapt > new] = 2
                new = np.maximum(new, leapt) + score[self._columns[low:stop]]
                if step in band.sure:
                    new[2 * band.sure[step] + 1 - low] += _ANCHORED

                among = slice(*self._gaps.searchsorted((low, stop)))
                gaps = self._gaps[among] - low
                offered = new[gaps] + leaving[among]
                highest = np.maximum.accumulate(offered)
                landed = highest + landing[among]
                moves[gaps[offered == highest]] |= _BEST_TO_JUMP_FROM
                is_better = landed > new[gaps]
                moves[gaps[is_better]] |= _JUMPED_TO
                new[gaps[is_better]] = landed[is_better]

                best[live] = -np.inf
                best[live := slice(low + 2, stop + 2)] = new
                rows.append(moves)
            yield np.concatenate(rows)

    def _scores(self, pieces: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Yield each piece's scores after a row for a pause, and last such a row alone."""
        pause = np.full((1, self._classes - _IN_WORD), _PAUSE_IN_LABEL, np.float32)
        pause[0, list(_PAUSE_IN)] = list(_PAUSE_IN.values())
        for log_probs in pieces:
            behind = np.minimum(log_probs.max(axis=1, keepdims=True) - log_probs, 1e3)
            own = -_SOFTNESS * np.log1p(behind.astype(np.float32) / _SOFTNESS)
            scores = np.pad(own, [(0, 0), (0, -_IN_WORD)])
            quiet = own[:, self.silent].max(axis=1)
            share = np.where(np.diff(own.argmax(axis=1), prepend=-1), 1, _LASTING)
            unspaced = np.maximum(own[:, BLANK], quiet + share * _SPACE_IN_WORD)
            for column, speech in _SPEECH_IN.items():
                scores[:, column] = np.maximum(
                    unspaced if column == _IN_WORD else quiet, share * speech
                )
            spoken = np.delete(own, self.silent, axis=1).max(axis=1)
            scores[:, _ANY] = spoken + share * _SPEECH_IN[_IN_UNKNOWN]
            yield np.concatenate([pause, scores])
        yield pause
