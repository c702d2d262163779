"""The commands that answer new input."""

import contextlib
import importlib
import itertools
import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer

import tfkit
from tfkit.cli import options
from tfkit.cli.results import Printer
from tfkit.cli.subtitles import write_subtitles
from tfkit.corpora.text import STANDARD_INPUT, Line, Place, lines_or_errors
from tfkit.errors import InputError, UsageError
from tfkit.export.card import read_card
from tfkit.inference.predictor import Given
from tfkit.inference.streaming import Argument
from tfkit.recipes.chatbot.config import PRETRAINED
from tfkit.runs.settings import parse_assignments

_log = logging.getLogger(__name__)


def predict(
    path: options.RunOrExport,
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT...",
            help="A text, a file with one on each line, a corpus file, or - for standard input. "
            'For srl, brackets may mark predicates: "She [left] early." For asr: an audio file, a '
            "folder of them, a manifest, or - for a path on each line.",
        ),
    ],
    assignments: options.Decoding = None,
    documents: Annotated[
        bool, typer.Option("--documents", help="For tagger and srl: each file is one text.")
    ] = False,
    times: Annotated[bool, typer.Option("--times", help="For asr: show word times.")] = False,
    confidence: Annotated[
        bool, typer.Option("--confidence", help="Show each span's or word's probability.")
    ] = False,
    form: Annotated[
        Literal["conll", "doccano", "srt", "vtt"] | None,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="For tagger: write a corpus to correct and train on, as CoNLL or as JSON lines "
            "that doccano imports. For asr: write subtitles, as SubRip or WebVTT.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write each recording's subtitles to a file here."),
    ] = None,
    channel: options.Channel = None,
    is_sorted: Annotated[
        bool,
        typer.Option(
            "--least-confident-first",
            help="Sort the results by their lowest confidence. It holds them all in memory.",
        ),
    ] = False,
    as_json: options.AsJson = False,
    _: options.Plugins = None,
) -> None:
    """Answer each input as it comes. Exits with 1 if any was bad, after answering the others."""
    run = tfkit.Run(path, parse_assignments(assignments))
    for flag, is_given in [("--confidence", confidence), ("--least-confident-first", is_sorted)]:
        if is_given and run.recipe not in ("srl", "tagger", "asr"):
            raise UsageError(f"{flag} is for srl, tagger and asr, and not {path}. Leave it out.")
    is_subtitles = form in ("srt", "vtt")
    if form and run.recipe != (owner := "asr" if is_subtitles else "tagger"):
        raise UsageError(f"--format {form} is for {owner}, and {path} is {run.recipe}. Use --json.")
    options.refuse_beside(
        form, {"--json": as_json, "--confidence": confidence and form != "doccano"}
    )
    if is_subtitles:
        options.refuse_beside(form, {"--times": times, "--least-confident-first": is_sorted})
    elif out:
        raise UsageError("--out is a folder for subtitles. Give --format srt or vtt too.")
    if documents and run.recipe not in ("srl", "tagger"):
        raise UsageError(f"--documents is for srl and tagger, and not {path}. Leave it out.")
    for flag, is_given in [("--times", times), ("--channel", channel is not None)]:
        if is_given and run.recipe != "asr":
            raise UsageError(f"{flag} is for asr, and not {path}. Leave it out.")
    times = times or run.settings.get("decoding", {}).get("word_times", False)
    printer = Printer(
        as_json=as_json, confidence=confidence, times=times, form=form, documents=documents
    )
    arguments = [Argument(text, documents) for text in inputs]
    results = run.stream(arguments, channel=options.channel_of(channel), errors="return")
    with contextlib.closing(results):
        answers = printer.without_errors(results)
        if form == "srt" or form == "vtt":
            write_subtitles(answers, form, out)
        for result in tfkit.results.least_confident_first(answers) if is_sorted else answers:
            printer.show(result)
    raise typer.Exit(1 if printer.errors else 0)


def chat(
    path: options.RunOrExport,
    best: Annotated[
        int | None, typer.Option(metavar="N", help="Show the N best replies, with their scores.")
    ] = None,
    assignments: options.Decoding = None,
    as_json: options.AsJson = False,
    _: options.Plugins = None,
) -> None:
    """Talk to a chatbot, at a prompt or through a pipe. An empty line starts a new conversation."""
    tfkit.configure_process(allocator=False, inline_ops=not is_pretrained(path))
    if tfkit.Run(path).recipe != "chatbot":
        raise UsageError(f"{path} is not a chatbot's run. Use tfkit predict.")
    n_best = {} if best is None else {"decoding.n_best": best}
    run = tfkit.load(path, parse_assignments(assignments) | n_best)
    printer, is_typed = Printer(as_json=as_json), sys.stdin.isatty()
    conversation = run.conversation()
    for line in _typed_lines() if is_typed else lines_or_errors(STANDARD_INPUT, strip=True):
        if isinstance(line, InputError):
            printer.show(line)
        elif not line.text:
            conversation.turns.clear()
        else:
            try:
                printer.show(conversation.say(Given(*line)))
            except InputError as error:
                printer.show(error)
    raise typer.Exit(1 if printer.errors and not is_typed else 0)


def is_pretrained(path: Path) -> bool:
    """Only so large a chatbot gains from threads, which are fixed before TensorFlow opens it."""
    return (path / PRETRAINED).is_dir() or bool((read_card(path) or {}).get("is_pretrained"))


def _typed_lines() -> Iterator[Line]:
    with contextlib.suppress(ImportError):  # It gives `input` editing and history, where it exists.
        importlib.import_module("readline")
    _log.info("Type a message. An empty line starts afresh, and Ctrl-D leaves.")
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        for number in itertools.count(1):
            yield Line(Place("input", number), input("> ").strip())
    print(file=sys.stderr)
