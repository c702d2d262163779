"""Results on standard output, and everything else on standard error."""

import contextlib
import io
import json
import logging
import os
import sys
import warnings
from collections.abc import Mapping
from typing import Any

import rich.box
import rich.console
import rich.table
import rich.text
import typer

from tfkit.display import number, printable
from tfkit.runs.host import StandardError
from tfkit.tasks.recipe import Evaluation

_MOST_BUCKETS_SHOWN = 8  # Fitted buckets are many and say little. `report` has them all.


def write_utf_8() -> None:
    """Whatever the locale: a pipe's encoding may lack a corpus's characters."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")


def start_logging() -> logging.Logger:
    log = logging.getLogger("tfkit")
    log.handlers, log.propagate = [StandardError()], False
    log.setLevel(logging.INFO)
    warnings.showwarning = lambda message, *_, **__: log.warning("%s", message)
    return log


def results_kept_clean() -> contextlib.AbstractContextManager[Any]:
    """While a user's code runs, what it prints goes to standard error."""
    return contextlib.redirect_stdout(sys.stderr)


def print_text(text: str) -> None:
    print(printable(text))


def print_corpus(lines: str) -> None:
    """A file gets the very characters, so that it can be read back."""
    sys.stdout.write("\t".join(map(printable, lines.split("\t"))) if sys.stdout.isatty() else lines)


def print_json(content: Mapping[str, Any]) -> None:
    print_text(json.dumps(content, ensure_ascii=False))


def print_evaluation(evaluation: Evaluation) -> None:
    is_a_grid = evaluation.heading == "bucket" and len(evaluation.breakdown) > _MOST_BUCKETS_SHOWN
    if evaluation.breakdown and not is_a_grid:
        _print_table(evaluation.heading, evaluation.breakdown)
    if evaluation.by_sentence_label:
        _print_table("sentence label", evaluation.by_sentence_label)
    print(", ".join(f"{name} {number(value)}" for name, value in evaluation.scores.items()))


def _print_table(heading: str, rows: Mapping[str, Mapping[str, float | None]]) -> None:
    table = rich.table.Table(heading, box=rich.box.SIMPLE_HEAD, show_edge=False)
    for column in next(iter(rows.values())):
        table.add_column(column, justify="right")
    for label, row in rows.items():
        table.add_row(rich.text.Text(printable(label)), *map(number, row.values()))
    rich.console.Console().print(table, "")


def print_rows(title: str, rows: list[tuple[str, str]]) -> None:
    width = max((len(label) for label, _ in rows), default=0)
    labels = [printable(f"  {label:<{width}}  ") for label, _ in rows]
    if sys.stdout.isatty() and "NO_COLOR" not in os.environ:
        print(typer.style(printable(title), bold=True))
        labels = [typer.style(label, fg="cyan") for label in labels]
    else:
        print_text(title)
    for label, (_, text) in zip(labels, rows, strict=True):
        print(label + printable(text))
