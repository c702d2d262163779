"""A list of arrays on disk, for what grows with the length of a recording."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from tfkit.files import explaining_full_disk


class Spool(Sequence[np.ndarray]):
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._entries: list[tuple[int, np.dtype[Any], tuple[int, ...]]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def append(self, array: np.ndarray) -> None:
        self._entries.append((self._file.seek(0, 2), array.dtype, array.shape))
        content = memoryview(array.tobytes())
        with explaining_full_disk(Path(tempfile.gettempdir())):
            while content:
                content = content[self._file.write(content) :]

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: Any) -> Any:
        place, dtype, shape = self._entries[index]
        self._file.seek(place)
        return np.fromfile(self._file, dtype, int(np.prod(shape))).reshape(shape)
