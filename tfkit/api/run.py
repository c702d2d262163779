"""A trained model, from a run folder or an export."""

import contextlib
import functools
import os
import threading
from collections.abc import Generator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

from tfkit import extras
from tfkit.api import opening
from tfkit.api.keywords import Data, PathLike, Settings, explaining_flags
from tfkit.corpora.text import Place, read_text
from tfkit.errors import InputError, UsageError
from tfkit.export.card import is_export
from tfkit.inference import streaming
from tfkit.inference.predictor import Given, Predictor
from tfkit.runs import host

# These are imported where they are used, so that an ONNX export gives its first answer soon.
if TYPE_CHECKING:
    import keras

    from tfkit.inference.generation.chat import ChatPredictor
    from tfkit.inference.generation.conversation import Conversation
    from tfkit.inference.speech.predictor import SpeechPredictor
    from tfkit.inference.speech.results import Alignment, AsrResult
    from tfkit.inference.speech.sources import Channel
    from tfkit.runs.trained import TrainedRun
    from tfkit.tasks.recipe import Evaluation

Errors = Literal["raise", "return"]
_NOTHING: Any = type("Nothing", (), {"__repr__": lambda _: "..."})()


def load(path: PathLike, settings: Settings | None = None) -> "Run":
    """Open a run folder or an export, and have its model ready to predict.

    Args:
        path: The `out` of `tfkit.train`, or of `Run.export`.
        settings: Decoding settings in place of a run's own, such as `{"decoding.beam_width": 8}`.
            An export takes those that are no part of its graph.

    Returns:
        The run. Several threads may predict with it at once.

    Raises:
        tfkit.UsageError: `path` is neither a run nor an export, or a setting cannot change.
        tfkit.DataError: Its files are damaged, or are from a later release.

    Example:
        ```python
        import tfkit

        for span in tfkit.load("runs/ner").predict("Anna Berg moved to Oslo.").spans:
            print(span.label, span.text, span.start_char, span.end_char, span.confidence)
        ```
    """
    run = Run(path, settings)
    run._predictor()
    return run


class Run:
    """A trained model, as `tfkit.train` and `tfkit.load` return it.

    Made directly, it reads nothing until it is first used. A run opened from an export only
    predicts.

    Args:
        path: A run folder, or an export.
        settings: Decoding settings in place of a run's own.

    Attributes:
        path: The folder.

    Example:
        ```python
        import tfkit

        print(tfkit.Run("runs/ner").history[-1]["val_f1"])
        ```
    """

    def __init__(self, path: PathLike, settings: Settings | None = None) -> None:
        self.path = Path(path).expanduser().absolute()
        self._overrides: dict[str, Any] = {}
        if settings is not None:
            from tfkit.runs.settings import dotted

            self._overrides = dotted(settings)
        self._lock = threading.RLock()
        self._opened: Predictor[Any] | None = None

    def predict(
        self,
        inputs: Any = _NOTHING,
        *,
        words: Sequence[str] | Sequence[Sequence[str]] | None = None,
        predicates: Sequence[int] | Sequence[Sequence[int]] | None = None,
        channel: "Channel" = None,
        errors: Errors = "raise",
    ) -> Any:
        """Answer one input, or a list of them in batches.

        To a text recipe a `str` is always text, of any length, and a `pathlib.Path` a file of
        inputs. `srl` finds the predicates unless they are given. For `chatbot`, a conversation is
        `{"turns": [...]}`. A model that samples takes a `"seed"` beside `"turns"` or `"text"`. To
        `asr` both a `str` and a `Path` are files, and `(samples, rate)` is audio.

        Args:
            inputs: One input, or any iterable of them.
            words: For `tagger` and `srl`, in place of `inputs`: a sentence that is already split
                into words, or a list of those.
            predicates: For `srl`, the positions of the predicates among the words, or a list of
                those for a list of sentences.
            channel: For `asr`, the channel to hear, counted from 0, or "each" for a result for
                each channel. With None, the channels are averaged.
            errors: "raise" stops at a bad input. "return" puts its `InputError` in its place.

        Returns:
            For one input, its result from `tfkit.results`. For a list, for a file or folder
            that holds inputs, or for each channel, a list of results in the same order.

        Raises:
            tfkit.InputError: An input cannot be used. The message names it.

        Example:
            ```python
            import tfkit

            run = tfkit.load("runs/ner")
            result = run.predict("Anna Berg moved to Oslo.")
            results = run.predict(words=[["Anna", "left"], ["Omar", "stayed"]])
            print(result.spans, [x.tags for x in results])
            ```
        """
        predictor = self._predictor()
        if words is not None or predicates is not None or inputs is _NOTHING:
            inputs = self._with_keywords(inputs, words, predicates)
        is_one = predictor.is_one_input(inputs)
        many = [inputs] if is_one else list(inputs)
        results = list(self.stream(many, channel=channel, errors=errors))
        is_one = is_one and channel != "each" and not predictor.file_of_inputs(inputs)
        return results[0] if is_one else results

    def stream(
        self,
        inputs: Any,
        *,
        channel: "Channel" = None,
        errors: Errors = "raise",
        read_ahead: int = streaming.READ_AHEAD,
    ) -> Generator[Any, None, None]:
        """Answer any number of inputs in order, in constant memory.

        An iterator or a pipe is read on another thread, and whatever has arrived is answered as a
        batch, so that no input waits for a later one.

        Args:
            inputs: An iterable of what `predict` takes, or the `Path` of a file of inputs.
            channel: For `asr`, as in `predict`.
            errors: "raise" stops at a bad input. "return" yields its `InputError` in its place.
            read_ahead: The most inputs to read before their turn. With 0, each is answered before
                the next is read, and no thread is used.

        Returns:
            An iterator of results.

        Example:
            ```python
            import tfkit

            lines = (f"Anna left Oslo on day {day}." for day in range(100))
            print(sum(len(result.spans) for result in tfkit.load("runs/ner").stream(lines)))
            ```
        """
        if errors not in ("raise", "return") or read_ahead < 0:
            raise UsageError(
                f'errors is "raise" or "return", and read_ahead at least 0; got {errors!r} and '
                f"{read_ahead}."
            )
        predictor = self._predictor()
        if channel is not None:
            predictor = self._recogniser("A channel").hearing(channel)
        many = [inputs] if predictor.is_one_input(inputs) else inputs
        results = streaming.stream(predictor, many, read_ahead)
        return results if errors == "return" else _raising(results)

    def listen(
        self,
        audio: Any,
        rate: int | None = None,
        *,
        channels: int | None = None,
        channel: "Channel" = None,
    ) -> Iterator["AsrResult"]:
        """Recognise one recording as it arrives, and give each utterance a second after it ends.

        Args:
            audio: An iterable of chunks of any size, an open binary file such as a pipe, or a
                recording's path. Chunks are arrays, as [time] or [time, channels], or bytes.
                Bytes are WAV, or else 16-bit little-endian samples.
            rate: The samples in a second, unless a header says that.
            channels: How many channels bytes with no header have. With None, they have one.
            channel: The channel to hear, counted from 0, or "each". With None, they are averaged.

        Returns:
            An iterator with a result for each utterance that has words. Times count from the
            start of the audio.

        Raises:
            tfkit.InputError: The audio cannot be used.

        Example:
            ```python
            import soundfile
            import tfkit

            chunks = soundfile.blocks("a.wav", blocksize=1600)
            for result in tfkit.load("runs/asr").listen(chunks, soundfile.info("a.wav").samplerate):
                print(result.segments[0].start, result.text)
            ```
        """
        from tfkit.inference.speech import listening, sources

        channel = sources.checked_channel(channel)
        if channels is not None and not (isinstance(channels, int) and channels > 0):
            raise UsageError(f"channels is how many there are, such as 2; got {channels!r}.")
        given = audio if isinstance(audio, Given) else Given(Place("audio", 0), audio)
        return listening.listen(self._recogniser("listen"), given, rate, channels, channel)

    def align(self, audio: Any, text: str | Path, *, channel: int | None = None) -> "Alignment":
        """Find when each word of a known transcript is said, in a recording of any length.

        A `tfkit.DataWarning` names words that the model cannot spell, lines that were not found,
        and speech that the transcript lacks.

        Args:
            audio: A recording's path, or `(samples, rate)`.
            text: The transcript, or the `Path` of a file of it.
            channel: The channel to hear, counted from 0. With None, they are averaged.

        Returns:
            The transcript's own words, with their times and confidences.

        Raises:
            tfkit.DataError: The audio cannot be used, or no word of the transcript can be spelt.

        Example:
            ```python
            import tfkit

            run = tfkit.load("runs/asr")
            for word in run.align("a.wav", run.predict("a.wav").text.upper()).words:
                print(word.word, word.start, word.end, word.confidence)
            ```
        """
        from tfkit.inference.speech.aligning.aligner import align_transcript
        from tfkit.inference.speech.sources import Source, checked_channel

        if checked_channel(channel) == "each":
            raise UsageError("A transcript is aligned with one channel. Give its number.")
        given, name = Given(Place("audio", 0), audio), "the transcript"
        if isinstance(text, os.PathLike):
            text, name = read_text(Path(text)), str(text)
        elif isinstance(text, str) and text.lower().endswith(".txt") and os.path.isfile(text):
            raise UsageError(f"A str is the transcript itself. For the file, give Path({text!r}).")
        text = Given(Place(name, 0), text).text(text)
        return align_transcript(self._recogniser("align"), Source.of(given, channel), text, name)

    def conversation(self, turns: Iterable[str] = (), *, seed: int | None = None) -> "Conversation":
        """Start a conversation with a chatbot, which keeps the turns.

        Args:
            turns: What has been said so far.
            seed: With `decoding.method=sample`, a seed in place of `decoding.seed`.

        Returns:
            The conversation.

        Example:
            ```python
            import tfkit

            conversation = tfkit.load("runs/chat").conversation()
            print(conversation.say("Hello!").text)
            ```
        """
        from tfkit.inference.generation.conversation import Conversation

        if (predictor := self._predictor()).card["predictor"] != "chat":
            raise UsageError(f"A conversation is for chatbot, and {self.path} is {self.recipe}.")
        return Conversation(cast("ChatPredictor", predictor), turns, seed)

    def evaluate(
        self, data: Data | None = None, *, split: Literal["test", "dev"] = "test"
    ) -> "Evaluation":
        """Score the model, and write the scores and predictions into the run's `eval/`.

        Args:
            data: A file, a folder or records to score, in place of the run's own split.
            split: Which of the run's own splits to score.

        Returns:
            The evaluation, whose `scores` are in percent.

        Example:
            ```python
            import tfkit

            records = [{"tokens": ["Anna", "left"], "tags": ["B-PER", "O"]}]
            print(tfkit.load("runs/ner").evaluate(records).scores["f1"])
            ```
        """
        from tfkit.api.arguments import split_to_score

        with self._working():
            name, found = split_to_score(self._trained, data, split)
            with host.left_as_it_was():
                return self._trained.evaluate(name, found)

    def export(
        self,
        out: PathLike,
        format: Literal["savedmodel", "onnx"] = "savedmodel",
        *,
        int8: bool = False,
    ) -> Path:
        """Write the model for use elsewhere, and check it in a new process.

        Args:
            out: The folder to create. One that is not empty is never overwritten.
            format: "savedmodel", TensorFlow's format, or for `tagger`, `srl` and `asr` "onnx",
                which predicts without TensorFlow.
            int8: For "onnx", whether to quantise a pretrained encoder to 8 bits. The export's
                `README.md` then has the dev scores before and after.

        Returns:
            The folder, which `tfkit.load` opens.

        Raises:
            tfkit.CheckError: The export did not give this model's answers, and was not written.

        Example:
            ```python
            import tfkit

            served = tfkit.load(tfkit.load("runs/ner").export("served-again"))
            print(served.predict("Anna left Oslo.").spans)
            ```
        """
        from tfkit.runs.exporting import export

        with self._working():
            export(self._trained, Path(out), str(format).lower(), int8=int8)
        return Path(out)

    def report(self, html: PathLike | None = None) -> Path:
        """Write a page of the run's curves, its scores by label, its errors and its worst examples.

        Args:
            html: The file to write, by default `report.html` in the run folder.

        Returns:
            The file.

        Example:
            ```python
            import tfkit

            print(tfkit.Run("runs/ner").report("report.html"))
            ```
        """
        with self._working():
            trained = self._trained
            from tfkit.runs.folder import require_page_name, write_text
            from tfkit.runs.report import run_page

            path = self.path / "report.html" if html is None else Path(html)
            require_page_name(path)
            write_text(path, [run_page(trained.folder, trained.recipe)])
        return path

    @property
    def recipe(self) -> str:
        """The recipe's name."""
        return str(self.settings["recipe"])

    @property
    def settings(self) -> dict[str, Any]:
        """The run's config by section. An export keeps only `recipe` and `decoding`."""
        if is_export(self.path):
            card = self._predictor().card
            return dict(card.get("settings", {"recipe": card["recipe"]}))
        return self._trained.config.model_dump(mode="json")

    @property
    def history(self) -> list[dict[str, Any]]:
        """The losses and dev scores of each epoch that was scored."""
        return self._trained.folder.logged_epochs()

    @property
    def model(self) -> "keras.Model":
        """The Keras model, with the best epoch's weights."""
        with self._working():
            trained = self._trained
            with host.left_as_it_was():
                return trained.task.model

    def __repr__(self) -> str:
        from tfkit.runs.folder import RunFolder

        is_run = extras.has_tensorflow() and RunFolder(self.path).is_begun()
        return f"<tfkit.Run {self.path}{f': {self._trained.summary()}' if is_run else ''}>"

    @contextlib.contextmanager
    def _working(self) -> Iterator[None]:
        with self._lock, explaining_flags():
            yield

    @functools.cached_property
    def _trained(self) -> "TrainedRun":
        return opening.trained_run(self.path, self._overrides)

    def _predictor(self) -> Predictor[Any]:
        if self._opened is None:
            with self._working():
                self._opened = self._opened or self._open()
        return self._opened

    def _recogniser(self, what: str) -> "SpeechPredictor":
        if (predictor := self._predictor()).card["predictor"] != "speech":
            raise UsageError(f"{what} is for asr, and {self.path} is {self.recipe}.")
        return cast("SpeechPredictor", predictor)

    def _open(self) -> Predictor[Any]:
        if is_export(self.path):
            return opening.exported_predictor(self.path, self._overrides)
        return opening.own_predictor(self._trained)

    def _with_keywords(self, inputs: Any, words: Any, predicates: Any) -> Any:
        """Return the dict, or the dicts, that `predict`'s keywords stand for."""
        if (inputs is _NOTHING) == (words is None):
            raise UsageError("Give either an input to predict on, or words=[...].")
        key, given = ("text", inputs) if words is None else ("words", words)
        given = given if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
        is_list = isinstance(given, list) and bool(given)
        is_many = is_list and (key == "text" or not isinstance(given[0], str))
        if predicates is None:
            return [{key: x} for x in given] if is_many else {key: given}
        if not is_many:
            return {key: given, "predicates": predicates}
        if not isinstance(predicates, Sequence) or len(predicates) != len(given):
            raise UsageError(f"Give a list of predicates for each of the {len(given)} sentences.")
        return [{key: x, "predicates": y} for x, y in zip(given, predicates, strict=True)]


def _raising(results: Generator[Any, None, None]) -> Generator[Any, None, None]:
    with contextlib.closing(results):
        for result in results:
            if isinstance(result, InputError):
                raise result
            yield result
