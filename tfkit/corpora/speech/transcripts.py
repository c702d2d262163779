"""Transcripts as a recogniser should learn them."""

import re
import unicodedata

from tfkit.corpora.words import UNSPACED

_NEEDLESS_SPACE = re.compile(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")
_NOISE_TAG = re.compile(r"<[^\s<>]+>|\[[^\s\[\]]+\]|\+\+[^\s+]+\+\+")
_OUTER_APOSTROPHE = re.compile(r"(?<!\w)'|'(?!\w)")


def tidy_spaces(text: str) -> str:
    return _NEEDLESS_SPACE.sub("", " ".join(text.split()))


def normalise(text: str) -> str:
    """Lower case, without punctuation or tags such as `<unk>`. An apostrophe in a word stays."""
    text = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
    text = _OUTER_APOSTROPHE.sub(" ", _NOISE_TAG.sub(" ", text))
    return tidy_spaces("".join(map(_spoken, text)))


def _spoken(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf":  # Soft hyphens and direction marks lie inside words.
        return ""
    return " " if category[0] in "PC" and character != "'" else character
