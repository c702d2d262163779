"""The entry point: the commands, and the exit code of each error."""

import atexit
import logging
import os
import sys
from typing import Annotated, Any

import typer
import typer.core

import tfkit
from tfkit.api.keywords import FLAGS_NOTE
from tfkit.cli import comparison, inspection, prediction, serving, speech, terminal, training
from tfkit.errors import CheckError, DataError, DivergenceError, UsageError, WorkerError


class _Commands(typer.core.TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """When its reader has gone, as `head` does, a command ends as if by SIGPIPE."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # Python would complain as it flushes what is left.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(_CLOSED_PIPE) from None


app = typer.Typer(cls=_Commands, add_completion=False, no_args_is_help=True, rich_markup_mode=None)

_CLOSED_PIPE = 141
_EXIT_CODES = {
    **dict.fromkeys([DataError, CheckError, WorkerError, OSError], 1),
    UsageError: 2,
    DivergenceError: 3,
}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"tfkit {tfkit.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Validate data, and train, evaluate, export and serve sequence models."""


app.command()(training.train)
app.command()(training.evaluate)
app.command()(comparison.compare)
app.command()(prediction.predict)
app.command()(speech.listen)
app.command()(speech.align)
app.command()(prediction.chat)
app.command()(training.export)
app.command()(serving.serve)
app.command()(inspection.validate)
app.command()(inspection.report)


def main() -> None:
    terminal.write_utf_8()
    tfkit.configure_process(allocator=False)
    log = terminal.start_logging()
    try:
        app(prog_name="tfkit")
    except tuple(_EXIT_CODES) as error:
        if "No usable temporary directory" in str(error):  # Python's words, with no cause.
            error.add_note("The disk is full or read-only. Free some space, or set TMPDIR.")
        notes = (note for note in getattr(error, "__notes__", []) if note != FLAGS_NOTE)
        log.error("%s", "\n".join([str(error), *notes]))
        atexit.register(logging.disable)  # On a full disk, the XLA cache would add its warning.
        sys.exit(next(code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)))
