"""An input as words and sentences that keep their places in it."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from tfkit.corpora.text import Line, within_limit
from tfkit.inference.backend import Card
from tfkit.inference.predictor import Given
from tfkit.inference.tagging.results import Span
from tfkit.segmentation.atoms import plain
from tfkit.segmentation.conventions import Conventions
from tfkit.segmentation.sentences import Offsets, passages
from tfkit.segmentation.splitter import Splitter


class Document(NamedTuple):
    source: str
    text: str
    words: tuple[str, ...]
    offsets: tuple[Offsets, ...]
    # Ranges of words. The model reads one passage at a time, which is one or more sentences.
    sentences: list[Offsets]
    passages: list[Offsets]
    conventions: Conventions

    @property
    def size(self) -> int:
        return len(self.words) + 1

    def for_model(self, passage: Offsets) -> Sequence[str]:
        return self.conventions.for_model(self.words[slice(*passage)])

    def span(self, label: str, start: int, stop: int, confidence: float | None) -> Span:
        first, last = self.offsets[start][0], self.offsets[stop - 1][1]
        return Span(label, self.text[first:last], confidence, start, stop, first, last)

    def sentences_around(self, spans: Iterable[Span]) -> tuple[Offsets, ...]:
        """A span that crosses the end of a sentence shows that it was none."""
        if len(self.sentences) < 2:
            return tuple(self.sentences)
        inside = {position for span in spans for position in range(span.start + 1, span.stop)}
        starts = [start for start, _ in self.sentences if start not in inside]
        return tuple(itertools.pairwise([*starts, len(self.words)]))


def splitter_of(card: Card) -> Splitter:
    """A run that has learnt no conventions has the default ones."""
    splitting = card.get("splitting", {})
    return Splitter(
        Conventions.from_json(card.get("conventions", {})),
        at_whitespace=splitting.get("words") == "whitespace",
        by_line=splitting.get("sentences") == "lines",
    )


def from_text(given: Given, text: str, splitter: Splitter) -> Document:
    offsets, straight = tuple(splitter.words(text)), plain(text)
    words = tuple(straight[start:stop] for start, stop in offsets)
    sentences, conventions = splitter.sentence_ranges(text, offsets), splitter.conventions
    joined = passages(text, offsets, sentences, conventions.passage_words)
    fields = text, words, offsets, sentences, joined, conventions
    return Document(str(given.place), *fields)


def from_words(given: Given, fields: Mapping[str, Any], splitter: Splitter) -> Document | None:
    """Return the input as one sentence if it came already split. Its text is the words, joined."""
    keys = [key for key in ("text", "words", "tokens") if key in fields]
    if len(keys) != 1:
        raise given.error('expected either "text" or "words". Give one of them.')
    if keys == ["text"]:
        return None
    found = fields[keys[0]]
    if isinstance(found, str) or not isinstance(found, Iterable):
        raise given.error(f"the words are a {type(found).__name__}. Give a list of strings.")
    words: Sequence[str] = [given.text(word, "a word") for word in found]
    if "" in words:
        raise given.error(f"word {words.index('')} is empty. Fill it in, or remove it.")
    starts = itertools.accumulate((len(word) + 1 for word in words), initial=0)
    offsets = tuple((start, start + len(word)) for start, word in zip(starts, words, strict=False))
    words, whole = within_limit(Line(given.place, ""), words), [(0, len(words))] * bool(words)
    text = " ".join(words)
    return Document(str(given.place), text, words, offsets, whole, whole, splitter.conventions)
