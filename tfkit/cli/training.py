"""The commands that make a run, score it and export it."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import tfkit
from tfkit.cli import options, terminal
from tfkit.export.card import read_card
from tfkit.recipes import NAMES, get_recipe
from tfkit.runs.folder import RunFolder
from tfkit.runs.settings import parse_assignments
from tfkit.runs.trained import TrainedRun
from tfkit.training.distribute import cluster


def train(
    source: Annotated[
        str,
        typer.Argument(metavar="RECIPE|FILE.yaml", help=f"{', '.join(NAMES)}, or a config file."),
    ],
    out: Annotated[Path, typer.Option(help="The run folder to create.")],
    data: options.Data = None,
    train: options.Train = None,
    dev: options.Dev = None,
    test: options.Test = None,
    replicas: options.Replicas = None,
    epochs: Annotated[int | None, typer.Option(help="Epochs; 20 unless --minutes is set.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Fit the run into this time.")] = None,
    seed: Annotated[int | None, typer.Option(help="Seeds weights, order and dropout.")] = None,
    assignments: options.Settings = None,
    start_from: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Go on from this run's model, with new data.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the run in --out, if there is one.")
    ] = False,
    _: options.Plugins = None,
) -> None:
    """Train a model into a run folder."""
    tfkit.configure_process()
    run = tfkit.train(
        source,
        out=out,
        data=data,
        train=train,
        dev=dev,
        test=test,
        epochs=epochs,
        minutes=minutes,
        seed=seed,
        replicas=replicas,
        settings=parse_assignments(assignments),
        start_from=start_from,
        resume=resume,
    )
    if (peers := cluster.from_environment()) is None or peers.is_chief:
        trained = TrainedRun(RunFolder(out), get_recipe(run.recipe), {})
        if trained.recipe.shows_dev_table:
            terminal.print_evaluation(trained.folder.evaluation("dev"))
        terminal.print_text(f"{out}: {trained.summary()}")


def evaluate(
    run: options.RunPath,
    data: options.ScoredData = None,
    split: options.ScoredSplit = "test",
    assignments: options.Decoding = None,
    as_json: options.AsJson = False,
    _: options.Plugins = None,
) -> None:
    """Score a run's best checkpoint."""
    evaluation = tfkit.Run(run, parse_assignments(assignments)).evaluate(data, split=split)
    if as_json:
        terminal.print_json(evaluation.scores)
    else:
        terminal.print_evaluation(evaluation)


def export(
    run: options.RunPath,
    out: Annotated[Path, typer.Option(help="The folder to create.")],
    form: Annotated[
        Literal["savedmodel", "onnx"],
        typer.Option(
            "--format",
            case_sensitive=False,
            help="onnx predicts without TensorFlow. It is for tagger, srl and asr.",
        ),
    ] = "savedmodel",
    int8: Annotated[
        bool, typer.Option("--int8", help="For onnx: quantise a pretrained encoder to 8 bits.")
    ] = False,
    assignments: options.Decoding = None,
    _: options.Plugins = None,
) -> None:
    """Write the model for use elsewhere, and check it in a new process."""
    opened = tfkit.Run(run, parse_assignments(assignments))
    card = read_card(opened.export(out, form, int8=int8)) or {}
    kind, without = ("an ONNX model", "TensorFlow") if form == "onnx" else ("a SavedModel", "tfkit")
    done = f"{out}: {kind}, checked in a process without {without}. {card.get('remark', '')}"
    terminal.print_text(done.rstrip())
    if int8:
        metric = get_recipe(opened.recipe).metric
        before, after = (card["scores"][name][metric] for name in ("dev", "dev in 8 bits"))
        terminal.print_text(f"Dev {metric} is {before:.2f} as trained, and {after:.2f} in 8 bits.")
