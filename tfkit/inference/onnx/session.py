"""A graph in ONNX Runtime, on the CPU and with no telemetry."""

import importlib
import os
from pathlib import Path

from tfkit import machine
from tfkit.inference.backend import Arrays

# Its official builds send events to their maker, unless this is set before they start.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
onnxruntime = importlib.import_module("onnxruntime")

_ONLY_FATAL = 4  # Errors are raised, so they need not be logged too.


class Session:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _ONLY_FATAL
        options.enable_mem_pattern = False  # It would keep a plan for each shape that it has seen.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.intra_op_num_threads = machine.cores()  # By itself it would count the host's.
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, inputs: Arrays) -> Arrays:
        return dict(zip(self._outputs, self._session.run(self._outputs, inputs), strict=True))
