"""Spelling out numbers, by the rules of Unicode's locale data (CLDR)."""

import functools

import regex
from unicode_rbnf import FormatPurpose, RbnfEngine

from tfkit.segmentation.atoms import UNSPACED

# Digits with all that clings to them, so that no part of "3:45" or "mp3" is taken for a number.
_CLINGING = rf"(?:(?![{UNSPACED}\p{{Hangul}}])[\p{{L}}\p{{N}}])"
_WITH_DIGITS = regex.compile(
    rf"(?<!{_CLINGING})(?:(?<!\S)[-\u2212.](?=\d))?(?={_CLINGING}*\d){_CLINGING}+"
    rf"(?:(?:(?<=\d)[-\u2013.,:/'\u2019\u00a0\u202f\u066b\u066c](?=\d)"
    rf"|(?<=\d) (?=000\b)){_CLINGING}+)*"
)
_WHOLE = regex.compile(r"\d{1,15}|\d{1,3}(?:[ \u00a0\u202f\u066c]\d{3}){1,4}")
_ENGLISH = regex.compile(
    r"(?P<whole>\d{1,15}|\d{1,3}(?:,\d{3}){1,4})(?:\.(?P<decimals>\d+)|(?P<ordinal>st|nd|rd|th))?",
    regex.IGNORECASE,
)
_YEAR = regex.compile(r"1[1-9]\d\d|20\d\d")


@functools.cache
def rules_for(language: str) -> RbnfEngine:
    """Raise a ValueError that lists the languages, if this is none of them."""
    known = RbnfEngine.get_supported_languages()
    for code in (language, language.partition("_")[0]):
        if code in known:
            return RbnfEngine.for_language(code)
    raise ValueError(f"numbers are spelt only with a data.language among {', '.join(known)}")


def spell_numbers(text: str, language: str) -> str:
    """Spell whole numbers, and English years, ordinals and decimals. Others stay as they are."""
    return _WITH_DIGITS.sub(lambda found: _spelt(found[0], language) or found[0], text)


def _spelt(written: str, language: str) -> str | None:
    def say(digits: str, purpose: FormatPurpose = FormatPurpose.CARDINAL) -> str:
        if len(digits) > 1 and not int(digits[0]):  # A code, such as 007.
            return " ".join(map(say, digits))
        said = rules_for(language).format_number(int(regex.sub(r"\D", "", digits)), purpose)
        # Chinese has one zero for print and another for speech.
        return said.text_by_ruleset["spellout-cardinal"] if language[:2] == "zh" else said.text

    if language.partition("_")[0] == "en" and (found := _ENGLISH.fullmatch(written)):
        if found["decimals"]:
            return " ".join([say(found["whole"]), "point", *map(say, found["decimals"])])
        if found["ordinal"]:
            return say(found["whole"], FormatPurpose.ORDINAL)
        if _YEAR.fullmatch(written):
            return say(written, FormatPurpose.YEAR)
        return say(written)
    return say(written) if _WHOLE.fullmatch(written) else None
