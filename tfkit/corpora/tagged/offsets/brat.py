"""brat's standoff format: a text in NAME.txt, and a line for each annotation in NAME.ann."""

import re
from collections.abc import Iterator
from pathlib import Path

from tfkit.corpora.reading import Reading
from tfkit.corpora.tagged.offsets.alignment import sentences_of
from tfkit.corpora.tagged.offsets.document import Document, Mark
from tfkit.corpora.tagged.schemes import are_span_tags
from tfkit.corpora.tagged.sentence import Written
from tfkit.corpora.text import Line, Place, read_lines, read_text

_SPAN = re.compile(r"T\S*\s+(\S+) +(\d{1,9} +\d{1,9}(?:; *\d{1,9} +\d{1,9})*)(?:[\t ](.*))?")
_OTHER = re.compile(r"([REAMN#])[\w#]*\d\s|(\*)\s")
_KINDS = {
    **dict.fromkeys("R*", "relation"),
    **dict.fromkeys("AM", "attribute"),
    **{"E": "event", "N": "normalisation", "#": "note"},
}


def fits(reading: Reading) -> bool:
    return _beside(reading.path, ".ann").is_file()


def lacks_annotations(reading: Reading) -> bool:
    """Whether it is untagged text with no .ann file, in a folder whose other texts have one."""
    path = reading.path
    if path.suffix != ".txt" or reading.options.format not in ("auto", "brat") or path.is_fifo():
        return False
    if (
        reading.given_lines is not None
        or fits(reading)
        or reading.mostly(lambda x: "\t" in x or are_span_tags(x.split()[-1:]))
    ):
        return False
    return any(text_file(x).is_file() for x in path.parent.glob("*.ann"))


def text_file(path: Path) -> Path:
    return _beside(path, ".txt") if _beside(path, ".ann") == path else path


def read(reading: Reading) -> Iterator[Written]:
    path, annotations = text_file(reading.path), _beside(reading.path, ".ann")
    text = read_text(path, newline="")  # brat counts a carriage return.
    reading.companions.append(annotations if path == reading.path else path)
    reading.used = {"word": "the text", "tag": "the .ann file's T lines"}
    marks = [x for line in read_lines(annotations) if line.text for x in _marks(reading, line)]
    line, units = Line(Place(str(path), 1), ""), ("characters", "utf-16")
    document = Document(line, text, marks, units, path.name, is_a_file=True)
    yield from sentences_of(reading, document)


def _beside(path: Path, suffix: str) -> Path:
    plain = path.with_name(path.name.removesuffix(".gz")).with_suffix(suffix)
    gzipped = plain.with_name(f"{plain.name}.gz")
    return gzipped if gzipped.is_file() and not plain.is_file() else plain


def _marks(reading: Reading, line: Line) -> Iterator[Mark]:
    if other := _OTHER.match(line.text):
        reading.notes[f"{_KINDS[other[1] or other[2]]}(s) not read"] += 1
        return
    match = _SPAN.fullmatch(line.text)
    pieces = [tuple(map(int, x.split())) for x in match[2].split(";")] if match else []
    if not match or any(start >= end for start, end in pieces):
        raise line.error(
            "this is not one of brat's annotations. Write a span as 'T1', a tab, 'PER 5 9', a tab "
            "and its text."
        )
    quote = match[3] or ""
    for number, (start, end) in enumerate(pieces, start=1):
        # The quote is the fragments with a space between them.
        length = end - start if number < len(pieces) else len(quote)
        yield Mark(line, start, end, match[1], quote[:length], is_fragment=number > 1)
        quote = quote[length + 1 :]
