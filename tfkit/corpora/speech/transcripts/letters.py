"""Taking case and punctuation out of a transcript, and leaving all that spells its words."""

import re
import unicodedata

import regex

from tfkit.corpora.reading import VERSION
from tfkit.segmentation.atoms import UNSPACED

NOISE_TAG = re.compile(r"<[^\s<>]+>|\[[^\s\[\]]+\]|\+\+[^\s+]+\+\+")
_NEEDLESS_SPACE = re.compile(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")

# NFKC would take these apart or flatten them: Thai and Lao AM, Lao's ligatures, Armenian YEW,
# Korean letters on their own, and raised letters such as that of "kʷ".
_FOLDED = regex.compile(
    r"(?:[^\u0e33\u0eb3\u0edc\u0edd\u0587\u3131-\u318e\p{Lm}]|[\uff00-\uffef])+"
)
# NFKC would make letters of the first, and of a spacing accent a mark that follows a space.
_NO_LETTERS = regex.compile(r"[\u2120\u2122\u2116\u0640]|(?=\p{Dt=Compat})\p{Sk}")
_BEFORE, _AFTER = r"(?<=[\p{L}\p{M}])", r"(?=\p{L})"
_APOSTROPHE = regex.compile(rf"[\u2019\u055a]|{_BEFORE}[\u2018`\u00b4\u02bc]{_AFTER}")
_HEBREW_MARK = regex.compile(r"(?<=[א-ת])\"(?=[א-ת])|(?<=[גזצץ])'|(?<=[א-ת])'(?=[א-ת])")
_PUNCTUATION = regex.compile(
    rf"""(?P<spelling>
        (?<=[\p{{L}}\p{{M}}\p{{N}}]) ' (?=[\p{{L}}\p{{N}}])
      | (?<=[lL]) · (?=[lL])                        # Catalan
      | {_BEFORE} \u05f3                            # Hebrew's geresh
      | {_BEFORE} [\u05f4\u0f0b\u180e] {_AFTER}     # Gershayim, Tibetan's and Mongolian's marks
      | (?<=[\p{{M}}\p{{Arabic}}]) [\u200c\u200d] (?=[\p{{L}}\p{{M}}])  # Persian, Sinhala, Marathi
      | (?<=\u09b0) \u200d (?=\u09cd) | (?<=\u0d4d) \u200d              # Bengali, Malayalam
    ) | (?P<inside>[\p{{Cf}}\u055b\u055c\u055e])    # Soft hyphens, and Armenian's ! and ?
      | [\p{{P}}\p{{C}}]""",
    regex.VERBOSE,
)

_EARLIER_LETTER = r"[^\W\d_]"
_INNER_QUOTE = re.compile(rf"(?<={_EARLIER_LETTER})[\u2018`\u02bb\u02bc](?={_EARLIER_LETTER})")
_INNER_MARK = re.compile(
    rf"((?<=l)·(?=l)|(?<={_EARLIER_LETTER})[\u05f3\u05f4\u200c](?={_EARLIER_LETTER}))"
)
_OUTER_APOSTROPHE = re.compile(r"(?<!\w)'|'(?!\w)")


def tidy_spaces(text: str) -> str:
    return _NEEDLESS_SPACE.sub("", " ".join(text.split()))


def normalise(text: str, version: int = VERSION, language: str | None = None) -> str:
    """Lower case, without punctuation or tags such as `<unk>`. Marks that spell a word stay."""
    if version < 3:
        return _as_in_earlier_runs(text, version)
    text = _NO_LETTERS.sub("", _APOSTROPHE.sub("'", text))
    text = _FOLDED.sub(lambda x: unicodedata.normalize("NFKC", x[0]), text)
    if language in ("tr", "az"):
        text = text.replace("I", "\u0131")
    text = _HEBREW_MARK.sub(lambda x: "\u05f4" if x[0] == '"' else "\u05f3", text)
    text = _PUNCTUATION.sub(
        lambda x: x["spelling"] or " " * (not x["inside"]), NOISE_TAG.sub(" ", text)
    )
    # Lower case comes last, so that a sigma can tell that it ends a word. It leaves the dot of the
    # Turkish İ as a character of its own.
    return tidy_spaces(unicodedata.normalize("NFC", text.lower().replace("i\u0307", "i")))


def _as_in_earlier_runs(text: str, version: int) -> str:
    text = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
    if version > 1:
        text = _INNER_QUOTE.sub("'", text.replace("i\u0307", "i"))
    text = _OUTER_APOSTROPHE.sub(" ", NOISE_TAG.sub(" ", text))
    pieces = _INNER_MARK.split(text) if version > 1 else [text]
    kept = (x if i % 2 else "".join(map(_spoken, x)) for i, x in enumerate(pieces))
    return tidy_spaces("".join(kept))


def _spoken(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf":
        return ""
    return " " if category[0] in "PC" and character != "'" else character
