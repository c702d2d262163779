"""Splitting a chunk of text, which has no whitespace, into words."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence

from tfkit.segmentation.atoms import GRAPHEME, Atom, atoms_of, shape
from tfkit.segmentation.conventions import ABBREVIATIONS, INITIALS, Conventions

MOST_ATOMS = 8  # In a word that is kept whole, or that is in a lexicon.
NUMBER_AND_UNIT = re.compile(r"(\d+(?:[.,:/]\d+)*)([^\W\d_]+)")
_INITIALS = re.compile(r"([^\W\d_]\.){2,}")
_MOST_CLITICS = 3


class WordRules:
    def __init__(self, conventions: Conventions) -> None:
        self._of = conventions
        by_length = sorted(conventions.clitics, key=len, reverse=True)
        self._endings = tuple(x for x in by_length if not x.endswith("'"))
        self._fused = {pair.replace(" ", ""): pair.index(" ") for pair in conventions.fused}
        total = math.log(sum(conventions.lexicon.values()) + 1)
        self._costs = {word: total - math.log(n) for word, n in conventions.lexicon.items()}
        self._unknown_cost = total + 1

    def is_one_word(self, chunk: str) -> bool:
        """A quick test, which most chunks pass. One that fails may be one word all the same."""
        is_plain = chunk.isascii() and chunk.isalpha() and not self._of.by_character
        return is_plain and chunk.lower() not in self._fused

    def split(self, chunk: str, following: str, is_segmented: bool) -> tuple[str, ...]:
        """`following` is the shape of what comes after the next space, or "" at the end."""
        words: list[str] = []
        for is_unspaced, run in itertools.groupby(atoms_of(chunk), lambda x: x.kind == "unspaced"):
            atoms = list(run)
            if is_unspaced:
                texts = [atom.text for atom in atoms]
                words += ["".join(texts)] if is_segmented else self._likeliest(texts)
            elif self._of.by_character:
                for kind, text in atoms:
                    words += GRAPHEME.findall(text) if kind == "letters" else [text]
            else:
                words += self._spaced(atoms, following)
        return tuple(words)

    def _likeliest(self, characters: list[str]) -> list[str]:
        """Return the likeliest words under the lexicon's counts, by Viterbi's algorithm."""
        if not self._costs:
            return characters
        best = [(0.0, 0)]
        for stop in range(1, len(characters) + 1):
            options = []
            for start in range(max(stop - MOST_ATOMS, 0), stop):
                unknown = self._unknown_cost if start == stop - 1 else math.inf
                cost = self._costs.get("".join(characters[start:stop]), unknown)
                options.append((best[start][0] + cost, start))
            best.append(min(options))
        words, stop = [], len(characters)
        while stop:
            words.append("".join(characters[best[stop][1] : stop]))
            stop = best[stop][1]
        return words[::-1]

    def _spaced(self, atoms: list[Atom], following: str) -> Iterator[str]:
        start = 0
        while start < len(atoms):
            listed, joined = self._listed(atoms, start, following), self._joined(atoms, start)
            if listed < joined and self._keeps_its_mark(atoms, joined, following):
                joined += 1
            word = "".join(atom.text for atom in atoms[start : max(listed, joined)])
            if listed >= joined or atoms[start].kind != "letters":
                yield word
            else:
                yield from self._parts(word)
            start = max(listed, joined)

    def _listed(self, atoms: Sequence[Atom], start: int, following: str) -> int:
        """Return where the longest word ends that is kept whole by name, or else `start`."""
        text, found = "", start
        for stop, atom in enumerate(atoms[start : start + MOST_ATOMS], start=start + 1):
            text += atom.text.lower()
            is_initials = INITIALS in self._of.joins and _INITIALS.fullmatch(text)
            is_clitic = text in self._of.clitics and (start or text[0] == "'" or text[-1] == "'")
            if is_initials or is_clitic or text in self._of.whole:
                # At the very end, a full stop is mostly the sentence's.
                ends_text = stop == len(atoms) and not following and atom.text == "."
                is_cut_short = atoms[stop : stop + 2] == [atom, atom]
                if is_initials or text in ABBREVIATIONS or not (ends_text or is_cut_short):
                    found = stop
        return found

    def _joined(self, atoms: Sequence[Atom], start: int) -> int:
        """Return where the word ends that the rules for marks make."""
        joins, stop = self._of.joins, start + 1
        if atoms[start].kind in ("mark", "emoji"):
            while stop < len(atoms) and atoms[stop - 1].text + atoms[stop].text in joins:
                stop += 1
            if (
                stop > start + 1
                or not _is(atoms, stop, "letters")
                or _is(atoms, start - 1, "letters")
            ):
                return stop
            if atoms[start].text + shape(atoms[stop].text[0]) not in joins:
                return stop
            stop += 1
        while _is(atoms, stop - 1, "letters", "mark", "letters"):
            left, mark, right = (atom.text for atom in atoms[stop - 1 : stop + 2])
            is_prefix = mark == "-" and left.lower() in self._of.prefixes
            has_clitic = mark == "'" and f"{left}'{right}".lower().endswith(self._endings)
            if not (is_prefix or has_clitic or shape(left[-1]) + mark + shape(right[0]) in joins):
                break
            stop += 2
        return stop

    def _keeps_its_mark(self, atoms: Sequence[Atom], stop: int, following: str) -> bool:
        if not _is(atoms, stop - 1, "letters", "mark") or _is(atoms, stop + 1, "letters"):
            return False
        mark = atoms[stop].text
        if mark == "." and stop + 1 < len(atoms):
            return False
        after = (following or "A") if mark == "." else ""
        return f"{shape(atoms[stop - 1].text[-1])}{mark} {after}" in self._of.joins

    def _parts(self, word: str) -> list[str]:
        """Return a word without its clitics or its unit, and then those."""
        parts: list[str] = []
        while "'" in word and len(parts) < _MOST_CLITICS:
            endings = (x for x in self._endings if len(word) > len(x))
            if not (found := next((x for x in endings if word[-len(x) :].lower() == x), None)):
                break
            word, parts = word[: -len(found)], [word[-len(found) :], *parts]
        if (cut := word.find("'") + 1) < len(word) and word[:cut].lower() in self._of.clitics:
            return [word[:cut], word[cut:], *parts]
        if cut := self._fused.get(word.lower(), 0):
            return [word[:cut], word[cut:], *parts]
        match = NUMBER_AND_UNIT.fullmatch(word)
        if match and (match[2].lower() in self._of.units or not match[1].isdigit()):
            return [*match.groups(), *parts]
        return [word, *parts]


def _is(atoms: Sequence[Atom], start: int, *kinds: str) -> bool:
    stop = start + len(kinds)
    return start >= 0 and stop <= len(atoms) and tuple([x.kind for x in atoms[start:stop]]) == kinds
