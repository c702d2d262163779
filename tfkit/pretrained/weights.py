"""Reads a safetensors file into Keras layers, one weight at a time."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from tfkit.errors import DataError

_OTHER_ENDINGS = {
    ".gamma": ".weight",
    ".beta": ".bias",
    ".parametrizations.weight.original0": ".weight_g",
    ".parametrizations.weight.original1": ".weight_v",
}


class Weights:
    def __init__(self, file: Any, prefix: str) -> None:
        """A weight is found by its name with or without `prefix`."""
        self._file = file
        self._keys = {_usual(key.removeprefix(prefix)): key for key in file.keys()}  # noqa: SIM118

    def __contains__(self, name: str) -> bool:
        return name in self._keys

    def read(self, name: str, shape: Sequence[int | None]) -> np.ndarray:
        """Return a weight as float32. A None in `shape` allows any size."""
        if name not in self._keys:
            raise ValueError(f"it has no {name}")
        weight = self._file.get_tensor(self._keys[name])
        if weight.ndim != len(shape) or any(
            size == 0 or wanted not in (None, size)
            for size, wanted in zip(weight.shape, shape, strict=True)
        ):
            raise ValueError(f"{name} has the shape {list(weight.shape)}, not {list(shape)}")
        return np.asarray(weight, np.float32)

    def assign(self, layer: Any, name: str, *, has_bias: bool = True) -> None:
        """Give a dense or normalising layer the weight and bias of PyTorch's module `name`."""
        weight, bias = layer.weights
        outputs = math.prod(bias.shape)
        inputs = [math.prod(weight.shape) // outputs] if weight.ndim > 1 else []
        weight.assign(self.read(f"{name}.weight", [outputs, *inputs]).T.reshape(weight.shape))
        if has_bias:
            bias.assign(self.read(f"{name}.bias", [outputs]).reshape(bias.shape))


@contextlib.contextmanager
def opened_weights(path: Path, prefix: str = "") -> Iterator[Weights]:
    """Open a safetensors file. A missing or misshapen weight is a `DataError` naming it."""
    try:
        with safetensors.safe_open(path, framework="np") as file:
            yield Weights(file, prefix)
    except (TypeError, ValueError, safetensors.SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise DataError(
            f"{path} is damaged, or does not fit its config.json: {cause}. Restore both files."
        ) from error


def _usual(name: str) -> str:
    for ending, usual in _OTHER_ENDINGS.items():
        if name.endswith(ending):
            return name.removesuffix(ending) + usual
    return name
