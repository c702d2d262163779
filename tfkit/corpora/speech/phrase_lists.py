"""Lists of names, phrases or words, as people save them and as a run spells them."""

import csv
import io
import json
import os
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tfkit.corpora.headers import MOST_TITLE_LINES
from tfkit.corpora.speech.alphabet import Alphabet
from tfkit.corpora.text import format_suffix, read_text
from tfkit.display import printable
from tfkit.errors import DataError, DataWarning

_MOST_NAMED = 20
_HEADING = re.compile(
    r"((first|full|given)[ _]?)?name|(word|phrase|term|keyword|hotword|text)s?|names|entry|entries",
    re.I,
)
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+")
_SEPARATOR = re.compile(r"[\t;\uff0c\uff1b\u3001\u060c]|(?<!\d),|,(?!\d)")
_WEIGHT = re.compile(r"(?:\t|\s*:|(?<!\d),)\s*[-+]?\d+(?:\.\d+)?$")


class _Entry(NamedTuple):
    place: str
    text: str
    unused: str = ""  # What its line has besides.


def read_phrases(
    source: str | Sequence[str], name: str, alphabet: Alphabet, normalise: Callable[[str], str]
) -> list[str]:
    """Return the entries of a file or a list as the run writes them, and warn of any that it can't.

    `name` is the setting that gave `source`.
    """
    if isinstance(source, str):
        entries = list(_read(Path(source).expanduser(), name, alphabet.has_tokens))
    else:
        entries = [_Entry(f"{name}[{at}]", text) for at, text in enumerate(source)]
    kept: dict[str, None] = {}
    lost, folded = [], []
    for entry in entries:
        text = normalise(entry.text)
        if (lacking := alphabet.lacks(text)) and not alphabet.has_tokens:
            text = "".join(_without_accents(x) if x in lacking else x for x in text)
        if not text or (alphabet.lacks(text) and not _spells_its_words(alphabet, text)):
            cause = f"no label for {', '.join(map(repr, lacking))}" if text else "it has no word"
            lost.append(f"{entry.place}: {entry.text} ({cause})")
            continue
        kept[text] = None
        if set(lacking) - {" "}:
            folded.append(f"{entry.place}: {entry.text} as {text}")
    if not kept:
        what = "has no entry that the run can spell" if entries else "has no entries"
        where = f" ({source})" * isinstance(source, str)
        raise DataError(_listing(f"{name}{where} {what}. Correct it, or leave it out.", lost))
    remedy = "Spell each as it is said, in the letters or tokens of the run's transcripts."
    unused = [f"{x.place}: {x.unused}" for x in entries if x.unused]
    for message, named in [
        (f"The run cannot spell {len(lost):,} of the entries of {name}. {remedy}", lost),
        (f"The run lacks the accents of {len(folded):,} of the entries of {name}.", folded),
        (f"{name} takes no weights or other columns, so these are not used.", unused),
    ]:
        if named:
            warnings.warn(_listing(message, named), DataWarning, stacklevel=2)
    return list(kept)


def _spells_its_words(alphabet: Alphabet, text: str) -> bool:
    """An alphabet with no space can still spell "gdp 增长"."""
    joined = text.replace(" ", "")
    return alphabet.words(text) == alphabet.words(joined) and not alphabet.lacks(joined)


def _without_accents(letter: str) -> str:
    """Only a Latin letter is much the same without its marks."""
    base = unicodedata.normalize("NFD", letter)[0]
    return base if base.isascii() else letter


def _listing(message: str, named: list[str]) -> str:
    more = [f"and {len(named) - _MOST_NAMED:,} more"] * (len(named) > _MOST_NAMED)
    return "\n  ".join([message, *map(printable, named[:_MOST_NAMED]), *more])


def _read(path: Path, name: str, has_tokens: bool) -> Iterator[_Entry]:
    if not os.path.exists(path):
        raise DataError(
            f"{name} names the file {path}, which cannot be read (there is none). Give a text file "
            f'with an entry on each line, or a list, as in --set "{name}=[Anna Berg, Oslo]".'
        )
    text, suffix = read_text(path), format_suffix(path)
    if suffix == ".json":
        return _json(path, text)
    if suffix in (".csv", ".tsv"):
        return _table(path, text)
    return _lines(path, text, has_tokens)


def _lines(path: Path, text: str, has_tokens: bool) -> Iterator[_Entry]:
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        place = f"{path}:{number}"
        if has_tokens:  # Any mark may be a token.
            yield from [_Entry(place, line)] * bool(line)
        elif not line.startswith("#"):
            weight = _WEIGHT.search(line)
            unused = weight[0].strip(" \t:,") if weight else ""
            cells = _SEPARATOR.split(_BULLET.sub("", _WEIGHT.sub("", line)))
            yield from (_Entry(place, cell.strip(), unused) for cell in cells if cell.strip())


def _table(path: Path, text: str) -> Iterator[_Entry]:
    """The first column, or the one with a heading such as "name", or all of a single row."""
    start = "".join(text.lstrip().splitlines()[:MOST_TITLE_LINES])
    separator = max(",;\t|", key=re.sub('"[^"]*"', "", start).count)
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True)
    try:
        rows = [(reader.line_num, [x.strip() for x in row]) for row in reader if any(row)]
    except csv.Error as error:
        raise DataError(f"{path}:{reader.line_num}: {error}. Correct its quotes.") from error
    rows = _below_any_title(rows)
    headings = rows[0][1] if rows else []
    column = next((at for at, x in enumerate(headings) if _HEADING.fullmatch(x)), None)
    if len(rows) == 1 and column is None:
        rows = [(rows[0][0], [cell]) for cell in headings]
    for number, row in rows[column is not None :]:
        entry = row.pop(column or 0) if (column or 0) < len(row) else ""
        if entry or any(row):
            yield _Entry(f"{path}:{number}", entry, ", ".join(filter(None, row)))


def _below_any_title(rows: list[tuple[int, list[str]]]) -> list[tuple[int, list[str]]]:
    """A title has one cell, above a header of several."""
    for position, (_, cells) in enumerate(rows[:MOST_TITLE_LINES]):
        if sum(map(bool, cells)) > 1:
            return rows[position:] if any(map(_HEADING.fullmatch, cells)) else rows
    return rows


def _json(path: Path, text: str) -> Iterator[_Entry]:
    try:
        found = json.loads(text)
    except (RecursionError, ValueError):
        found = None
    if not (isinstance(found, list) and all(isinstance(x, str) for x in found)):
        raise DataError(f'{path} should hold a JSON list of strings, such as ["Anna Berg"].')
    return (_Entry(f"{path}[{at}]", entry) for at, entry in enumerate(found))
