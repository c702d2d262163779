"""The command that puts runs side by side."""

from pathlib import Path
from typing import Annotated

import typer

import tfkit
from tfkit.cli import options, terminal


def compare(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="RUN RUN...", help="Run folders. The first is the baseline."),
    ],
    data: options.ScoredData = None,
    split: options.ScoredSplit = "test",
    as_json: options.AsJson = False,
    _: options.Plugins = None,
) -> None:
    """Score runs on the same examples, and say whether each beats the first."""
    with terminal.results_kept_clean():
        comparison = tfkit.compare(*runs, data=data, split=split)
    if as_json:
        terminal.print_json(comparison.to_dict())
    else:
        terminal.print_text(str(comparison))
