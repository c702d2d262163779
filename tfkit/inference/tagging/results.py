"""What a tagger and a role labeller return."""

import dataclasses

from tfkit.inference import notebook
from tfkit.inference.results import Result


@dataclasses.dataclass(frozen=True, slots=True)
class Span:
    """A labelled stretch of text. `result.text[span.start_char : span.end_char]` is its text.

    Attributes:
        label: The entity's type, or the role.
        text: The characters of the input that it covers.
        confidence: The probability of this very label and both ends, calibrated on dev. It is None
            from an export that has no `predict` signature.
        start: The position of its first word in the result's `words`.
        stop: The position after its last word.
        start_char: The position of its first character in the result's `text`.
        end_char: The position after its last character.

    Example:
        ```python
        import tfkit

        span = tfkit.load("runs/ner").predict("Anna Berg moved to New York.").spans[1]
        print(span.text, span.start, span.stop, span.start_char)  # -> New York 4 6 19
        ```
    """

    label: str
    text: str
    confidence: float | None
    start: int
    stop: int
    start_char: int
    end_char: int


@dataclasses.dataclass(frozen=True, slots=True)
class TaggerResult(Result):
    """A tagged text, of one sentence or many.

    Attributes:
        text: The input, or its words joined by spaces if it came as words.
        words: The words that the model read.
        tags: A tag for each word.
        spans: The spans that the tags mark. Tags such as parts of speech mark none.
        offsets: Each word's first character in `text`, and the position after its last.
        confidences: For each word, the confidence of its span, or else of its tag.
        marks_spans: Whether this model's tags are of a kind that marks spans.
        label: The label of the whole text, such as its intent, if train's sentences had one.
        label_confidence: That label's probability.
        sentences: Each sentence's first position in `words`, and the position after its last.
        passages: The same for each part that the model read at once, and then that part's own
            label, if any. A text's `label` is their vote.

    Example:
        ```python
        import tfkit

        result = tfkit.load("runs/ner").predict("Anna Berg moved to New York.")
        print(result.words[1], result.tags[1], result.offsets[1])  # -> Berg I-PER (5, 9)
        ```
    """

    text: str
    words: tuple[str, ...] = dataclasses.field(repr=False)
    tags: tuple[str, ...]
    spans: tuple[Span, ...]
    offsets: tuple[tuple[int, int], ...] = dataclasses.field(repr=False)
    confidences: tuple[float | None, ...] = dataclasses.field(repr=False)
    marks_spans: bool = dataclasses.field(default=True, repr=False, compare=False)
    label: str | None = None
    label_confidence: float | None = dataclasses.field(default=None, repr=False)
    sentences: tuple[tuple[int, int], ...] = dataclasses.field(default=(), repr=False)
    passages: tuple[tuple[int, int, str | None], ...] = dataclasses.field(default=(), repr=False)

    def _repr_html_(self) -> str:
        marks = [(x.start_char, x.end_char, x.label) for x in self.spans]
        if not self.marks_spans:
            marks = [(*ends, tag) for ends, tag in zip(self.offsets, self.tags, strict=True)]
        title = "" if self.label is None else f"<b>{notebook.escaped(self.label)}</b>"
        return title + notebook.marked(self.text, marks)


@dataclasses.dataclass(frozen=True, slots=True)
class Frame:
    """A predicate with its semantic roles.

    Attributes:
        predicate: The word, with the label "V". If it was given, its confidence is 1.
        roles: Its arguments and modifiers, in order.
        spans: All that the tags mark: the roles, and the model's own "V" span.
        tags: A tag for each word of `passage`.
        confidences: For each of those, the confidence of its span, or else of its tag.
        passage: The range of the result's `words` that the model read, which is mostly a sentence.

    Example:
        ```python
        import tfkit

        (frame,) = tfkit.load("runs/srl").predict("The girl sent a photo.", predicates=[2]).frames
        print({role.label: role.text for role in frame.roles})
        ```
    """

    predicate: Span
    roles: tuple[Span, ...]
    spans: tuple[Span, ...] = dataclasses.field(repr=False, compare=False)
    tags: tuple[str, ...] = dataclasses.field(repr=False)
    confidences: tuple[float | None, ...] = dataclasses.field(repr=False)
    passage: tuple[int, int] = dataclasses.field(repr=False)


@dataclasses.dataclass(frozen=True, slots=True)
class SrlResult(Result):
    """A text with a frame for each predicate that was given or found.

    Attributes:
        text: The input, or its words joined by spaces if it came as words.
        words: The words that the model read.
        frames: The frames, in the order of their predicates.
        offsets: Each word's first character in `text`, and the position after its last.
        sentences: Each sentence's first position in `words`, and the position after its last.

    Example:
        ```python
        import tfkit

        result = tfkit.load("runs/srl").predict("The girl sent a photo to her uncle.")
        print([frame.predicate.text for frame in result.frames])  # -> ['sent']
        ```
    """

    text: str
    words: tuple[str, ...] = dataclasses.field(repr=False)
    frames: tuple[Frame, ...]
    offsets: tuple[tuple[int, int], ...] = dataclasses.field(repr=False)
    sentences: tuple[tuple[int, int], ...] = dataclasses.field(default=(), repr=False)

    def _repr_html_(self) -> str:
        frames = [(x.predicate, *x.roles) for x in self.frames]
        spans = [[(x.label, x.start, x.stop) for x in frame] for frame in frames]
        return notebook.frames(self.words, self.sentences, spans)
