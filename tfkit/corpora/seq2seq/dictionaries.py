"""Pronouncing dictionaries, as CMUdict, Kaldi and the Montreal Forced Aligner write them."""

import re
from collections.abc import Iterator

from tfkit.corpora.reading import Reading
from tfkit.corpora.seq2seq.pair import Pair, pair_of
from tfkit.corpora.text import Line

_NAME = re.compile(r"dict|lexicon|\.(dic|lex)\b", re.IGNORECASE)
_COMMENT = re.compile(r";;;|##?( |$)")
_REMARK = re.compile(r"\s+# .*")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_PROBABILITIES = re.compile(r"^(\d\.\d+(e-\d+)?\s+)+")
_BETWEEN_SLASHES = re.compile(r"/[^/]+/(,\s*/[^/]+/)*")
_FEWEST_ENTRIES, _MOST_PHONES, _LONGEST_PHONE = 20, 150, 2.5


def fits(reading: Reading) -> bool:
    """By its name, by CMUdict's marks, or by distinct words that few, short symbols follow."""
    if reading.suffix == ".csv":
        return False
    entries = [x.text.split() for x in reading.sample if not _COMMENT.match(x.text)]
    if 2 * sum(len(entry) > 1 for entry in entries) <= len(entries):
        return False
    if _NAME.search(reading.path.name) or reading.first.text.startswith(";;;"):
        return True
    phones = [phone for entry in entries for phone in entry[1:]]
    are_phones = (
        len(entries) >= _FEWEST_ENTRIES
        and len({entry[0] for entry in entries}) > len(entries) / 2
        and len(set(phones)) <= min(_MOST_PHONES, len(phones) / 3)
        and sum(map(len, phones)) <= _LONGEST_PHONE * len(phones)
    )
    has_marks = any(_VARIANT.search(entry[0]) for entry in entries)
    return are_phones and (has_marks or not reading.mostly(lambda text: "\t" in text))


def read(reading: Reading) -> Iterator[Pair]:
    """`data.source=2` with `data.target=1` reads it from the pronunciation to the word."""
    chosen = dict(reading.options.columns)
    is_reversed = chosen == {"source": 2, "target": 1}
    if chosen and not is_reversed and chosen != {"source": 1, "target": 2}:
        raise reading.first.error(
            "a dictionary has the word as 1 and the pronunciation as 2. Give data.source and "
            "data.target those numbers, or leave them out."
        )
    parts = ["the word", "the pronunciation"][:: -1 if is_reversed else 1]
    reading.used = dict(zip(["source", "target"], parts, strict=True))
    for line in reading.lines():
        if _COMMENT.match(line.text) and "\t" not in line.text:
            reading.notes["comment(s)"] += 1
        elif line.text:
            with reading.row():
                for word, said in _entries(reading, line):
                    yield pair_of(said, word) if is_reversed else pair_of(word, said)


def _entries(reading: Reading, line: Line) -> list[tuple[Line, Line]]:
    word, *rest = line.text.split("\t" if "\t" in line.text else None, 1)
    if not rest:
        raise line.error("the word has no pronunciation. Write its phones after it.")
    said = _REMARK.sub("", rest[0].strip())
    if _PROBABILITIES.match(said):
        reading.ignore(["the probabilities"])
        said = _PROBABILITIES.sub("", said)
    if "\t" in said:
        raise line.error(
            "the line has more than a word and its pronunciation. Set data.format=table, and give "
            "the columns' numbers as data.source and data.target."
        )
    each = re.findall("/([^/]+)/", said) if _BETWEEN_SLASHES.fullmatch(said) else [said]
    spelt = Line(line.place, _VARIANT.sub("", word.strip()))
    return [(spelt, Line(line.place, " ".join(one.split()))) for one in each]
