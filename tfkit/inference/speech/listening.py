"""Recognising audio as it arrives, an utterance at a time."""

import io
import itertools
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from tfkit.corpora.speech import audio
from tfkit.corpora.speech.audio import pipes
from tfkit.corpora.speech.audio.sound import Sound, Undecodable
from tfkit.errors import UsageError
from tfkit.inference.predictor import Given
from tfkit.inference.speech import samples
from tfkit.inference.speech.cutting import Cutter, Cutting, Piece
from tfkit.inference.speech.predictor import SpeechPredictor
from tfkit.inference.speech.results import AsrResult
from tfkit.inference.speech.sources import Channel, Source

_BYTES = bytes | bytearray | memoryview


def listen(
    predictor: SpeechPredictor, given: Given, rate: Any, channels: int | None, channel: Channel
) -> Iterator[AsrResult]:
    """Yield each utterance that has words. `rate` and `channels` describe what has no header."""
    model_rate, cutting = predictor.card["sample_rate"], Cutting.of(predictor.card)
    try:
        given = given._replace(value=_as_source(predictor, given, rate, channels))
        source = Source.of(given, None if channel == "each" else channel)
        with source.opened() as sound:
            sources = source.each_channel(sound.channels) if channel == "each" else [source]
            cutters = [Cutter(model_rate, cutting) for _ in sources]
            wanted = (
                np.column_stack([audio.mono(x, y.channel) for y in sources]) for x in sound.blocks
            )
            for block in itertools.chain(audio.resampled(wanted, sound.rate, model_rate), [None]):
                ended: list[tuple[Source, float, Piece]] = []
                for column, (own, cutter) in enumerate(zip(sources, cutters, strict=True)):
                    pieces = cutter.finish() if block is None else cutter.feed(block[:, column])
                    ended += [(own, own.start, piece) for piece in pieces]
                ended.sort(key=lambda entry: entry[2].start + len(entry[2].samples))
                results = itertools.starmap(predictor.utterance, predictor.hear(ended))
                yield from (result for result in results if result.text)
    except Undecodable as error:
        raise given.error(f"{error}.") from None


def _as_source(predictor: SpeechPredictor, given: Given, rate: Any, channels: int | None) -> Any:
    value = given.value
    if rate is not None:
        rate = samples.checked_rate(given, rate, "Give the samples in a second.")
    if isinstance(value, _BYTES) or (isinstance(value, np.ndarray) and value.dtype != object):
        value = [value]
    elif isinstance(value, io.TextIOBase):
        raise UsageError("This file is open for text. Open it with 'rb', or give sys.stdin.buffer.")
    elif hasattr(value, "read"):
        value = pipes.arriving(value)
    elif isinstance(value, os.PathLike) or predictor.is_one_input(value):
        if rate is not None or channels is not None:
            raise UsageError(f"{given.place} has its own rate and channels. Leave those out.")
        return value
    return _from_chunks(given, value, rate, channels)


def _from_chunks(
    given: Given, chunks: Iterable[Any], rate: int | None, channels: int | None
) -> Sound:
    chunks = iter(chunks)
    first = next(chunks, b"")
    chunks = itertools.chain([first], chunks)
    if isinstance(first, _BYTES):
        return pipes.read_pipe((_as_bytes(given, x) for x in chunks), rate, channels)
    if rate is None:
        raise UsageError("Chunks of samples do not say their rate. Give it, as in rate=16000.")
    sound = samples.from_chunks(given, chunks, rate)
    if channels not in (None, sound.channels):
        raise given.error(
            f"the chunks have {sound.channels} channel(s), not {channels}. Give each as "
            "[time, channels]."
        )
    return sound


def _as_bytes(given: Given, chunk: Any) -> bytes:
    if not isinstance(chunk, _BYTES):
        raise given.error(f"a {type(chunk).__name__} follows bytes. Give chunks of one kind.")
    return bytes(chunk)
