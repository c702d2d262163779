"""Printing results: as JSON lines for programs, or as a title and labelled rows for people."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from tfkit import results
from tfkit.cli import terminal
from tfkit.display import marked
from tfkit.errors import InputError
from tfkit.inference.tagging.correction import to_conll, to_doccano

_log = logging.getLogger(__name__)
R = TypeVar("R", bound=results.Result)


class _Entry(NamedTuple):
    data: dict[str, Any]
    title: str
    rows: list[tuple[str, str]]


class Printer:
    def __init__(
        self,
        *,
        as_json: bool,
        confidence: bool = False,
        times: bool = False,
        form: str | None = None,
        documents: bool = False,
    ) -> None:
        self._as_json, self._confidence, self._times = as_json, confidence, times
        self._write = {"conll": to_conll, "doccano": to_doccano}.get(form or "")
        self._documents = documents
        self.errors = 0

    def without_errors(self, found: Iterable[R | InputError]) -> Iterator[R]:
        """Show each error as it comes, and yield the results."""
        for result in found:
            if isinstance(result, InputError):
                self.show(result)
            else:
                yield result

    def show(self, result: results.Result | InputError) -> None:
        """Print at once, since the reader may wait for this answer before it sends more."""
        if isinstance(result, InputError):
            self.errors += 1
            _log.error("%s", result)
            if self._as_json:  # A program pairs the lines that it sends with those that it gets.
                terminal.print_json({"source": result.place, "error": str(result)})
        elif self._write and isinstance(result, results.TaggerResult):
            try:
                terminal.print_corpus(self._write(result))
            except InputError as error:
                self.show(error)
        else:
            for entry in self._entries(result):
                self._print(entry)
        sys.stdout.flush()

    def show_utterance(self, result: results.AsrResult) -> None:
        channel = "" if result.channel is None else f" channel {result.channel}"
        title = f"{_stretch(result.segments[0])}{channel}: {result.text}"
        self._print(self._transcript(result)._replace(title=title))
        sys.stdout.flush()

    def _print(self, entry: _Entry) -> None:
        if self._as_json:
            terminal.print_json(entry.data)
        else:
            terminal.print_rows(entry.title, entry.rows)

    def _entries(self, result: results.Result) -> Iterator[_Entry]:
        match result:
            case results.TaggerResult():
                yield self._sentence(result)
            case results.SrlResult():
                yield from (self._frame(result, frame) for frame in result.frames)
                if not result.frames:
                    _log.info("%s: no predicate was found.", result.source)
            case results.Alignment():
                entry = self._transcript(result)
                extra = [
                    {"text": x.text, "start": x.start, "end": x.end} for x in result.untranscribed
                ]
                data = entry.data | {"unspellable": result.unspellable, "untranscribed": extra}
                yield _Entry(data, result.source, entry.rows)
            case results.AsrResult():
                yield self._transcript(result)
            case results.ChatResult():
                best = [{"reply": x.text, "score": x.score} for x in result.best]
                rows = [(_digits(x.score), x.text) for x in result.best]
                data = {"prompt": result.prompt, "reply": result.text, "best": best}
                yield _Entry(data, result.text, rows if len(rows) > 1 else [])
            case results.Seq2SeqResult():
                rows = [(_digits(x.score), x.text) for x in result.best]
                data = {"source": result.source, **result.to_dict()}
                yield _Entry(data, result.text, rows if len(rows) > 1 else [])
            case results.CustomResult():
                shown = (
                    f"{k}: {json.dumps(x, ensure_ascii=False)}" for k, x in result.outputs.items()
                )
                yield _Entry({"source": result.source, **result.outputs}, ", ".join(shown), [])

    def _sentence(self, result: results.TaggerResult) -> _Entry:
        data = self._words(result, result.words, result)
        data["sentences"] = result.sentences
        if result.marks_spans:
            data["spans"] = self._spans(result, result.spans, "label")
            rows = self._rows(data["spans"], "label")
        else:
            each_word = zip(result.tags, result.words, result.confidences, strict=True)
            rows = [(tag, self._with_confidence(word, x)) for tag, word, x in each_word]
        title = " ".join(result.words)
        if result.label is not None:
            data["label"] = result.label
            data |= {"label_confidence": result.label_confidence} if self._confidence else {}
            rows.insert(
                0, ("(label)", self._with_confidence(result.label, result.label_confidence))
            )
        return _Entry(data, title, rows)

    def _frame(self, result: results.SrlResult, frame: results.Frame) -> _Entry:
        """Its words are those that the model read, and positions count from the first of them."""
        first, words = frame.passage[0], result.words[slice(*frame.passage)]
        position = frame.predicate.start - first
        roles = self._spans(result, frame.spans, "role", first)
        data = self._words(result, words, frame) | {"predicate": position, "roles": roles}
        if self._documents:  # A copy of it for each predicate would grow with its square.
            del data["text"]
        data |= {"predicate_confidence": frame.predicate.confidence} if self._confidence else {}
        return _Entry(data, marked(words, position), self._rows(roles, "role"))

    def _transcript(self, result: results.AsrResult) -> _Entry:
        words = [
            {"word": x.word, "start": x.start, "end": x.end, **self._asked(x.confidence)}
            for x in result.words
        ]
        rows = [
            (_stretch(x), self._with_confidence(x.word, x.confidence))
            for x in (result.words if self._times or self._confidence else ())
        ]
        segments = [
            {"text": x.text, "start": x.start, "end": x.end, **self._asked(x.confidence)}
            for x in result.segments
        ]
        data: dict[str, Any] = {"audio": result.source, "text": result.text, "words": words}
        data |= {"segments": segments} | (
            {} if result.channel is None else {"channel": result.channel}
        )
        return _Entry(data, f"{result.source}: {result.text}", rows)

    def _words(
        self,
        result: results.TaggerResult | results.SrlResult,
        words: tuple[str, ...],
        tagged: results.TaggerResult | results.Frame,
    ) -> dict[str, Any]:
        data = {"source": result.source, "text": result.text, "words": words}
        return {**data, "tags": tagged.tags, **self._asked(tagged.confidences)}

    def _spans(
        self,
        result: results.TaggerResult | results.SrlResult,
        spans: Iterable[results.Span],
        key: str,
        first: int = 0,
    ) -> list[dict[str, Any]]:
        """Here a span's `text` is its words joined by spaces, and not a slice of the input."""
        return [
            {
                **{key: x.label, "start": x.start - first, "stop": x.stop - first},
                "text": " ".join(result.words[x.start : x.stop]),
                **{"start_char": x.start_char, "end_char": x.end_char, **self._asked(x.confidence)},
            }
            for x in spans
        ]

    def _rows(self, spans: list[dict[str, Any]], key: str) -> list[tuple[str, str]]:
        return [(x[key], self._with_confidence(x["text"], x.get("confidence"))) for x in spans]

    def _asked(self, confidence: Any) -> dict[str, Any]:
        return {"confidence": confidence} if self._confidence else {}

    def _with_confidence(self, text: str, confidence: float | None) -> str:
        """It goes before the text, where it lines up."""
        return f"{_digits(confidence)}  {text}" if self._confidence else text


def _stretch(timed: results.Word | results.Segment) -> str:
    return f"{_digits(timed.start)}-{_digits(timed.end)}"


def _digits(value: float | None) -> str:
    return "?" if value is None else f"{value:.2f}"
