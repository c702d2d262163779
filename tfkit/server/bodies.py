"""A request's body as inputs. Each is a `Given`, which no predictor takes for a file's name."""

import asyncio
import contextlib
import json
import os
import tempfile
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from python_multipart.multipart import parse_options_header
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message

from tfkit.corpora.speech import audio
from tfkit.corpora.speech.audio.sound import MOST_CHANNELS, Sound
from tfkit.corpora.speech.utterance import Clip
from tfkit.corpora.text import FROM_PYTHON, Place
from tfkit.errors import DataError, InputError
from tfkit.inference.predictor import Given
from tfkit.inference.speech.sources import Source
from tfkit.server.batching import Job

MEGABYTE = 1_000_000
MOST_INPUTS = 1000
_SECONDS_TO_SEND = 60
_HOW_TO_SEND = "Send a WAV, FLAC, MP3 or OGG file, as with curl --data-binary @FILE"
_BODY = Place("the body", 0)
# With this ending, what libsndfile cannot read goes on to PyAV.
_UPLOAD = Clip(Path("upload.mp4"))


class Body(NamedTuple):
    job: Job
    is_list: bool = False


def within_limits(request: Request, most_bytes: int) -> Request:
    """Return a request whose body fails to be read if it is too large, or too slow to come."""
    deadline, received = asyncio.get_running_loop().time() + _SECONDS_TO_SEND, 0

    def require_room(size: int) -> None:
        if size > most_bytes:
            raise HTTPException(
                413,
                f"The body is over the limit of {most_bytes / MEGABYTE:g} MB. Send it in parts, or "
                "serve with a higher --max-megabytes.",
            )

    async def receive() -> Message:
        nonlocal received
        try:
            async with asyncio.timeout_at(deadline):
                message = await request.receive()
        except TimeoutError:
            raise HTTPException(408, f"The body took over {_SECONDS_TO_SEND} s to come.") from None
        require_room(received := received + len(message.get("body", b"")))
        return message

    require_room(int(request.headers.get("content-length", 0)))
    return Request(request.scope, receive)


@contextlib.asynccontextmanager
async def text_in(request: Request) -> AsyncIterator[Body]:
    _refuse_options(request)
    if (kind := _media_type(request)) not in ("text/plain", "application/json"):
        raise HTTPException(
            415, "Send the header Content-Type: text/plain for a text, or application/json."
        )
    charset = parse_options_header(request.headers["content-type"].lower())[1].get(b"charset")
    if charset not in (None, b"utf-8", b"utf8", b"us-ascii"):
        raise HTTPException(415, "The body's charset is not UTF-8. Encode it as that.")
    try:
        text = (await request.body()).decode("utf-8-sig")
        value = text if kind == "text/plain" else json.loads(text)
    except UnicodeError:
        raise HTTPException(400, "The body is not UTF-8. Encode it as that.") from None
    except (RecursionError, ValueError) as error:
        remedy = "Correct it, or send it as text/plain."
        raise HTTPException(400, f"The body is not JSON ({error}). {remedy}") from None
    if not isinstance(value, list):
        yield Body(lambda: [Given(_BODY, value)])
        return
    if len(value) > MOST_INPUTS:
        raise HTTPException(413, f"A list may have {MOST_INPUTS:,} inputs. Send it in parts.")
    inputs = [Given(Place(f"inputs{FROM_PYTHON}", i), x) for i, x in enumerate(value, start=1)]
    yield Body(lambda: inputs, is_list=True)


@contextlib.asynccontextmanager
async def audio_in(request: Request) -> AsyncIterator[Body]:
    """A large upload waits on the disk, and is decoded as it is heard."""
    _refuse_options(request, "channel")
    number = request.query_params.get("channel")
    if number is not None and number not in map(str, range(MOST_CHANNELS)):
        raise HTTPException(400, f"The channel is a number from 0 to {MOST_CHANNELS - 1}.")
    channel = None if number is None else int(number)
    async with _upload_in(request) as file:
        yield Body(lambda: [Given(_BODY, Source.of(Given(_BODY, _sound_in(file)), channel))])


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _refuse_options(request: Request, *known: str) -> None:
    if request.scope["query_string"] and (unknown := request.query_params.keys() - known):
        raise HTTPException(400, f"There is no parameter {min(unknown)!r}. Leave it out.")
    if request.headers.get("content-encoding", "identity") != "identity":
        raise HTTPException(415, "The body has a Content-Encoding. Send it uncompressed.")


@contextlib.asynccontextmanager
async def _upload_in(request: Request) -> AsyncIterator[Any]:
    remedy = "Send a recording's bytes as the body, or as the one field of a form."
    if (kind := _media_type(request)) in ("text/plain", "application/json"):
        raise HTTPException(415, f"This model takes audio, and opens no file by name. {remedy}")
    if kind == "multipart/form-data":
        async with request.form() as form:
            fields = [field for _, field in form.multi_items()]
            if len(fields) != 1 or not isinstance(fields[0], UploadFile):
                raise HTTPException(
                    400, f"The form should have one file and no other field. {remedy}"
                )
            yield fields[0].file
        return
    with tempfile.SpooledTemporaryFile(MEGABYTE) as file:
        async for chunk in request.stream():
            file.write(chunk)
        yield file


def _sound_in(file: Any) -> Sound:
    def refusal(cause: str) -> InputError:
        return Given(_BODY, None).error(f"{cause}.")

    def header_and_blocks() -> Iterator[Sound | np.ndarray]:
        """The decoder stays open, and explains its faults, for as long as blocks are taken."""
        if not file.seek(0, os.SEEK_END):
            raise refusal(f"it is empty. {_HOW_TO_SEND}")
        file.seek(0)
        sound = None
        try:
            with audio.opened(_UPLOAD, content=file) as sound:
                if sound.channels > MOST_CHANNELS:
                    raise refusal(f"it has over {MOST_CHANNELS} channels. Mix it down")
                yield sound
                left = audio.MAX_SECONDS * sound.rate
                for block in sound.blocks:
                    if (left := left - len(block)) < 0:
                        raise refusal(f"it is over {audio.MAX_SECONDS} s long. Send it in parts")
                    yield block
        except InputError:
            raise
        except DataError as error:  # Its remedy would be for a file that has a name.
            if sound and isinstance(error, audio.UnreadableAudio):
                raise refusal(f"{error.cause.partition('. ')[0]}. Check the recording") from None
            raise refusal(
                f"it is damaged, or not audio. {_HOW_TO_SEND}. For M4A or video, the server needs "
                "its video extra"
            ) from None

    parts: Iterator[Any] = header_and_blocks()
    header: Sound = next(parts)
    return header._replace(blocks=parts)
