"""Timed words as SubRip (SRT) or WebVTT cues that are easy to read."""

import bisect
import html
import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, Protocol

from tfkit.corpora.words import joined
from tfkit.display import printable
from tfkit.errors import UsageError

Form = Literal["srt", "vtt"]
_LINE_WIDTH = 42  # In columns, of which a Chinese character takes two.
# In seconds.
_LONGEST = 7.0
_SHORTEST = 1.0
_LINGER = 0.3  # CTC marks a word's last letter before its sound has ended.
_GAP = 0.8
_SENTENCE_END = re.compile(r"[.!?\u3002\uff01\uff1f][\"'\u201d\u2019)\u300d]*$")
_CLAUSE_END = re.compile(r"[,;:\u3001\uff0c\uff1b]$")
# SRT has no escapes. A word joiner, which does not show, keeps players from seeing markup.
_SRT_MARKUP = re.compile(r"<(?=[/\w])|\{(?=\\|\w:)|--(?=>)|\\(?=[Nnh])")


class _Timed(Protocol):
    @property
    def start(self) -> float | None: ...

    @property
    def end(self) -> float | None: ...


class _Word(_Timed, Protocol):
    @property
    def word(self) -> str: ...

    @property
    def confidence(self) -> float | None: ...


class Cue(NamedTuple):
    start: float
    end: float
    text: str
    channel: int | None = None


def cues_of(words: Iterable[_Word], segments: Sequence[_Timed], channel: int | None) -> list[Cue]:
    """No cue spans two segments. A word that was aligned with nothing is left out."""
    timed: list[Cue] = []
    for word in words:
        if word.confidence is None:
            raise UsageError("This export gives no word times for subtitles. Export its run again.")
        if word.start is None or word.end is None:
            continue
        if timed and unicodedata.category(word.word[0]).startswith("M"):  # As a Thai vowel is.
            timed[-1] = timed[-1]._replace(end=word.end, text=timed[-1].text + word.word)
        else:
            timed.append(Cue(word.start, word.end, printable(word.word)))
    starts = [segment.start or 0.0 for segment in segments]
    groups: list[list[Cue]] = []
    for _, utterance in itertools.groupby(timed, lambda x: bisect.bisect(starts, x.start)):
        for position, spoken in enumerate(utterance):
            if not position or spoken.start - groups[-1][-1].end > _GAP:
                groups.append([])
            groups[-1].append(spoken)
    parts = [part for group in groups for part in _split(group)]
    cues = []
    for part, after in itertools.zip_longest(parts, parts[1:]):
        start, end = part[0].start, part[-1].end
        wanted = min(max(end + _LINGER, start + _SHORTEST), start + _LONGEST)
        end = max(end, min(wanted, after[0].start if after else math.inf), start + 0.01)
        cues.append(Cue(start, end, "\n".join(_lines(part)), channel))
    return cues


def header(form: Form) -> str:
    return "WEBVTT\n\n" * (form == "vtt")


def blocks(cues: Iterable[Cue], form: Form, first: int = 1, voices: bool = False) -> Iterator[str]:
    """Yield each cue's lines. With `voices`, each says which channel it is from."""
    for number, cue in enumerate(cues, first):
        voice = f"Channel {cue.channel}" * (voices and cue.channel is not None)
        if form == "vtt":
            text = f"<v {voice}>" * bool(voice) + html.escape(cue.text, quote=False)
        else:
            text = f"[{voice}]\n" * bool(voice) + _SRT_MARKUP.sub("\\g<0>\u2060", cue.text)
        yield f"{number}\n{_clock(cue.start, form)} --> {_clock(cue.end, form)}\n{text}\n\n"


def written(cues: Iterable[Cue], form: Form) -> str:
    ordered = sorted(cues, key=lambda cue: cue.start)
    voices = len({cue.channel for cue in ordered}) > 1
    return header(form) + "".join(blocks(ordered, form, voices=voices))


def _split(words: list[Cue]) -> Iterator[list[Cue]]:
    """Halve what is too long for one cue, at punctuation or a gap that is near its middle."""
    fits = words[-1].end - words[0].start <= _LONGEST and len(words) <= 2 * _LINE_WIDTH
    if len(words) == 1 or (fits and max(map(_width, _lines(words))) <= _LINE_WIDTH):
        yield words
        return

    def merit(at: int) -> float:
        before = words[at - 1]
        marks = 2 * bool(_SENTENCE_END.search(before.text)) + bool(_CLAUSE_END.search(before.text))
        return 2 * (words[at].start - before.end) + 0.5 * marks - 2 * abs(at / len(words) - 0.5)

    edge = max(1, len(words) // 5)
    at = max(range(edge, len(words) - edge + 1), key=merit)
    yield from _split(words[:at])
    yield from _split(words[at:])


def _lines(words: list[Cue]) -> list[str]:
    """Return one line, or else the two that are nearest in width."""
    texts = [word.text for word in words]
    if len(texts) == 1 or _width(joined(texts)) <= _LINE_WIDTH:
        return [joined(texts)]
    options = ([joined(texts[:at]), joined(texts[at:])] for at in range(1, len(texts)))
    return min(options, key=lambda lines: max(map(_width, lines)))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    shown = (x for x in text if unicodedata.category(x) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(x) in "WF") for x in shown)


def _clock(seconds: float, form: Form) -> str:
    whole, thousandths = divmod(round(1000 * seconds), 1000)
    mark = "," if form == "srt" else "."
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{mark}{thousandths:03}"
