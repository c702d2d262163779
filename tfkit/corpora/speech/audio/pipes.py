"""WAV or raw PCM from a pipe, read as it arrives."""

import io
import itertools
import struct
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

import numpy as np
import soundfile

from tfkit.corpora.speech.audio.sound import BLOCK, NO_SOUND, NOT_FINITE, RATES, Sound, Undecodable

# By a WAV header's format tag and bits.
_SUBTYPES = {
    **{(1, 8): "PCM_U8", (1, 16): "PCM_16", (1, 24): "PCM_24", (1, 32): "PCM_32"},
    **{(3, 32): "FLOAT", (3, 64): "DOUBLE", (6, 8): "ALAW", (7, 8): "ULAW"},
}
_EXTENSIBLE = 0xFFFE
_MOST_HEADER_BYTES = 1 << 24
# A program that cannot know the length gives 0, or about the most that it can.
_KNOWN_SIZES = range(1, 0x7FFF0000)
_COMPRESSED = (b"fLaC", b"OggS", b"ID3\x03", b"ID3\x04", b"\x1aE\xdf\xa3", b"FORM", b".snd")
_AS_WAV = "Send WAV, as from ffmpeg -i INPUT -f wav -"


class _Layout(NamedTuple):
    rate: int
    channels: int
    encoding: tuple[int, int] = (1, 16)


def arriving(file: IO[bytes]) -> Iterator[bytes]:
    """Yield whatever a binary file has, without waiting for a full block."""
    read = getattr(file, "read1", file.read)
    while chunk := read(BLOCK):
        yield chunk


def read_pipe(chunks: Iterable[bytes], rate: int | None, channels: int | None) -> Sound:
    """The bytes are WAV, or else 16-bit little-endian samples of the given rate and channels."""
    chunks, held = iter(chunks), bytearray()

    def take(count: int) -> bytes:
        while len(held) < count and (chunk := next(chunks, None)) is not None:
            held.extend(chunk)
        taken = bytes(held[:count])
        del held[:count]
        return taken

    start, size = take(12), 0
    if not start:
        raise Undecodable(NO_SOUND)
    if start[:4] in (b"RIFF", b"RF64") and start[8:] == b"WAVE":
        layout = None
        while len(heading := take(8)) == 8:
            size = int.from_bytes(heading[4:], "little")
            if heading[:4] == b"data" or size > _MOST_HEADER_BYTES:
                break
            content = take(size + size % 2)
            layout = _layout(content) if heading[:4] == b"fmt " else layout
        if layout is None or heading[:4] != b"data":
            raise Undecodable(f"its WAV header is damaged. {_AS_WAV}")
        if rate not in (None, layout.rate) or channels not in (None, layout.channels):
            raise Undecodable(
                f"its WAV header says {layout.rate} Hz and {layout.channels} channel(s). Leave "
                "out the rate and the number of channels"
            )
    elif start[:4] in _COMPRESSED or start[4:8] == b"ftyp":
        raise Undecodable(f"it is neither WAV nor raw samples. {_AS_WAV}")
    elif rate is None:
        raise Undecodable(f"it has no WAV header. {_AS_WAV}, or give the rate of 16-bit samples")
    else:
        layout = _Layout(rate, channels or 1)
        held[:0] = start
    rest = itertools.chain([bytes(held)], chunks)
    data = _first_bytes(rest, size) if size in _KNOWN_SIZES else rest
    return Sound(layout.rate, layout.channels, _decoded(data, layout))


def _layout(content: bytes) -> _Layout:
    tag, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", content.ljust(16, b"\0"))
    tag = int.from_bytes(content[24:26], "little") if tag == _EXTENSIBLE else tag
    if (tag, bits) not in _SUBTYPES or rate not in RATES or not 0 < channels <= 64:
        raise Undecodable(f"this kind of WAV cannot be read from a pipe. {_AS_WAV}")
    return _Layout(rate, channels, (tag, bits))


def _first_bytes(chunks: Iterator[bytes], count: int) -> Iterator[bytes]:
    """Tags may follow the samples. Anything larger is sound, which must not be lost unseen."""
    extra = 0
    for chunk in chunks:
        yield chunk[:count]
        extra, count = extra + max(0, len(chunk) - count), max(0, count - len(chunk))
        if extra > BLOCK or (extra and b"WAVEfmt " in chunk[-extra:]):
            raise Undecodable("it goes on past the length in its WAV header. Send one recording")


def _decoded(chunks: Iterable[bytes], layout: _Layout) -> Iterator[np.ndarray]:
    width, held, is_empty = layout.channels * layout.encoding[1] // 8, b"", True
    for chunk in chunks:
        held += chunk
        if whole := len(held) // width * width:
            block, _ = soundfile.read(
                io.BytesIO(held[:whole]),
                dtype="float32",
                always_2d=True,
                samplerate=layout.rate,
                channels=layout.channels,
                format="RAW",
                subtype=_SUBTYPES[layout.encoding],
                endian="LITTLE",
            )
            if not np.isfinite(block).all():
                raise Undecodable(NOT_FINITE)
            held, is_empty = held[whole:], False
            yield block
    if is_empty:
        raise Undecodable(NO_SOUND)
