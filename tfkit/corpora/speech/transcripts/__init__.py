"""Transcripts as a recogniser should learn them: the words that were spoken, and no more."""

import dataclasses
import functools
import unicodedata
from collections.abc import Mapping
from typing import Any

import regex

from tfkit.corpora.reading import VERSION
from tfkit.corpora.speech.transcripts.letters import NOISE_TAG, normalise, tidy_spaces
from tfkit.corpora.speech.transcripts.numerals import spell_numbers
from tfkit.corpora.speech.utterance import Doubt
from tfkit.segmentation.atoms import UNSPACED

_NOTE = regex.compile(
    r"""\((?:[^()]|\([^()]*\))*\) | \[[^\[\]]*\] | \{[^{}]*\} | <[^\s<>][^<>]*>
    | \uff08[^\uff08\uff09]*\uff09 | \u3010[^\u3010\u3011]*\u3011
    | \+\+[^\s+]+\+\+ | (?<![\w*])\*\p{L}(?:[^*]*\p{L})?\*(?![\w*])""",
    regex.VERBOSE,
)
_DIGITS = regex.compile(r"[\p{Nd}\p{No}]+(?:[.,:/]\d+)*")
_SYMBOL = regex.compile(
    r"[%‰*#&@/§¶°№\u066a\uff03\uff05\uff06\uff0a\uff0f\uff20\p{Sc}\p{Sm}\p{So}]"
)
_PRICE = regex.compile(r"(\p{Sc}) ?(\d+(?:[.,]\d+)*(?: (?:thousand|[mb]illion)\b)?)")
_CENTS = regex.compile(r"\.\d\d$")
_IN_WORD = rf"(?:(?![{UNSPACED}])[\p{{L}}\p{{M}}\p{{N}}])"


@dataclasses.dataclass(frozen=True)
class Normaliser:
    """Writes text as a run's transcripts are written. The fields are the run's `data` settings."""

    reading: int = VERSION
    alphabet: str = "characters"
    normalise: bool = True
    replace: Mapping[str, str] = dataclasses.field(default_factory=dict)
    notes: str | None = None
    numbers: str | None = None
    language: str | None = None

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Normaliser":
        names = (field.name for field in dataclasses.fields(cls))
        return cls(**{name: settings[name] for name in names if name in settings})

    def card(self) -> dict[str, Any]:
        return {"transcripts": dataclasses.asdict(self)}

    def __call__(self, text: str) -> str:
        return self.with_doubts(text)[0]

    def with_doubts(self, text: str) -> tuple[str, tuple[Doubt, ...]]:
        """Also return what may not be written as it was spoken, where no setting deals with it.

        With `notes` of "skip", a note is one of them, of the kind "skipped".
        """
        if self.alphabet == "tokens":
            return self._tokens(text)
        # Cents are seldom read as a decimal, so such a price is in doubt even once it is spelt.
        prices = [x[0] for x in _PRICE.finditer(text) if _CENTS.search(x[2])]
        text = self._replaced(text) if self.replace else text
        doubts = self._note_doubts(_NOTE.findall(text))
        if self.notes in ("remove", "skip"):
            text = _NOTE.sub(" ", text)
        elif self.normalise and self.notes == "spoken":
            text = _NOTE.sub(lambda note: f" {note[0].strip('<>[]+*')} ", text)
        elif self.normalise and self.numbers == "spell":  # Tags go, whatever numbers they have.
            text = NOISE_TAG.sub(" ", text)
        if self.numbers == "spell":
            text = spell_numbers(text, str(self.language))
            doubts += [Doubt("digits", x) for x in prices if x not in self.replace]
        outside = _NOTE.sub(" ", text)
        if self.numbers != "keep":
            doubts += [Doubt("digits", x) for x in _DIGITS.findall(outside)]
        if not self.normalise:
            return tidy_spaces(text), tuple(doubts)
        symbols = dict.fromkeys(_SYMBOL.findall(outside))
        doubts += [Doubt("symbols", x) for x in symbols if x not in self.replace]
        language = self.language and self.language.partition("_")[0]
        return normalise(text, self.reading, language), tuple(doubts)

    def _tokens(self, text: str) -> tuple[str, tuple[Doubt, ...]]:
        """A note is a token like any other unless a setting says so, and is never two tokens."""
        tokens = " ".join(self.replace.get(token, token) for token in text.split()).split()
        notes = list(filter(_NOTE.fullmatch, tokens)) * (self.notes in ("remove", "skip"))
        return " ".join(x for x in tokens if x not in notes), tuple(self._note_doubts(notes))

    def _note_doubts(self, notes: list[str]) -> list[Doubt]:
        kind = {None: "notes", "skip": "skipped"}.get(self.notes)
        return [Doubt(kind, note) for note in notes] if kind else []

    def _replaced(self, text: str) -> str:
        pattern, table = self._replacements
        # "$5" is said as "5 dollars".
        text = _PRICE.sub(lambda x: x[2] + x[1] if x[1] in table else x[0], _composed(text))

        def new(found: regex.Match[str]) -> str:
            return f" {table.get(found[0]) or table.get(found[0].casefold(), '')} "

        return pattern.sub(new, text)

    @functools.cached_property
    def _replacements(self) -> tuple[regex.Pattern[str], dict[str, str]]:
        """The longest key wins, in any case, and one in the text's own case before others."""
        table = {_composed(key): value for key, value in self.replace.items()}

        def whole(key: str) -> str:
            starts, ends = (bool(regex.match(_IN_WORD, x)) for x in (key[0], key[-1]))
            before = rf"(?<!{_IN_WORD}|\d[.,:]|\p{{L}}['\u2019])" * starts
            after = rf"(?!{_IN_WORD}|[.,:]\d|['\u2019]\p{{L}})" * ends
            return before + regex.escape(key) + after

        keys = "|".join(map(whole, sorted(table, key=len, reverse=True)))
        folded = {key.casefold(): value for key, value in table.items()}
        return regex.compile(keys, regex.IGNORECASE), folded | table


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def normaliser_of(card: Mapping[str, Any]) -> Normaliser:
    """Return the function that writes any text as the run of this card wrote its transcripts.

    Whatever is compared with a model's labels goes through it: a transcript to align, or a phrase
    to boost. It applies all the run's settings for transcripts, so give it whole lines, since a
    note or a replacement may be several words. An export from before cards said how is judged by
    its characters.
    """
    is_plain = all(x == normalise(x, 2) for x in card.get("characters", ()) if x not in " '")
    return Normaliser.of(card.get("transcripts", {"normalise": is_plain, "reading": 2}))
