"""The commands that only a speech recogniser has."""

import contextlib
import json
import logging
import os
import queue
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer

import tfkit
from tfkit.cli import options, terminal
from tfkit.cli.results import Printer
from tfkit.corpora.speech.audio.sound import BLOCK
from tfkit.corpora.text import STANDARD_INPUT, Place
from tfkit.display import counted
from tfkit.errors import UsageError
from tfkit.files import replacing
from tfkit.inference.predictor import Given
from tfkit.inference.speech import subtitles
from tfkit.inference.speech.results import LEAST_CONFIDENCE
from tfkit.runs.settings import parse_assignments

_log = logging.getLogger(__name__)
_CHUNKS_HELD = 512
Subtitles = Annotated[
    Literal["srt", "vtt"] | None,
    typer.Option("--format", case_sensitive=False, help="Write subtitles: SubRip or WebVTT."),
]


def listen(
    path: options.RunOrExport,
    audio: Annotated[
        str, typer.Argument(metavar="AUDIO", help="A recording, or - for standard input.")
    ] = "-",
    rate: Annotated[
        int | None,
        typer.Option(metavar="HZ", help="The rate of raw 16-bit little-endian samples."),
    ] = None,
    channels: Annotated[
        int | None, typer.Option(min=1, max=64, help="How many channels raw samples have.")
    ] = None,
    channel: options.Channel = None,
    assignments: options.Decoding = None,
    times: Annotated[bool, typer.Option("--times", help="Show word times.")] = False,
    confidence: Annotated[
        bool, typer.Option("--confidence", help="Show each word's probability.")
    ] = False,
    form: Subtitles = None,
    as_json: options.AsJson = False,
    _: options.Plugins = None,
) -> None:
    """Print each utterance as it ends, from WAV or raw samples on standard input."""
    options.refuse_beside(form, {"--json": as_json, "--confidence": confidence, "--times": times})
    chosen, name = options.channel_of(channel), STANDARD_INPUT if audio == "-" else audio
    source: Path | Iterator[bytes] = Path(audio)
    if audio == "-" and sys.stdin.isatty():
        raise UsageError("No audio is piped in. Try: arecord -f cd | tfkit listen RUN")
    if audio == "-" or Path(audio).is_fifo():
        source = _read_ahead(0 if audio == "-" else os.open(audio, os.O_RDONLY))
    run = tfkit.Run(path, parse_assignments(assignments))
    heard = run.listen(Given(Place(name, 0), source), rate, channels=channels, channel=chosen)
    times = times or run.settings.get("decoding", {}).get("word_times", False)
    printer, number = Printer(as_json=as_json, confidence=confidence, times=times), 1
    _log.info("Listening.")
    sys.stdout.write(subtitles.header(form) if form else "")
    for result in heard:
        if form:
            cues = subtitles.cues_of(result.words, result.segments, result.channel)
            terminal.print_corpus("".join(subtitles.blocks(cues, form, number, chosen == "each")))
            number += len(cues)
            sys.stdout.flush()
        else:
            printer.show_utterance(result)


def _read_ahead(descriptor: int) -> Iterator[bytes]:
    """Begin reading now, since a microphone's sound is lost while the model loads or works."""
    held: queue.Queue[bytes | OSError] = queue.Queue(_CHUNKS_HELD)

    def read() -> None:
        try:
            while chunk := os.read(descriptor, BLOCK // 4):
                held.put(chunk)
            held.put(b"")
        except OSError as error:
            held.put(error)

    def chunks() -> Iterator[bytes]:
        with contextlib.suppress(KeyboardInterrupt):  # The last utterance is still given.
            while chunk := held.get():
                if isinstance(chunk, OSError):
                    raise chunk
                yield chunk

    threading.Thread(target=read, name="tfkit-listen", daemon=True).start()
    return chunks()


def align(
    path: options.RunOrExport,
    audio: Annotated[Path, typer.Argument(metavar="AUDIO", help="A recording of any length.")],
    text: Annotated[Path, typer.Argument(metavar="TEXT", help="A file of what is said in it.")],
    channel: Annotated[
        int | None, typer.Option(min=0, help="The channel to hear, from 0; else their mean.")
    ] = None,
    manifest: Annotated[
        Path | None,
        typer.Option(metavar="FILE.jsonl", help="Also write the utterances here, to train on."),
    ] = None,
    min_confidence: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            help=f"The least confidence of an utterance in the manifest: {LEAST_CONFIDENCE}.",
        ),
    ] = None,
    assignments: options.Decoding = None,
    form: Subtitles = None,
    as_json: options.AsJson = False,
    _: options.Plugins = None,
) -> None:
    """Find when each word of a transcript is said in a recording."""
    options.refuse_beside(form, {"--json": as_json})
    if manifest is None and min_confidence is not None:
        raise UsageError("--min-confidence chooses what goes into --manifest. Give that too.")
    if manifest and manifest.exists():
        raise UsageError(f"{manifest} already exists, and is left as it is. Choose another name.")
    result = tfkit.Run(path, parse_assignments(assignments)).align(audio, text, channel=channel)
    if form:
        terminal.print_corpus(result.to_srt() if form == "srt" else result.to_vtt())
    else:
        Printer(as_json=as_json, confidence=True).show(result)
    if manifest:
        least = LEAST_CONFIDENCE if min_confidence is None else min_confidence
        records = result.to_records(least)
        if not records:
            raise tfkit.DataError(
                f"No utterance has a confidence of {least:g}, so {manifest} is not written. Check "
                "that the transcript is this recording's, or lower --min-confidence."
            )
        with replacing(manifest) as partial:
            lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
            partial.write_text("".join(lines), encoding="utf-8")
        _log.info(
            "Wrote %s to %s, and left out %d with no words or a confidence under %g "
            "(--min-confidence).",
            *(counted(len(records), "utterance"), manifest),
            *(len(result.segments) - len(records), least),
        )
