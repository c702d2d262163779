"""Telling a corpus's conventions from its words alone, without the text that they came from."""

import collections
import dataclasses
import functools
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from tfkit.segmentation.atoms import GRAPHEME, Atom, atoms_of, plain, shape
from tfkit.segmentation.conventions import ABBREVIATIONS, INITIALS, NON_FINAL, Conventions
from tfkit.segmentation.sentences import sentence_starts
from tfkit.segmentation.splitter import shape_after
from tfkit.segmentation.words import MOST_ATOMS, NUMBER_AND_UNIT, WordRules

# Words, and whether a space follows each, if the corpus says.
Sample = tuple[Sequence[str], Sequence[bool] | None]
Counts = collections.Counter[str]

_MOST_WORDS = 1_000_000
_LEAST_COUNT = 2
# A mark that stands alone may have had spaces around it, as a dash has. So it is weak evidence
# that the corpus would cut a word there.
_WEIGHT_OF_LONE_MARK = 0.5
_LONGEST_UNIT = 5
_SHARE_OF_PASSAGES = 0.15
_SHARE_IN_ONE_FORM = 0.8
_CLITIC = re.compile(r"n't|'[^\W\d_]{1,2}|[^\W\d_]{1,6}'")
_INITIALS = re.compile(r"([^\W\d_]\.){2,}")
_FUSED = ("can not", "gon na", "wan na", "got ta")
_atoms = functools.lru_cache(2**16)(atoms_of)


class _Votes:
    """For each convention, how often the corpus keeps to it, and how often it does not."""

    def __init__(self) -> None:
        self.ayes: Counts = collections.Counter()
        self.noes: dict[str, float] = collections.defaultdict(float)

    def passed(self, defaults: frozenset[str] = frozenset()) -> frozenset[str]:
        """A default holds until the corpus goes against it."""
        kept = {x for x in defaults if self.noes[x] < self.ayes[x] + _LEAST_COUNT}
        seen = (x for x, count in self.ayes.items() if count >= _LEAST_COUNT)
        return frozenset(kept | {x for x in seen if self.ayes[x] > self.noes[x]})


def learn_conventions(samples: Iterable[Sample]) -> Conventions:
    """Learn from the first million words."""
    sentences, total = [], 0
    for words, spaces in samples:
        sentences.append(([plain(word) for word in words], spaces))
        if (total := total + len(words)) > _MOST_WORDS:
            break
    stream = [word for words, _ in sentences for word in words]
    # Whether each word may have been written against the next.
    touches = [
        not (i == len(words) - 1 or (spaces and spaces[i]))
        for words, spaces in sentences
        for i in range(len(words))
    ]
    counts, lowered = collections.Counter(stream), [word.lower() for word in stream]
    pairs = collections.Counter(itertools.compress(itertools.pairwise(lowered), touches))
    in_lower_case = collections.Counter(lowered)
    joins, prefixes = _marks(stream, touches)
    clitics = _clitics(in_lower_case)
    unspaced = {x: n for x, n in counts.items() if {a.kind for a in _atoms(x)} == {"unspaced"}}
    has_words = _share_of_longer(unspaced) > 0.05
    spaced = {x: n for x, n in counts.items() if _atoms(x)[0].kind == "letters"}
    rules = Conventions(
        joins=joins,
        whole=frozenset(),
        prefixes=prefixes,
        clitics=clitics,
        fused=_fused(in_lower_case, pairs, clitics),
        units=_units(in_lower_case, pairs),
        lexicon=dict(sorted(unspaced.items())) if has_words else {},
        trusts_spaces=has_words or not unspaced,
        by_character=bool(spaced) and _share_of_longer(spaced) < 0.05,
        is_lower_case=any(map(str.islower, counts)) and lowered == stream,
        normal_form=normal_form_of(counts),
        non_final=NON_FINAL,
        passage_words=_passage_words([words for words, _ in sentences]),
    )
    return dataclasses.replace(rules, whole=_exceptions(rules, counts, lowered, touches))


def normal_form_of(words: Iterable[str]) -> Literal["NFC", "NFD"] | None:
    """Return the form of most words for which it matters, or NFC if there are none."""
    fitting = [
        [unicodedata.is_normalized(form, word) for form in ("NFC", "NFD")]
        for word in words
        if not word.isascii()
    ]
    telling = [x for x in fitting if not all(x)]
    composed, decomposed = (sum(x[i] for x in telling) for i in (0, 1))
    least = _SHARE_IN_ONE_FORM * len(telling)
    return "NFC" if composed >= least else "NFD" if decomposed >= least else None


def _share_of_longer(counts: dict[str, int]) -> float:
    longer = sum(n for word, n in counts.items() if not GRAPHEME.fullmatch(word))
    return longer / max(sum(counts.values()), 1)


def _marks(stream: list[str], touches: list[bool]) -> tuple[frozenset[str], frozenset[str]]:
    """Return `Conventions.joins` and `prefixes`. Each sentence runs on into the next."""
    joins, prefixes = _Votes(), _Votes()
    padded = [" ", *stream, " "]
    for i, (before, word, after) in enumerate(zip(padded, stream, padded[2:], strict=False)):
        atoms = _atoms(word)
        if len(atoms) > 1:
            joins.ayes.update(set(_joins_in(word, atoms, after)))
            if len(atoms) > 2 and atoms[1].text == "-" and atoms[0].text.isalpha():
                prefixes.ayes[atoms[0].text.lower()] += 1
        elif atoms[0].kind in ("mark", "emoji"):
            left = shape(before[-1]) if before[-1].isalnum() and touches[i - 1] else ""
            right = shape(after[0]) if after[0].isalnum() and touches[i] else ""
            if left:
                joins.noes[f"{left}{word} {shape_after(after) * (word == '.')}"] += 1
            if right:
                joins.noes[word + right] += 1
            if left and right:
                joins.noes[left + word + right] += _WEIGHT_OF_LONE_MARK
                prefixes.noes[before.lower()] += word == "-"
            if touches[i] and not after[0].isalnum():
                joins.noes[word + _atoms(after)[0].text] += 1
            if word == "." and len(before) == 1 and padded[i + 3 : i + 4] == ["."]:
                joins.noes[INITIALS] += before.isalpha() and after.isalpha() and len(after) == 1
    return joins.passed(Conventions().joins), prefixes.passed()


def _joins_in(word: str, atoms: list[Atom], after: str) -> Iterator[str]:
    if _INITIALS.fullmatch(word):
        yield INITIALS
        return
    if _CLITIC.fullmatch(word.lower()) or (word[1:] == "." and word.isupper()):
        return
    edge = Atom("address", "")
    for left, mark, right in zip([edge, *atoms], atoms, [*atoms[1:], edge], strict=False):
        if mark.kind != "mark":
            continue
        if left.kind == right.kind == "letters":
            yield shape(left.text[-1]) + mark.text + shape(right.text[0])
        elif left is edge and right.kind == "letters":
            yield mark.text + shape(right.text[0])
        elif left.kind == "letters" and right is edge:
            yield f"{shape(left.text[-1])}{mark.text} {shape_after(after) * (mark.text == '.')}"
        elif right.kind == "mark":
            yield mark.text + right.text


def _clitics(counts: Counts) -> frozenset[str]:
    votes, defaults = _Votes(), Conventions().clitics
    votes.ayes.update({x: n for x, n in counts.items() if _CLITIC.fullmatch(x)})
    for word, count in counts.items():
        if "'" in word[1:-1] and word not in votes.ayes:
            first, last = word.index("'"), word.rindex("'")
            for clitic in (word[: first + 1], word[last:], word[last - 1 :]):
                votes.noes[clitic] += count
    if counts["'"]:  # Some corpora make a word of every apostrophe.
        for clitic in defaults:
            votes.noes[clitic] += min(counts["'"], counts[clitic.rpartition("'")[2]]) / 2
    return votes.passed(defaults)


def _fused(
    counts: Counts, pairs: collections.Counter[tuple[str, str]], clitics: frozenset[str]
) -> frozenset[str]:
    """People leave out apostrophes, and a corpus may split "dont" as it does "don't"."""
    bare = {clitic.replace("'", ""): clitic for clitic in clitics}
    votes = _Votes()
    for (host, rest), count in pairs.items():
        if f"{host} {rest}" in _FUSED or (host, bare.get(rest)) in pairs:
            votes.ayes[f"{host} {rest}"] = count
            votes.noes[f"{host} {rest}"] = counts[host + rest]
    return votes.passed()


def _units(counts: Counts, pairs: collections.Counter[tuple[str, str]]) -> frozenset[str]:
    votes = _Votes()
    for (number, unit), count in pairs.items():
        if number.isdigit() and unit.isalpha() and len(unit) <= _LONGEST_UNIT:
            votes.ayes[unit] += count
    for word, count in counts.items():
        if match := NUMBER_AND_UNIT.fullmatch(word):
            votes.noes[match[2]] += count / _WEIGHT_OF_LONE_MARK
    return votes.passed()


def _exceptions(
    rules: Conventions,
    counts: Counts,
    lowered: list[str],
    touches: list[bool],
) -> frozenset[str]:
    """Return the words that the rules would cut, and that the corpus mostly keeps whole."""
    split, in_lower_case = WordRules(rules).split, collections.Counter(lowered)
    cut = {
        word.lower()
        for word in counts
        if len(atoms := _atoms(word)) <= MOST_ATOMS
        and all(atom.kind != "unspaced" and not atom.text.isspace() for atom in atoms)
        and len(split(word, "A", False)) > 1
    }
    candidates = cut | ABBREVIATIONS
    beginnings = {word[:stop] for word in candidates for stop in range(1, len(word))}
    apart: Counts = collections.Counter()
    for start, text in enumerate(lowered):
        for stop in range(start + 1, len(lowered)):
            if text not in beginnings or not touches[stop - 1]:
                break
            text += lowered[stop]
            apart[text] += 1
    kept = {x for x in ABBREVIATIONS if apart[x] < in_lower_case[x] + _LEAST_COUNT}
    return frozenset(kept | {word for word in cut if in_lower_case[word] > apart[word]})


def _passage_words(sentences: list[list[str]]) -> int:
    """Where examples are posts or paragraphs, the model has learnt to read across sentences."""
    several = 0
    for words in sentences:
        ends = itertools.accumulate(len(word) + 1 for word in words)
        offsets = [(end - len(word) - 1, end - 1) for word, end in zip(words, ends, strict=True)]
        several += len(list(sentence_starts(" ".join(words), offsets, by_line=False))) > 1
    return max(map(len, sentences)) if several > _SHARE_OF_PASSAGES * len(sentences) else 0
