"""What a speech recogniser returns."""

import dataclasses
import os
from typing import Any

from tfkit.errors import UsageError
from tfkit.inference import notebook
from tfkit.inference.results import Result
from tfkit.inference.speech import subtitles

LEAST_CONFIDENCE = 0.5  # Of an aligned utterance that is trained on.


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
