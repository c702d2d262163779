"""What `Run.predict` returns for each recipe."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

from tfkit.errors import UsageError
from tfkit.inference import notebook
from tfkit.inference.speech import subtitles

CONFIDENCE_DIGITS = 4
LEAST_CONFIDENCE = 0.5  # Of an aligned utterance that is trained on.


@dataclasses.dataclass(frozen=True, slots=True)
class Result:
    """The base of every result. Two are equal if they say the same, wherever their inputs were.

    Attributes:
        source: Where the input came from, such as "inputs[3]", "notes.txt:4" or a recording's path.

    Example:
        ```python
        import tfkit

        print(tfkit.load("runs/ner").predict(["Anna left."])[0].source)  # -> inputs[0]
        ```
    """

    source: str = dataclasses.field(default="", repr=False, compare=False, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        """Return the result, without its origin, as dicts and lists that `json.dumps` takes.

        Returns:
            A key for each field.

        Example:
            ```python
            import json
            import tfkit

            print(json.dumps(tfkit.load("runs/ner").predict("Anna left Oslo.").to_dict()))
            ```
        """
        return dict(_plain(self))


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


@dataclasses.dataclass(frozen=True, slots=True)
class Word:
    """A recognised word. All but `word` are None from an export that has no `predict` signature.

    Attributes:
        word: Its spelling.
        start: When it begins, in seconds from the start of the recording.
        end: When it ends.
        confidence: The product of its characters' probabilities, each at its likeliest frame.

    Example:
        ```python
        import tfkit

        for word in tfkit.load("runs/asr").predict("a.wav").words:
            print(word.word, word.start, word.end, word.confidence)
        ```
    """

    word: str
    start: float | None
    end: float | None
    confidence: float | None


@dataclasses.dataclass(frozen=True, slots=True)
class Segment:
    """An utterance: a stretch of audio between pauses, which was recognised in one piece.

    Attributes:
        text: What was said in it. It is empty for a sound in which the model heard no word.
        start: When it begins, in seconds from the start of the recording.
        end: When it ends.
        confidence: The mean of its words' confidences, if it has any.

    Example:
        ```python
        import tfkit

        print(tfkit.load("runs/asr").predict("a.wav").segments[0].start)  # -> 0.0
        ```
    """

    text: str
    start: float
    end: float
    confidence: float | None = None


@dataclasses.dataclass(frozen=True, slots=True)
class AsrResult(Result):
    """A transcript.

    Attributes:
        text: What was said.
        segments: The utterances. Silence and steady noise have none.
        words: The words, with their times.
        file: The recording's path, unless it came as samples or through a pipe.
        channel: The channel that was heard, or None for the mean of all.

    Example:
        ```python
        import tfkit

        print(tfkit.load("runs/asr").predict("a.wav").text)
        ```
    """

    text: str
    segments: tuple[Segment, ...] = dataclasses.field(repr=False)
    words: tuple[Word, ...]
    file: str | None = dataclasses.field(default=None, repr=False, compare=False)
    channel: int | None = dataclasses.field(default=None, repr=False, compare=False)

    def to_srt(self) -> str:
        """Return the words as SubRip subtitles, in cues of at most two lines and seven seconds.

        Returns:
            The text of an `.srt` file.

        Example:
            ```python
            import tfkit

            print(tfkit.load("runs/asr").predict("a.wav").to_srt())
            ```
        """
        return subtitles.written(subtitles.cues_of(self.words, self.segments, None), "srt")

    def to_vtt(self) -> str:
        """Return the words as WebVTT subtitles, with the cues of `to_srt`.

        Returns:
            The text of a `.vtt` file.

        Example:
            ```python
            import tfkit

            print(tfkit.load("runs/asr").predict("a.wav").to_vtt().split()[0])  # -> WEBVTT
            ```
        """
        return subtitles.written(subtitles.cues_of(self.words, self.segments, None), "vtt")

    def _repr_html_(self) -> str:
        rows = (dataclasses.astuple(word) for word in self.words)
        return notebook.marked(self.text, []) + notebook.table(
            ["word", "start", "end", "confidence"], rows
        )


@dataclasses.dataclass(frozen=True, slots=True)
class Alignment(AsrResult):
    """A transcript, timed against its recording.

    Attributes:
        text: The transcript as it was given.
        segments: The recording's utterances, each with the words that fall in it. One has a
            confidence of 0 if it holds untranscribed speech or a word that cannot be spelt.
        words: The transcript's words as they are written. Those that were not found have a
            confidence of 0, and no times unless they are a few words of a line that was.
        unspellable: The words that the model has no labels for. They are timed by the speech
            between their neighbours, with a confidence of 0.
        untranscribed: The speech that the transcript lacks, with what the model heard in it.

    Example:
        ```python
        import tfkit

        run = tfkit.load("runs/asr")
        alignment = run.align("a.wav", run.predict("a.wav").text)
        print(alignment.words[0].start, alignment.unspellable, alignment.untranscribed)
        ```
    """

    unspellable: tuple[str, ...] = ()
    untranscribed: tuple[Segment, ...] = ()

    def to_records(self, min_confidence: float = LEAST_CONFIDENCE) -> list[dict[str, Any]]:
        """Return the utterances as rows of a manifest, which `tfkit.train` also takes as they are.

        Args:
            min_confidence: The least confidence of an utterance that is kept.

        Returns:
            For each, its `audio_filepath`, `offset`, `duration`, `text` and any `channel`.

        Raises:
            tfkit.UsageError: The recording was not a file.

        Example:
            ```python
            import tfkit

            run = tfkit.load("runs/asr")
            print(run.align("a.wav", run.predict("a.wav").text).to_records())
            ```
        """
        if self.file is None:
            raise UsageError("A manifest names a file. Save the samples as one, and align that.")
        channel = {} if self.channel is None else {"channel": self.channel}
        return [
            {
                "audio_filepath": os.path.abspath(self.file),
                "offset": segment.start,
                "duration": round(segment.end - segment.start, 2),
                "text": segment.text,
                **channel,
            }
            for segment in self.segments
            if segment.text and (segment.confidence or 0) >= min_confidence
        ]


@dataclasses.dataclass(frozen=True, slots=True)
class Candidate:
    """One of the best replies.

    Attributes:
        text: The reply.
        score: What the search ranked it by; higher is better. It is None from an export that has
            no `predict` signature.

    Example:
        ```python
        import tfkit

        for reply in tfkit.load("runs/chat", {"decoding.n_best": 3}).predict("Hello").best:
            print(reply.score, reply.text)
        ```
    """

    text: str
    score: float | None


@dataclasses.dataclass(frozen=True, slots=True)
class ChatResult(Result):
    """A reply.

    Attributes:
        text: The best reply.
        prompt: The turns that the model read, a line each.
        best: The `decoding.n_best` best replies, best first.

    Example:
        ```python
        import tfkit

        print(tfkit.load("runs/chat").predict("Will there be sun?").text)
        ```
    """

    text: str
    prompt: str
    best: tuple[Candidate, ...]

    def _repr_html_(self) -> str:
        rows = (dataclasses.astuple(candidate) for candidate in self.best)
        return notebook.marked(self.prompt, []) + notebook.table(["reply", "score"], rows)


@dataclasses.dataclass(frozen=True, slots=True)
class CustomResult(Result):
    """What a `CustomRecipe` serves for one input. `result["name"]` is `result.outputs["name"]`.

    Attributes:
        outputs: The input's row of each output, as Python numbers, strings and lists.

    Example:
        ```python
        import tfkit

        print(tfkit.results.CustomResult({"intent": "music"})["intent"])  # -> music
        ```
    """

    outputs: Mapping[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.outputs[name]

    def _repr_html_(self) -> str:
        return notebook.table(["output", "value"], self.outputs.items())


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        fields = (field.name for field in dataclasses.fields(value) if field.compare)
        return {name: _plain(getattr(value, name)) for name in fields}
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, tuple | list) else value
