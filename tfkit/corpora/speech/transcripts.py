"""Transcripts as a recogniser should learn them, and their words."""

import re
import unicodedata

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana and Han.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uf900-\ufaff\U00020000-\U000323af"
)
WORD = re.compile(f"[{_UNSPACED}]|[^\\s{_UNSPACED}]+")
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_NEEDLESS_SPACE = re.compile(f"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])")
_NOISE_TAG = re.compile(r"<[^\s<>]+>|\[[^\s\[\]]+\]|\+\+[^\s+]+\+\+")
_OUTER_APOSTROPHE = re.compile(r"(?<!\w)'|'(?!\w)")


def words(text: str) -> list[str]:
    """In a script without spaces, each character counts as a word."""
    return WORD.findall(text)


def is_unspaced(character: str) -> bool:
    return bool(_UNSPACED_CHARACTER.fullmatch(character))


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
