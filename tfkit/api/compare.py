"""Scoring several runs on the same examples, to compare them."""

import hashlib
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from tfkit.analysis.bootstrap import tally_of_mean
from tfkit.analysis.comparison import Comparison, Scored, compare_scored
from tfkit.analysis.pairing import Examples, common_order
from tfkit.api.arguments import split_to_score
from tfkit.api.keywords import Data, PathLike, explaining_flags
from tfkit.api.run import Run
from tfkit.corpora.split import Split
from tfkit.display import counted
from tfkit.errors import DataError, DataWarning, UsageError
from tfkit.runs import changes, host
from tfkit.runs.trained import TrainedRun

_OWN_SPLITS = "Give --data FILE, with examples that none of the runs was trained on."
_HELD_OUT = "Dev depends on a run's files, data.dev_fraction and limits on length. "
_READ_APART = (
    "Each run reads the files by its own data settings{}. Give --data a file that they read alike."
)
_SPLIT_APART = (
    "The runs split this text into different words or sentences, so all are scored on it as "
    "training splits it. Their scores may differ from those of evaluate."
)


def compare(
    *runs: PathLike | Run, data: Data | None = None, split: Literal["test", "dev"] = "test"
) -> Comparison:
    """Score runs of one recipe on the same examples, and compare each with the first.

    Each run is evaluated anew, as by `Run.evaluate`. A difference gets a 95% interval from a paired
    bootstrap (Koehn 2004), which covers the choice of examples and not the seed of training.

    Args:
        *runs: Two or more run folders. A `tfkit.Run` brings its decoding settings.
        data: A file, a folder or records to score, in place of the runs' own split.
        split: Which of the runs' own splits to score.

    Returns:
        The scores, their differences, and the settings and examples on which the runs differ.

    Raises:
        tfkit.UsageError: The runs are of different recipes, or one is an export.
        tfkit.DataError: The runs would not be scored on the same examples.

    Example:
        ```python
        import tfkit

        wide = tfkit.Run("runs/asr", {"decoding.beam_width": 8})
        comparison = tfkit.compare("runs/asr", wide, split="dev")
        print(list(comparison.settings))  # -> ['decoding.beam_width']
        print(comparison)
        ```
    """
    with explaining_flags():
        opened = _opened(runs)
        data = list(data) if isinstance(data, Iterator) else data  # Every run reads it.
        trained = {name: run._trained for name, run in opened.items()}
        splits = {name: split_to_score(run, data, split) for name, run in trained.items()}
        own = split if data is None else None
        try:
            orders = _paired(trained, splits, own)
        except DataError:
            if split == "dev" or not all(run.splitter for run in trained.values()):
                raise
            splits = {
                k: split_to_score(x, data, split, as_predicted=False) for k, x in trained.items()
            }
            orders = _paired(trained, splits, own)
            warnings.warn(_SPLIT_APART, DataWarning, stacklevel=2)
        scored = [
            _scored(name, trained[name], *splits[name], order)
            for name, order in zip(opened, orders, strict=True)
        ]
        recipe = next(iter(trained.values())).recipe
        return compare_scored(scored, recipe.metric, recipe.higher_is_better)


def _paired(
    runs: Mapping[str, TrainedRun], splits: Mapping[str, tuple[str, Split[Any]]], own: str | None
) -> list[list[int]]:
    examples = [_examples(name, runs[name], found) for name, (_, found) in splits.items()]
    if own:
        return common_order(examples, own, _HELD_OUT * (own == "dev") + _OWN_SPLITS)
    return common_order(examples, "the data", _read_apart(list(runs.values())))


def _opened(runs: Sequence[Any]) -> dict[str, Run]:
    """A `Run` is opened again, since it may hold weights or data from before a resume."""
    for run in runs:
        if not isinstance(run, str | os.PathLike | Run):
            raise UsageError(
                f"Expected a run's folder or a tfkit.Run, and got {type(run).__name__}. Give each "
                "run as an argument, as in compare(a, b)."
            )
    if len(runs) < 2:
        raise UsageError("Give at least two runs to compare. To score one, use evaluate.")
    opened: dict[str, Run] = {}
    for number, run in enumerate(runs, start=1):
        name = _shortened(run.path) if isinstance(run, Run) else os.fspath(run)
        while name in opened:
            name += f" ({number})"
        opened[name] = Run(run.path, run._overrides) if isinstance(run, Run) else Run(run)
    recipes = {name: run._trained.config.recipe for name, run in opened.items()}
    if len(set(recipes.values())) > 1:
        which = ", ".join(f"{name} is {recipe}" for name, recipe in recipes.items())
        raise UsageError(f"The runs are of different recipes: {which}. Give runs of one recipe.")
    return opened


def _shortened(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _examples(name: str, run: TrainedRun, split: Split[Any]) -> Examples:
    records = [*split.records, *run.recipe.also_scored(split.records)]
    return Examples(name, list(map(str, records)), list(map(run.recipe.identity, records)))


def _read_apart(runs: Sequence[TrainedRun]) -> str:
    first, *others = (changes.dotted(run.config) for run in runs)
    keys = {key for other in others for key in changes.of_settings(first, other)}
    named = ", ".join(sorted(key for key in keys if key.startswith("data.")))
    return _READ_APART.format(f", which differ in {named}" if named else "")


def _scored(
    name: str, run: TrainedRun, split_name: str, split: Split[Any], order: Sequence[int]
) -> Scored:
    with host.left_as_it_was():
        evaluation = run.evaluate(split_name, split)
        rows = [evaluation.predictions[position] for position in order[: len(split.records)]]
    tallies, scorer = run.recipe.tallies(rows), run.recipe.scorer(rows, run.task)
    if scorer and (mean := tally_of_mean(scorer, len(rows), run.recipe.metric)):
        tallies = {run.recipe.metric: mean}
    facts = run.folder.facts()["data"]
    corpus = {f"data.{x}": _fingerprint(facts[x]) for x in ("train", "dev")}
    sources, shown = [row["source"] for row in rows], list(map(run.recipe.shown, rows))
    settings = corpus | changes.dotted(run.config)
    return Scored(name, settings, evaluation.scores, tallies, sources, shown, scorer)


def _fingerprint(split: Mapping[str, Any]) -> str:
    """A path does not say whether data is the same, and `contents` leaves out the labels."""
    hashes = "".join([*split["files"].values(), split.get("contents", "")])
    digest = hashlib.sha256(hashes.encode()).hexdigest()
    return f"{counted(split['examples'], 'example')}, hash {digest[:8]}"
