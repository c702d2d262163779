"""Encoded examples in a file, of which memory holds only the shapes."""

import array
import io
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO

import numpy as np

# All examples have the same fields, each with one numeric dtype and one rank.
Example = Mapping[str, np.ndarray]


def write_examples(examples: Iterable[Example], file: IO[bytes]) -> None:
    """Their bytes end to end, then an index, then the index's place."""
    shapes: dict[str, array.array[int]] = {}
    dtypes: dict[str, np.dtype] = {}
    count = 0
    for example in examples:
        count += 1
        for name, field in example.items():
            shapes.setdefault(name, array.array("i")).extend(field.shape)
            file.write(field.astype(dtypes.setdefault(name, field.dtype), copy=False).tobytes())
    index = {name: np.reshape(flat, (count, len(flat) // count)) for name, flat in shapes.items()}
    index |= {f"dtype of {name}": np.zeros(0, dtype) for name, dtype in dtypes.items()}
    place, packed = file.tell(), io.BytesIO()
    np.savez(packed, allow_pickle=False, **index)
    file.write(packed.getvalue() + place.to_bytes(8))
    file.flush()


class ExampleStore:
    """Reads what `write_examples` wrote, and closes the file when it is freed."""

    def __init__(self, file: IO[bytes]) -> None:
        weakref.finalize(self, file.close)
        self._file, self._reading = file, threading.Lock()
        file.seek(-8, io.SEEK_END)
        file.seek(place := int.from_bytes(file.read()))
        with np.load(io.BytesIO(file.read()[:-8])) as index:
            names = index.files[: len(index.files) // 2]
            self.shapes: dict[str, np.ndarray] = {name: index[name] for name in names}  # [N, rank]
            self.dtypes = {name: index[f"dtype of {name}"].dtype for name in names}
        sizes = [self.dtypes[n].itemsize * self.shapes[n].prod(axis=1, dtype=int) for n in names]
        self._starts = np.concatenate([[0], np.sum(sizes, axis=0).cumsum()])
        if self._starts[-1] != place:
            raise ValueError(f"The index counts {self._starts[-1]} bytes, and there are {place}.")

    @classmethod
    def temporary(cls, examples: Iterable[Example]) -> "ExampleStore":
        try:
            file = tempfile.TemporaryFile()  # noqa: SIM115
            write_examples(examples, file)
        except OSError as error:
            error.add_note(
                f"Examples are kept in {tempfile.gettempdir()}. Set TMPDIR to move them."
            )
            raise
        return cls(file)

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __iter__(self) -> Iterator[Example]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, example: int) -> Example:
        with self._reading:
            self._file.seek(self._starts[example])
            content = self._file.read(self._starts[example + 1] - self._starts[example])
        fields, offset = {}, 0
        for name, dtype in self.dtypes.items():
            fields[name] = np.ndarray(self.shapes[name][example].tolist(), dtype, content, offset)
            offset += fields[name].nbytes
        return fields

    def padded(
        self, places: Mapping[int, int], rows: int, shapes: Sequence[Sequence[int]]
    ) -> dict[str, np.ndarray]:
        """A batch with example `places[i]` in row i, and zeros everywhere else."""
        batch = {
            name: np.zeros((rows, *shape), dtype)
            for (name, dtype), shape in zip(self.dtypes.items(), shapes, strict=True)
        }
        for row, example in places.items():
            for name, values in self[example].items():
                batch[name][row, ...][tuple(map(slice, values.shape))] = values
        return batch
