"""What counts as a word, in scripts with spaces and without."""

import re
from collections.abc import Iterable

from tfkit.segmentation.atoms import UNSPACED

WORD = re.compile(f"[{UNSPACED}]|[^\\s{UNSPACED}]+")
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
# With the punctuation that is written among such characters.
_TIGHT = re.compile(f"[{UNSPACED}\u3001-\u303f\uff01-\uff20]")


def joined(texts: Iterable[str]) -> str:
    """Put a space between texts, except within a script that has none."""
    parts: list[str] = []
    for text in filter(None, texts):
        is_tight = not parts or (_TIGHT.match(parts[-1][-1]) and _TIGHT.match(text))
        parts.append(text if is_tight else f" {text}")
    return "".join(parts)


def words(text: str) -> list[str]:
    """In a script without spaces, each character counts as a word."""
    return WORD.findall(text)


def is_unspaced(character: str) -> bool:
    return bool(_UNSPACED_CHARACTER.fullmatch(character))
