"""What counts as a word, in scripts with spaces and without."""

import re

# Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uf900-\ufaff\U00020000-\U000323af"
)
WORD = re.compile(f"[{UNSPACED}]|[^\\s{UNSPACED}]+")
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")


def words(text: str) -> list[str]:
    """In a script without spaces, each character counts as a word."""
    return WORD.findall(text)


def is_unspaced(character: str) -> bool:
    return bool(_UNSPACED_CHARACTER.fullmatch(character))
