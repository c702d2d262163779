"""Writing a SavedModel that has been seen to give the trained model's answers."""

import contextlib
import shutil
import uuid
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit import files
from tfkit.errors import CheckError
from tfkit.export import replay
from tfkit.export.card import write_card
from tfkit.export.readme import Tensor, write_readme
from tfkit.export.serving import Serving
from tfkit.export.staging import Lists, answers_of, staged


def export(serving: Serving, probes: list[Lists], out: Path) -> None:
    """Write `out` only if a new process answers `probes` as this one does."""
    signatures = serving.signatures()
    with staged(out) as folder:
        save(serving.resources, signatures, folder)
        write_card(card := serving.card | {"format": "SavedModel"}, folder)
        calls = [(name, probe) for probe in probes for name in signatures]
        for (name, probe), answer in zip(calls, in_new_process(folder, calls), strict=True):
            with tf.device("CPU:0"):  # As in the new process. A GPU's products are less exact.
                expected = replay.answer(signatures[name], probe)
            if not _agree(answer, expected):
                raise CheckError(
                    f"The export and the trained model disagree on test batch "
                    f"{probes.index(probe) + 1}, so nothing was written. Please report this, with "
                    "your TensorFlow version."
                )
        write_readme(card, _tables(signatures["serving_default"]), folder)


def _tables(function: Any) -> dict[str, list[Tensor]]:
    inputs = {x.name: x for x in tf.nest.flatten(function.structured_input_signature)}
    return {
        f"{side} of `serving_default`": [
            Tensor(name, x.dtype.name, ["..."] if x.shape.rank is None else x.shape.as_list())
            for name, x in tensors.items()
        ]
        for side, tensors in [("Inputs", inputs), ("Outputs", function.structured_outputs)]
    }


def save(resources: list[Any], signatures: dict[str, Any], folder: Path) -> None:
    """TensorFlow writes to memory, since it reports a full disk in many ways."""
    module, memory = tf.Module(), f"ram://tfkit-export-{uuid.uuid4().hex}"
    module.resources = resources
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    try:
        tf.saved_model.save(module, memory, signatures, options)
        _copy(memory, folder)
    finally:
        with contextlib.suppress(tf.errors.NotFoundError):
            tf.io.gfile.rmtree(memory)


def _copy(source: str, target: Path) -> None:
    if tf.io.gfile.isdir(source):
        target.mkdir()
        for name in tf.io.gfile.listdir(source):
            _copy(f"{source}/{name}", target / name)
        return
    with (
        tf.io.gfile.GFile(source, "rb") as file,
        files.replacing(target) as partial,
        partial.open("wb") as copy,
    ):
        shutil.copyfileobj(file, copy)


def in_new_process(folder: Path, calls: list[tuple[str, Lists]]) -> list[Lists]:
    """Return the answer to each signature's batch, from a process that cannot import tfkit."""
    return answers_of(replay.__file__, folder, calls)


def _agree(one: Lists, other: Lists) -> bool:
    """Another number of threads adds in another order, so floats may differ by their rounding."""
    pairs = [(np.asarray(one[name]), np.asarray(other[name])) for name in other]
    return all(
        a.shape == b.shape and np.allclose(a, b, rtol=0, atol=1e-3)
        if a.dtype.kind == "f"
        else np.array_equal(a, b)
        for a, b in pairs
    )
