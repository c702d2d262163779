"""Writing a SavedModel that has been seen to give the trained model's answers."""

import dataclasses
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf

from tfkit.errors import CheckError, UsageError
from tfkit.export import replay
from tfkit.ops.kernels import portable


@dataclasses.dataclass(frozen=True)
class Serving:
    """A function from raw inputs to named outputs, and the variables and tables that it reads."""

    function: Callable[..., dict[str, tf.Tensor]]
    inputs: list[tf.TensorSpec]
    resources: list[Any]
    remark: str = ""  # What a user of the export must know.

    def trace(self) -> Any:
        """A graph of core ops, which takes any shape without compiling."""
        with portable():
            return tf.function(self.function, autograph=False).get_concrete_function(*self.inputs)


def export(serving: Serving, probes: list[dict[str, Any]], out: Path) -> None:
    """Write `out` only if a new process answers `probes`, batches as lists, as this one does."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} already exists, and is left as it is. Choose another --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    function = serving.trace()
    module = tf.Module()
    module.resources = serving.resources
    with tempfile.TemporaryDirectory(prefix=".export-", dir=out.parent) as scratch:
        folder = Path(scratch) / "model"
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, str(folder), {"serving_default": function}, options)
        answers = answers_in_new_process(folder, probes)
        for number, (probe, answer) in enumerate(zip(probes, answers, strict=True), start=1):
            if answer != replay.answer(function, probe):
                raise CheckError(
                    f"The export and the trained model disagree on test batch {number}, so nothing "
                    "was written. Please report this, with your TensorFlow version."
                )
        folder.replace(out)


def answers_in_new_process(folder: Path, batches: list[dict[str, Any]]) -> list[dict[str, Any]]:
    done = subprocess.run(
        [sys.executable, "-P", replay.__file__, str(folder)],
        input=json.dumps(batches),
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise CheckError(f"The export does not run in a new process: {cause}")
    answers: list[dict[str, Any]] = json.loads(done.stdout)
    return answers
