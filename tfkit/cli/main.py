"""The commands. Each checks what it can before it imports TensorFlow, which takes seconds."""

import re
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

import tfkit
from tfkit.cli import terminal
from tfkit.errors import CheckError, DataError, DivergenceError, UsageError
from tfkit.recipes import get_recipe
from tfkit.runs import corpus, settings
from tfkit.runs.folder import RunFolder
from tfkit.runs.trained import TrainedRun

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)

_EXIT_CODES = {DataError: 1, CheckError: 1, OSError: 1, UsageError: 2, DivergenceError: 3}

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, as written by train.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Decoding = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A decoding setting: decoding.lm=train."),
]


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
    """Train, evaluate and export sequence models."""


@app.command()
def train(
    source: Annotated[
        str,
        typer.Argument(metavar="RECIPE|FILE.yaml", help="A recipe (srl, asr), or a config file."),
    ],
    out: Annotated[Path, typer.Option(help="The run folder to create.")],
    data: Annotated[Path | None, typer.Option(help="A folder with the splits in it.")] = None,
    train: Annotated[Path | None, typer.Option(help="The training file or folder.")] = None,
    dev: Annotated[Path | None, typer.Option(help="Dev data; else carved from train.")] = None,
    test: Annotated[Path | None, typer.Option(help="Test data, for evaluate.")] = None,
    replicas: Annotated[int | None, typer.Option(help="GPUs, or else logical CPUs.")] = None,
    epochs: Annotated[int | None, typer.Option(help="Epochs; 20 unless --minutes is set.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Fit the run into this time.")] = None,
    seed: Annotated[int | None, typer.Option(help="Seeds weights, order and dropout.")] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any setting, such as model.units=64."),
    ] = None,
) -> None:
    """Train a model into a new run folder."""
    began = time.monotonic()
    is_file = source.lower().endswith((".yaml", ".yml"))
    given = settings.read_settings(Path(source)) if is_file else {"recipe": source.lower()}
    if data or train:  # Another corpus replaces all of the config's files.
        settings.override(given, {f"data.{key}": None for key in settings.LOCATIONS})
    flags = {
        **{"data.dir": data, "data.train": train, "data.dev": dev, "data.test": test},
        **{"training.replicas": replicas, "training.seed": seed},
        **{"training.epochs": epochs, "training.minutes": minutes},
    }
    settings.override(given, {key: value for key, value in flags.items() if value is not None})
    settings.override(given, settings.parse_assignments(assignments or []))
    if "recipe" not in given:
        raise UsageError(f"{source} names no recipe. Add a line such as 'recipe: srl'.")
    recipe = get_recipe(given["recipe"])
    config = settings.typed(given, recipe.config_type, source)
    run = RunFolder(out)
    run.require_unused()
    splits = corpus.load_splits(recipe, config)
    for name, split in splits.items():
        corpus.report(name, split)

    terminal.import_tensorflow_quietly()
    from tfkit.runs import runner

    best = runner.train(recipe, config, splits, run, began)
    score = best[f"val_{recipe.metric}"]
    print(terminal.printable(f"{out}: best dev {recipe.metric} {score:.2f}, epoch {best['epoch']}"))


@app.command()
def evaluate(
    run: Run,
    data: Annotated[Path | None, typer.Option(help="Score this, not the test split.")] = None,
    assignments: Decoding = None,
    as_json: AsJson = False,
) -> None:
    """Score a run's best checkpoint."""
    overrides = settings.parse_assignments(assignments or [])
    trained = _open(run, overrides)
    name, split = trained.evaluation_split(data)
    for key, value in overrides.items():  # Each decoder's results are kept apart.
        name += re.sub(r"[^\w.,=-]", "_", f",{key.partition('.')[2]}={Path(str(value)).name}")[:60]
    terminal.import_tensorflow_quietly()
    evaluation = trained.evaluate(name, split)
    if as_json:
        terminal.print_json(evaluation.metrics)
    else:
        terminal.print_evaluation(evaluation)


@app.command()
def predict(
    run: Run,
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT...",
            help='For srl: a sentence such as "She [left] early.", a file of them, a corpus file, '
            "or - for standard input. For asr: an audio file, a folder of them, or a manifest.",
        ),
    ],
    assignments: Decoding = None,
    times: Annotated[bool, typer.Option("--times", help="For asr: show word times.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what a run's model makes of new input."""
    overrides = settings.parse_assignments(assignments or [])
    trained = _open(run, overrides | ({"decoding.word_times": True} if times else {}))
    records = []
    for position, argument in enumerate(inputs, start=1):
        found = list(trained.recipe.read_input(argument, position))
        if not found:
            raise DataError(f"{argument} holds nothing to predict on. Check the file.")
        records += found
    terminal.import_tensorflow_quietly()
    for prediction in trained.load_decoder().predict(records):
        if as_json:
            terminal.print_json(prediction.data)
        else:
            terminal.print_prediction(prediction)


@app.command()
def export(run: Run, out: Annotated[Path, typer.Option(help="The folder to create.")]) -> None:
    """Write a SavedModel that takes raw input, and check it in a new process."""
    trained = _open(run, {})
    terminal.import_tensorflow_quietly()
    from tfkit.export import saved_model

    task = trained.load_task()
    serving = task.serving()
    saved_model.export(serving, task.probes(), out)
    done = f"{out}: a SavedModel, checked in a process without tfkit. {serving.remark}"
    print(terminal.printable(done.rstrip()))


def _open(path: Path, overrides: settings.Settings) -> TrainedRun:
    folder = RunFolder(path)
    recipe = get_recipe(folder.facts().get("recipe"))
    stored = settings.read_settings(folder.config_file)
    for key in overrides:
        if "decoding" not in recipe.config_type.model_fields:
            raise UsageError(f"Cannot set {key}: this recipe has no decoding settings.")
        if not key.startswith("decoding."):
            raise UsageError(f"Cannot set {key} after training. Only decoding.* keys can change.")
    settings.override(stored, overrides)
    return TrainedRun(folder, recipe, settings.typed(stored, recipe.config_type, str(path)))


def main() -> None:
    log = terminal.start_logging()
    try:
        app(prog_name="tfkit")
    except tuple(_EXIT_CODES) as error:
        log.error("%s", "\n".join([str(error), *getattr(error, "__notes__", [])]))
        sys.exit(next(code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)))
