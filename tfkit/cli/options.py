"""The options that commands share."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from tfkit.cli import user_code
from tfkit.errors import UsageError
from tfkit.inference.speech import sources


def _load_plugins(plugins: list[str] | None) -> None:
    from_environment = filter(None, os.environ.get("TFKIT_PLUGINS", "").split(os.pathsep))
    for plugin in [*from_environment, *(plugins or [])]:
        user_code.load(plugin)


RunPath = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, as written by train.")]
RunOrExport = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, or an export.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Data = Annotated[list[Path] | None, typer.Option(help="A folder with the splits in it.")]
Train = Annotated[
    list[Path] | None, typer.Option(help="A training file or folder. Repeat for more.")
]
Dev = Annotated[list[Path] | None, typer.Option(help="Dev data; else part of train is held out.")]
Test = Annotated[list[Path] | None, typer.Option(help="Test data, for evaluate.")]
ScoredData = Annotated[list[Path] | None, typer.Option(help="Score this, not the test split.")]
ScoredSplit = Annotated[Literal["test", "dev"], typer.Option(help="Which of a run's own to score.")]
Replicas = Annotated[int | None, typer.Option(help="GPUs, or else logical CPUs.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Any setting, such as model.units=64."),
]
Decoding = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A decoding setting: decoding.beam_width=8."),
]
Channel = Annotated[
    str | None,
    typer.Option(
        metavar="N|each",
        help="For asr: the channel to hear, from 0, or each on its own; else their mean.",
    ),
]
Plugins = Annotated[
    list[str] | None,
    typer.Option(
        "--plugin",
        metavar="FILE.py|MODULE",
        callback=_load_plugins,
        help="Run this first, to register your own recipe or reader. TFKIT_PLUGINS lists more.",
    ),
]


def channel_of(text: str | None) -> sources.Channel:
    return sources.checked_channel(
        int(text) if text and text.isdecimal() else text and text.lower()
    )


def refuse_beside(form: str | None, flags: dict[str, bool]) -> None:
    for flag, is_given in flags.items():
        if form and is_given:
            raise UsageError(f"--format {form} cannot be combined with {flag}. Leave one out.")
