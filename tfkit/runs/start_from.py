"""Starting a run from an earlier one: its settings, some of its examples, and its weights."""

import contextlib
import functools
import logging
import math
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tfkit.corpora.readers import json_line
from tfkit.corpora.records import Records
from tfkit.corpora.split import sample
from tfkit.corpora.text import FROM_PYTHON, read_lines
from tfkit.display import counted
from tfkit.errors import DataError, UsageError
from tfkit.export.card import is_export
from tfkit.runs import changes, settings
from tfkit.runs.folder import RunFolder
from tfkit.runs.reading import Splits
from tfkit.runs.splits import REPLAYED
from tfkit.runs.trained import TrainedRun
from tfkit.tasks.config import Config
from tfkit.tasks.growth import transfer
from tfkit.tasks.recipe import Recipe, Task

_log = logging.getLogger(__name__)
# These are of one run or one machine, and not of its model.
_OWN_TRAINING = (
    *("epochs", "minutes", "seed", "replicas", "lstm_kernel", "start_from", "replay", "calibrate"),
    *("precision", "checkpoint_minutes", "checkpoint_steps"),
)
# How far a new class starts below an old one, in logits. Any margin keeps the predictions. A wide
# one keeps their confidences too, but training would bend the whole model to overcome it.
_MARGIN, _MARGIN_UNTRAINED = 2.0, 25.0
# Replaying the same few in every epoch would overfit them, which is another way to forget.
_EPOCHS_IN_POOL = 10
_INHERITED = "earlier-test"
_FIXED = re.compile(
    r"(model|features)\.(?!.*(dropout|_count$|pos_weight|predicate_weight|prompt_weight))"
)


def _folder(path: Any, recipe_name: str) -> RunFolder:
    if is_export(folder := Path(path)):
        raise UsageError(f"{folder} is an export, which cannot be trained. Start from its run.")
    run = RunFolder(folder)
    if (name := run.facts()["recipe"]) != recipe_name:
        raise UsageError(f"{folder} is a run of {name}. Train {name}, or start from another run.")
    return run


def inherited(path: Path, recipe_name: str, recipe: Recipe) -> settings.Settings:
    """Return the earlier run's settings, but for where its data was and how that was laid out."""
    stored = settings.read_stored(_folder(path, recipe_name).config_file, recipe.config_type)
    layout = recipe.config_type(recipe="").data.layout_keys
    own = {"data": [*settings.LOCATIONS, *layout, "boundaries"], "training": _OWN_TRAINING}
    for section, keys in own.items():
        stored[section] = {k: x for k, x in stored.get(section, {}).items() if k not in keys}
    settings.override(stored, recipe.config_type.when_going_on)
    return stored


class EarlierRun:
    """The run that `training.start_from` names. It is only ever read."""

    def __init__(self, recipe: Recipe, config: Config) -> None:
        self._recipe, self._config = recipe, config

    @functools.cached_property
    def run(self) -> TrainedRun:
        folder = _folder(self._config.training.start_from, self._config.recipe)
        run = TrainedRun(folder, self._recipe, {})
        changed = changes.of_settings(changes.dotted(run.config), changes.dotted(self._config))
        if fixed := [how for key, how in changed.items() if _FIXED.match(key)]:
            raise UsageError(
                f"A run that starts from {folder.path} has its model, but {'; '.join(fixed)}. "
                "Leave them out, or train without --start-from."
            )
        return run

    def replayed(self, splits: Splits) -> dict[str, Iterator[str]]:
        """Return JSON lines of its train and dev, to be mixed into those of `splits`.

        An example that the new data has too is left out, since its labels may have been corrected.
        """
        run, new = self.run, len(splits["train"].records)
        count = self._config.training.replayed_beside(new)
        _log.info("starting from: %s, %s", run.checkpoint.parents[1], run.summary())
        if not (count and new):
            return {}
        try:
            theirs = run.splits
        except (DataError, UsageError) as error:
            _log.warning(
                "None of the earlier run's examples can be replayed, so the model may forget what "
                "the new data lacks. %s",
                error,
            )
            return {}
        given = {hash(record.groups[-1]) for split in splits.values() for record in split.records}

        wanted = {"train": _EPOCHS_IN_POOL * count, "dev": count * len(splits["dev"].records) / new}

        def lines(name: str) -> Iterator[str]:
            others = Records(x for x in theirs[name].records if hash(x.groups[-1]) not in given)
            for record in sample(others, math.ceil(wanted[name])):
                yield json_line(self._recipe.as_json(record), record.place).text + "\n"

        return {f"{name}{REPLAYED}": lines(name) for name in ("train", "dev")}

    def handed_down(self, splits: Splits, into: RunFolder) -> dict[str, Any]:
        """Return facts for the new run: what this one trained on, and its test if needed."""
        run = self.run
        facts: dict[str, Any] = {"trained_on": sorted(run.trained_on)}
        if "test" in splits or not (test := run.test_set)["files"]:
            return facts
        with contextlib.suppress(DataError, UsageError), warnings.catch_warnings(action="ignore"):
            theirs = run.read_test().records  # If it cannot be read, `evaluate` says why.
            given = {hash(record.content) for record in splits["train"].records}
            if seen := [record for record in theirs if hash(record.content) in given]:
                _log.warning(
                    "The new train has %s of the earlier run's test, such as %s, so scores on that "
                    "test will be too good. Remove them, or give another --test.",
                    *(counted(len(seen), "example"), seen[0]),
                )
        files = {}
        for name, digest in test["files"].items():
            path = run.folder.path / name
            if name.endswith(FROM_PYTHON) and path.is_file():  # It is in the earlier run's folder.
                into.keep_records(_INHERITED, (f"{line.text}\n" for line in read_lines(path)))
                path = into.records_file(_INHERITED).relative_to(into.path.resolve())
            files[str(path)] = digest
        _log.info("test: that of the earlier run")
        return facts | {"test": test | {"files": files}}

    def hand_over(self, task: Task) -> None:
        learnt = self.run.task
        margin = _MARGIN_UNTRAINED if self._config.training.epochs == 0 else _MARGIN
        try:
            transfer(learnt.model.weights, task.model.weights, task.growths(), margin)
        except ValueError as error:
            raise UsageError(
                f"The model of {self.run.folder.path} does not fit: {error}. Train without "
                "--start-from."
            ) from error
        task.calibration = learnt.calibration
