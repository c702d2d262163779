"""Whether a file's tags mark spans, and which."""

import collections
import itertools
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from tfkit.corpora.reading import Reading
from tfkit.corpora.tagged.sentence import Sentence, Written
from tfkit.corpora.text import Line
from tfkit.errors import DataWarning
from tfkit.tags import OUTSIDE, tags_to_spans

Scheme = Literal["auto", "spans", "io", "plain"]

_SAMPLE_SENTENCES = 500
_LEAST_FOR_A_PATTERN = 10
_SPAN_TAG = re.compile("([BIESLUM])[-_](.+)", re.IGNORECASE)
_PREFIXES = {"L": "E", "U": "S", "M": "I"}  # BILOU and BMES are BIOES by other letters.
_UNNAMED = "span"  # The label of tags that are a letter alone.
_EMPTY = {"O", "o", "0", "_", "-"}  # What people write for a word in no span.


def interpret(found: Iterable[Written], reading: Reading) -> Iterator[Sentence]:
    """The first sentences decide for the file, and every later one must agree."""
    scheme = reading.options.scheme
    found = iter(found)
    if scheme == "io":
        found = (x if x.is_bio else x._replace(tags=_with_prefixes(x.tags)) for x in found)
        scheme = "spans"
    sample = list(itertools.islice(found, _SAMPLE_SENTENCES))
    if not sample:
        return
    counts = collections.Counter(tag for written in sample for tag in written.tags)
    _check_sample(sample, counts)
    letters = {tag.upper() for tag in counts}
    unnamed = {"B"} <= letters <= set("BIOESLUM") and (
        scheme == "spans" or bool(letters & {*"IEL"})
    )
    if scheme == "auto":
        scheme = "spans" if unnamed or _mark_spans(sample[0].lines[0], counts) else "plain"
    spellings = _Spellings(are_spans=scheme == "spans")
    for written in itertools.chain(sample, found):
        tags, spans = tuple(written.tags), None
        pairs = zip(written.lines, tags, strict=True)
        with reading.row():
            if scheme == "spans":
                tags = tuple(_span_tag(line, tag, unnamed, spellings) for line, tag in pairs)
                spans = tuple(tags_to_spans(tags))
                if stray := sum(not tags[span.start].startswith(("B-", "S-")) for span in spans):
                    reading.notes["span(s) that start without B-, as in IOB1"] += stray
            else:
                for line, tag in pairs:
                    spellings.check(line, tag)
            place, words = written.lines[0].place, tuple(written.words)
            rest = written.split, written.spaces, written.label, written.cuts
            yield Sentence(place, written.document, words, tags, spans, *rest)


def _with_prefixes(tags: Sequence[str]) -> list[str]:
    pairs = itertools.pairwise([OUTSIDE, *tags])
    return [OUTSIDE if tag in _EMPTY else f"{'BI'[tag == last]}-{tag}" for last, tag in pairs]


def _check_sample(sample: Sequence[Written], counts: collections.Counter[str]) -> None:
    first = sample[0].lines[0]
    if set(counts) <= {"_", "-"}:
        raise first.error(
            f"every tag here is {next(iter(counts))!r}. Set data.column to a column with tags."
        )
    words = [word for written in sample for word in written.words]
    if are_span_tags(words) and not are_span_tags(counts):
        raise first.error(
            "the words look like tags, and the tags like words. Swap the columns, or set "
            "data.word_column and data.column."
        )
    if len(sample) >= _LEAST_FOR_A_PATTERN and all(len(x.words) == 1 for x in sample):
        message = (
            f"{first.place}: every sentence is one word. Put blank lines only after sentences."
        )
        warnings.warn(message, DataWarning, stacklevel=2)


def are_span_tags(values: Iterable[str]) -> bool:
    return all(value == OUTSIDE or _SPAN_TAG.fullmatch(value) for value in values)


def _mark_spans(first: Line, counts: collections.Counter[str]) -> bool:
    others = collections.Counter({tag: n for tag, n in counts.items() if tag not in _EMPTY})
    if not others:
        return OUTSIDE in map(str.upper, counts)
    if 2 * sum(n for tag, n in others.items() if _SPAN_TAG.fullmatch(tag)) >= others.total():
        return True
    if 2 * counts[OUTSIDE] > counts.total():
        message = (
            f"{first.place}: most tags are O, but others such as {next(iter(others))!r} do not "
            "start with B- or I-, so words are scored and not spans. Set data.scheme=io if "
            "each run of one tag is a span, or else data.scheme=plain."
        )
        warnings.warn(message, DataWarning, stacklevel=2)
    return False


class _Spellings:
    """Finds labels that differ only in letter case. Some sets of word classes have such pairs."""

    def __init__(self, *, are_spans: bool) -> None:
        self._are_spans = are_spans
        self._seen: set[str] = set()
        self._first: dict[str, tuple[str, Line]] = {}

    def check(self, line: Line, label: str) -> None:
        if label in self._seen:
            return
        other, where = self._first.setdefault(label.casefold(), (label, line))
        if other != label:
            cause = f"{label!r} differs only in letter case from {other!r} at {where.place}."
            if self._are_spans:
                raise line.error(f"{cause} Spell them alike.")
            message = f"{line.place}: {cause} They are read as two tags."
            warnings.warn(message, DataWarning, stacklevel=2)
        self._seen.add(label)


def _span_tag(line: Line, tag: str, unnamed: bool, spellings: _Spellings) -> str:
    """The tag with one of the prefixes B-, I-, E- and S-, or O."""
    if tag.upper() == OUTSIDE:
        return OUTSIDE
    match = _SPAN_TAG.fullmatch(f"{tag}-{_UNNAMED}" if unnamed else tag)
    if match is None:
        raise line.error(
            f"the tag {tag!r} is neither the letter O nor a span's, such as B-PER, as others in "
            "this file are. Correct it, start a title with '# ', or set data.scheme=plain."
        )
    prefix, label = match[1].upper(), match[2]
    spellings.check(line, label)
    return f"{_PREFIXES.get(prefix, prefix)}-{label}"
