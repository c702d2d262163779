"""Transcripts as a recogniser should learn them."""

import dataclasses
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from tfkit.corpora.reading import VERSION
from tfkit.segmentation.atoms import UNSPACED

_NEEDLESS_SPACE = re.compile(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")
_NOISE_TAG = re.compile(r"<[^\s<>]+>|\[[^\s\[\]]+\]|\+\+[^\s+]+\+\+")
_LETTER = r"[^\W\d_]"
_INNER_QUOTE = re.compile(rf"(?<={_LETTER})[\u2018`\u02bb\u02bc](?={_LETTER})")
# Catalan's middle dot, Hebrew's geresh and gershayim, and the Persian non-joiner.
_INNER_MARK = re.compile(rf"((?<=l)·(?=l)|(?<={_LETTER})[\u05f3\u05f4\u200c](?={_LETTER}))")
_OUTER_APOSTROPHE = re.compile(r"(?<!\w)'|'(?!\w)")


@dataclasses.dataclass(frozen=True)
class Normaliser:
    """Writes text as a run's transcripts are written. The fields are the run's `data` settings."""

    reading: int = VERSION
    alphabet: str = "characters"
    normalise: bool = True

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Normaliser":
        names = (field.name for field in dataclasses.fields(cls))
        return cls(**{name: settings[name] for name in names if name in settings})

    def card(self) -> dict[str, Any]:
        return {"transcripts": dataclasses.asdict(self)}

    def __call__(self, text: str) -> str:
        if self.alphabet == "tokens":
            return " ".join(text.split())
        return normalise(text, self.reading) if self.normalise else tidy_spaces(text)


def normaliser_of(card: Mapping[str, Any]) -> Normaliser:
    """Return the function that writes any text as the run of this card wrote its transcripts.

    Whatever is compared with a model's labels goes through it: a transcript to align, or a phrase
    to boost. An export from before cards said how is judged by its characters.
    """
    is_plain = all(x == normalise(x) for x in card.get("characters", ()) if x not in " '")
    return Normaliser.of(card.get("transcripts", {"normalise": is_plain}))


def tidy_spaces(text: str) -> str:
    return _NEEDLESS_SPACE.sub("", " ".join(text.split()))


def normalise(text: str, version: int = VERSION) -> str:
    """Lower case, without punctuation or tags such as `<unk>`. Marks that spell a word stay."""
    text = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
    if version > 1:  # Lower case leaves the dot of the Turkish İ as a character of its own.
        text = _INNER_QUOTE.sub("'", text.replace("i\u0307", "i"))
    text = _OUTER_APOSTROPHE.sub(" ", _NOISE_TAG.sub(" ", text))
    pieces = _INNER_MARK.split(text) if version > 1 else [text]
    kept = (x if i % 2 else "".join(map(_spoken, x)) for i, x in enumerate(pieces))
    return tidy_spaces("".join(kept))


def _spoken(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf":  # Soft hyphens and direction marks lie inside words.
        return ""
    return " " if category[0] in "PC" and character != "'" else character
