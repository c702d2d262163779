"""From a text with spans by character offset to sentences with a tag for each word."""

import bisect
import functools
import itertools
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfkit.corpora import json_objects
from tfkit.corpora.reading import Reading
from tfkit.corpora.tagged.offsets.counting import in_characters
from tfkit.corpora.tagged.offsets.document import WORDS_KEY, Document, Mark
from tfkit.corpora.tagged.sentence import Written
from tfkit.corpora.text import MAX_SENTENCE_WORDS, Line
from tfkit.segmentation.atoms import plain
from tfkit.segmentation.sentences import Offsets, passages
from tfkit.segmentation.splitter import Splitter
from tfkit.tags import Span, spans_to_tags

_default_splitter = functools.cache(Splitter)


def sentences_of(reading: Reading, document: Document) -> list[Written]:
    """A text with a label is one example, since the label is of all of it."""
    json_objects.strings(document.line, [document.text], reading.used.get("word", "text"), "")
    splitter = reading.options.splitter or _default_splitter()
    words_of = functools.cache(functools.partial(_words, document, splitter))
    document = in_characters(reading, document, words_of)
    text, words = document.text, words_of(document.text)
    spans = _spans(reading, document, words)
    if not words:
        reading.notes["empty text(s)"] += 1
        return []
    if not document.marks:  # Tools also export the texts that nobody has looked at.
        reading.notes["text(s) with no span"] += 1
    tags, lines = spans_to_tags(spans, len(words)), _lines(document, words)
    strings = [plain(text[start:end]) for start, end in words]
    spaces = (*(end < start for (_, end), (start, _) in itertools.pairwise(words)), True)
    sentences, cuts = _sentences(document, splitter, words), []
    if reading.options.splitter:
        sentences = passages(text, words, sentences, splitter.conventions.passage_words)
        cuts = [start for start, _ in sentences]
    starts = [start for start, _ in sentences if not tags[start].startswith("I-")]
    if document.label is not None and (cuts or len(words) <= MAX_SENTENCE_WORDS):
        starts = [0]
    elif document.label is not None:
        what = f"text(s) of over {MAX_SENTENCE_WORDS:,} words whose label is given to each sentence"
        reading.amend(what, document.line, repr(text[:40]))
    name, found = document.name or _name(document, strings), []
    for part in itertools.starmap(slice, itertools.pairwise([*starts, len(words)])):
        if part.stop - part.start > MAX_SENTENCE_WORDS and not cuts:
            raise lines[part.start].error(
                f"this text is over the limit of {MAX_SENTENCE_WORDS:,} words for a sentence. "
                "Shorten its spans, so that it can be split."
            )
        inside = cuts[bisect.bisect(cuts, part.start) : bisect.bisect_left(cuts, part.stop)]
        fields = lines[part], name, strings[part], tags[part], document.split, spaces[part]
        own = tuple(x - part.start for x in inside)
        found.append(Written(*fields, document.label, is_bio=True, cuts=own))
    return found


def _words(document: Document, splitter: Splitter, text: str) -> list[Offsets]:
    if document.sentences is None:
        return list(splitter.words(text))
    found, end, text = [], 0, plain(text)
    for word in itertools.chain(*document.sentences):
        start = text.find(plain(word), end)
        if start < 0 or text[end:start].strip() or not word.strip():
            break
        found.append((start, end := start + len(word)))
    if text[end:].strip() or len(found) < sum(map(len, document.sentences)):
        raise document.line.error(
            f'the words in "{WORDS_KEY}" differ from the text at {text[end:][:20]!r}. If the text '
            "has been edited, remove that key, to have it split again."
        )
    return found


def _sentences(document: Document, splitter: Splitter, words: Sequence[Offsets]) -> list[Offsets]:
    lengths = list(filter(None, map(len, document.sentences or ())))
    if not lengths or max(lengths) > MAX_SENTENCE_WORDS:
        return splitter.sentence_ranges(document.text, words)
    return list(itertools.pairwise(itertools.accumulate(lengths, initial=0)))


def _spans(reading: Reading, document: Document, words: Sequence[Offsets]) -> list[Span]:
    """A span takes in every word that it touches. Of two that overlap, the longer is kept."""
    text, owners = document.text, dict[int, Mark]()
    starts, ends = [start for start, _ in words], [end for _, end in words]

    def shown(mark: Mark) -> str:
        return f"{mark.label} {text[mark.start : mark.end][:60]!r} at {mark.start}"

    spans = []
    for mark in sorted(_joined(reading, document), key=lambda x: (x.start - x.end, x.start)):
        start, stop = bisect.bisect_right(ends, mark.start), bisect.bisect_left(starts, mark.end)
        other = next((owners[x] for x in range(start, stop) if x in owners), None)
        if start >= stop:
            reading.amend("span(s) left out for holding no word", mark.line, shown(mark))
        elif other and shown(other) == shown(mark) and other.end == mark.end:
            reading.notes["repeated span(s) read once"] += 1
        elif other:
            detail = f"{shown(mark)} shares a word with {shown(other)}"
            reading.amend("span(s) left out for overlapping another", mark.line, detail)
        else:
            if starts[start] < mark.start or mark.end < ends[stop - 1]:
                detail = f"{shown(mark)} is read as {text[starts[start] : ends[stop - 1]][:80]!r}"
                reading.amend("span(s) widened for cutting a word", mark.line, detail)
            owners |= dict.fromkeys(range(start, stop), mark)
            spans.append(Span(mark.label, start, stop))
    return spans


def _joined(reading: Reading, document: Document) -> Iterator[Mark]:
    """Join the fragments that only whitespace parts, as brat writes a span over a line break."""
    marks: list[Mark] = []
    for mark in document.marks:
        follows = mark.is_fragment and marks[-1].end <= mark.start
        if follows and not document.text[marks[-1].end : mark.start].strip():
            marks[-1] = marks[-1]._replace(end=mark.end)
            continue
        if mark.is_fragment:
            detail = f"{mark.label} {document.text[mark.start : mark.end][:60]!r} at {mark.start}"
            reading.amend("fragment(s) of a discontinuous span read apart", mark.line, detail)
        marks.append(mark)
    return iter(marks)


def _lines(document: Document, words: Sequence[Offsets]) -> list[Line]:
    if not document.is_a_file:
        return [document.line] * len(words)
    gaps = itertools.pairwise([0, *(start for start, _ in words)])
    numbers = itertools.accumulate(document.text.count("\n", *gap) for gap in gaps)
    return [Line(document.line.place._replace(line=number + 1), "") for number in numbers]


def _name(document: Document, words: Sequence[str]) -> str:
    """Named by its content, a text stays in its split when the file grows or is sorted."""
    text = " ".join(words)
    return f"{Path(document.line.place.path).name}:{text[:20]!r}#{zlib.crc32(text.encode()):08x}"
