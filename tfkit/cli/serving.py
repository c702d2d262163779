"""The command that serves a model over HTTP."""

import contextlib
from typing import Annotated

import typer

import tfkit
from tfkit.cli import options
from tfkit.runs.settings import parse_assignments


def serve(
    path: options.RunOrExport,
    host: Annotated[
        str, typer.Option(help="The address. 0.0.0.0 lets other machines in, with no password.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="With 0, any free one.")] = 8000,
    max_megabytes: Annotated[
        float | None, typer.Option(help="The largest body; else 1 for text, and 50 for audio.")
    ] = None,
    max_queue: Annotated[int, typer.Option(min=1, help="The most requests in flight.")] = 64,
    assignments: options.Decoding = None,
    _: options.Plugins = None,
) -> None:
    """Answer HTTP requests at /predict, and show a page on which to try the model."""
    run = tfkit.Run(path, parse_assignments(assignments))
    with contextlib.suppress(KeyboardInterrupt):
        tfkit.serve(run, host=host, port=port, max_megabytes=max_megabytes, max_queue=max_queue)
