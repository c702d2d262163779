"""The smallest pieces of text, which no convention cuts: runs of letters, marks and addresses."""

from typing import Literal, NamedTuple

import regex

# Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uf900-\ufaff\U00020000-\U000323af"
)
_EMOJI = r"(?:[\p{Extended_Pictographic}\p{Regional_Indicator}]|[#*0-9]\ufe0f?\u20e3)"
_LETTER = rf"(?:(?![{UNSPACED}]|{_EMOJI})(?=[\w\p{{N}}])\X)"
_IN_URL = rf"(?:{_LETTER}|[!#-;=?-~])"
_DOMAINS = "com|org|net|edu|gov|info|io|co|ly|uk|de|fr|dk"
_ADDRESS = rf"""
      (?:(?:https?|ftp)://|www\.) {_IN_URL}* (?:{_LETTER}|/)
    | [a-z0-9] [a-z0-9_.+-]{{0,63}} @ {_LETTER} (?:[.-]?{_LETTER})+
    | [a-z0-9]{{1,63}} (?:\.[a-z0-9-]{{1,63}}){{0,4}} (?-i:\.(?:{_DOMAINS}))\b
      (?:/ (?:{_IN_URL}* (?:{_LETTER}|/))?)?
    | (?<!{_LETTER}) (?: @ {_LETTER}+ | \#(?=\d{{0,9}}[^\W\d]) {_LETTER}+ )
"""
_ATOM = regex.compile(
    rf"""(?P<address>{_ADDRESS}) | (?P<letters>{_LETTER}+) | (?P<unspaced>(?=[{UNSPACED}])\X)
    | (?P<emoji>(?={_EMOJI})\X) | (?P<mark>\X)""",
    regex.IGNORECASE | regex.VERBOSE,
)
GRAPHEME = regex.compile(r"\X")

Kind = Literal["address", "letters", "unspaced", "emoji", "mark"]


class Atom(NamedTuple):
    kind: Kind  # Digits count as letters, and handles and hashtags as addresses.
    text: str


def atoms_of(chunk: str) -> list[Atom]:
    """Split text that has no whitespace. The atoms, joined, are the text."""
    if chunk.isascii() and chunk.isalnum():
        return [Atom("letters", chunk)]
    if chunk.isascii() and chunk[:-1].isalnum() and chunk[-1] in ".,;:!?)":
        return [Atom("letters", chunk[:-1]), Atom("mark", chunk[-1])]
    return [Atom(match.lastgroup, match[0]) for match in _ATOM.finditer(chunk)]  # type: ignore[arg-type]


def shape(character: str) -> str:
    """Return "0" for a digit, "A" for a capital, and otherwise "a"."""
    return "0" if character.isdigit() else "A" if character.isupper() else "a"


def plain(text: str) -> str:
    """Return the text with straight apostrophes. Its length is the same."""
    return text.replace("\u2019", "'")
