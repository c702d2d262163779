"""Results on standard output, and everything else on standard error."""

import json
import logging
import os
import re
import sys
import warnings
from collections.abc import Mapping
from typing import Any

import rich.box
import rich.console
import rich.table
import rich.text

from tfkit.runs.recipe import Evaluation, Prediction

# Control characters and direction overrides in a corpus would otherwise act on the terminal.
_ACTIVE = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)


def start_logging() -> logging.Logger:
    log = logging.getLogger("tfkit")
    log.handlers, log.propagate = [_StandardError()], False
    log.setLevel(logging.INFO)
    warnings.showwarning = lambda message, *_, **__: log.warning("%s", message)
    return log


def import_tensorflow_quietly() -> None:
    """Its start-up notices ignore the log level. Setting TF_CPP_MIN_LOG_LEVEL shows them."""
    if "TF_CPP_MIN_LOG_LEVEL" in os.environ:
        return
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    standard_error = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        import tensorflow as tf

        tf.config.list_physical_devices()
        tf.get_logger().setLevel(logging.ERROR)
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)


def print_json(content: Mapping[str, Any]) -> None:
    print(printable(json.dumps(content, ensure_ascii=False)))


def print_evaluation(evaluation: Evaluation) -> None:
    console = rich.console.Console()
    if evaluation.breakdown:
        table = rich.table.Table("label", box=rich.box.SIMPLE_HEAD, show_edge=False)
        for column in next(iter(evaluation.breakdown.values())):
            table.add_column(column, justify="right")
        for label, row in evaluation.breakdown.items():
            table.add_row(rich.text.Text(printable(label)), *map(_number, row.values()))
        console.print(table, "")
    print(", ".join(f"{name} {_number(value)}" for name, value in evaluation.metrics.items()))


def print_prediction(prediction: Prediction) -> None:
    console = rich.console.Console(soft_wrap=True)
    console.print(rich.text.Text(printable(prediction.title), "bold"))
    width = max((len(label) for label, _ in prediction.rows), default=0)
    for label, text in prediction.rows:
        parts = (printable(f"  {label:<{width}}  "), "cyan"), printable(text)
        console.print(rich.text.Text.assemble(*parts))


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.2f}"
