"""Audio that is read a block at a time, wherever it comes from."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

BLOCK = 1 << 17  # The samples of each channel that are read from a file at once.
RATES = range(1000, 768_001)
MOST_CHANNELS = 8  # Of audio that is not from a file.
NO_SOUND = "it holds no sound. Record or copy it again"
NOT_FINITE = "it holds NaN or infinity. Write it again"


class Undecodable(Exception):
    """Its message is the cause and the remedy. Whoever catches it knows the place."""


class Sound(NamedTuple):
    rate: int
    channels: int
    blocks: Iterator[np.ndarray]  # Each is float32 [time, channels].
    seconds: float = math.inf  # Of its whole file, where that is known before it is read.


def no_such_channel(channels: int) -> str:
    return f"its last channel is {channels - 1}. Count channels from 0"
