"""A script that serves an ONNX export without TensorFlow: JSON batches in, JSON answers out."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

_DTYPES = {"words": object, "audio": np.float32}


def as_arrays(batch: dict[str, Any]) -> dict[str, np.ndarray]:
    return {name: np.array(x, _DTYPES.get(name, np.int32)) for name, x in batch.items()}


if __name__ == "__main__":
    sys.modules["tensorflow"] = None  # type: ignore[assignment]  # Any import of it now fails.
    sys.path.insert(0, str(Path(__file__).parents[3]))  # The very tfkit that wrote the export.
    from tfkit.export.loading import open_export

    backend, _ = open_export(Path(sys.argv[1]))
    answers = (backend(as_arrays(batch)) for batch in json.load(sys.stdin))
    json.dump([{name: x.tolist() for name, x in each.items()} for each in answers], sys.stdout)
