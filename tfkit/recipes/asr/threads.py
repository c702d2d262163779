"""Working on several clips at once."""

import concurrent.futures
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from tfkit import machine
from tfkit.corpora.records import in_chunks

_In = TypeVar("_In")
_Out = TypeVar("_Out")
_MOST_THREADS = 8


def side_by_side(function: Callable[[_In], _Out], items: Iterable[_In]) -> Iterator[_Out]:
    """Map in order, on all cores. One clip's ops are too small to keep them busy."""
    threads = min(machine.cores(), _MOST_THREADS)
    with concurrent.futures.ThreadPoolExecutor(threads) as pool:
        for chunk in in_chunks(items, 8 * threads):
            yield from pool.map(function, chunk)
