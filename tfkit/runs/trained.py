"""A run that has been trained, opened for evaluation, prediction or export."""

import dataclasses
import functools
import hashlib
import json
import logging
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from tfkit.corpora.discovery import find_splits
from tfkit.corpora.split import Split, describe_files
from tfkit.errors import DataError, DataWarning, UsageError
from tfkit.files import is_intact, require_intact, sha256
from tfkit.runs import host, settings, splits
from tfkit.runs.folder import RESTORE, RunFolder, read_json, write_text
from tfkit.segmentation.splitter import Splitter
from tfkit.tasks.config import Config
from tfkit.tasks.recipe import Evaluation, Recipe, Task

_log = logging.getLogger(__name__)


class TrainedRun:
    def __init__(self, folder: RunFolder, recipe: Recipe, overrides: settings.Settings) -> None:
        stored = settings.read_stored(folder.config_file, recipe.config_type)
        for key in overrides:
            if "decoding" not in recipe.config_type.model_fields:
                raise UsageError(f"Cannot set {key}: this recipe has no decoding settings.")
            if not key.startswith("decoding."):
                raise UsageError(
                    f"Cannot set {key} after training. Only decoding.* keys can change."
                )
        settings.override(stored, overrides)
        self.folder, self.recipe, self.overrides = folder, recipe, overrides
        self.config: Config = settings.typed(
            stored, recipe.config_type, str(folder.path), overrides
        )

    @functools.cached_property
    def checkpoint(self) -> Path:
        """The best, or the last if no evaluation finished."""
        checkpoints = [self.folder.best_checkpoint, self.folder.last_checkpoint]
        checkpoint = next(filter(Path.is_file, checkpoints), None)
        if checkpoint is None:
            raise DataError(
                f"{self.folder.path} has no checkpoint yet. Let it finish an epoch, or --resume it."
            )
        if checkpoint != self.folder.best_checkpoint:
            _log.warning("There is no best checkpoint, so using %s.", checkpoint)
        require_intact(checkpoint, RESTORE)
        return checkpoint

    @functools.cached_property
    def splits(self) -> dict[str, Split[Any]]:
        for name in ("train", "dev"):
            hashes = self.folder.facts()["data"][name]["files"]
            self._checked(name, hashes, "Put it back where it was.")
        own = splits.load_splits(self.recipe, self.config)
        return splits.with_replayed(self.recipe, self.config, own, self.folder.records_file)

    @functools.cached_property
    def splitter(self) -> Splitter | None:
        with self.folder.building_model():
            return self.recipe.splitter(self.config, self.folder.vocabularies())

    @property
    def pretrained_model(self) -> str | None:
        """A hub model's whole name, or the last part of a folder's."""
        model: dict[str, Any] = self.config.model_dump(mode="json").get("model", {})
        if not isinstance(name := model.get("encoder") or model.get("pretrained"), str):
            return None
        is_hub_name = name.count("/") == 1 and name[0].isalnum()
        return name if is_hub_name else Path(name).name

    @property
    def decodes_with_files(self) -> bool:
        decoding = self.config.model_dump().get("decoding", {})
        return any(decoding[key] is not None for key in self.config.decoding_files)

    @property
    def trained_on(self) -> set[str]:
        """The hashes of train's files, and of those of the runs that this one went on from."""
        facts = self.folder.facts()
        own = facts["data"]["train"]["files"].values()
        return {*own, *facts.get("earlier_run", {}).get("trained_on", ())}

    @property
    def test_set(self) -> dict[str, Any]:
        """Its `files` and their `layout`: the run's own, or else those that it was handed down."""
        facts, data = self.folder.facts(), self.config.data
        files = facts["data"].get("test", {}).get("files", {})
        own = {"files": files, "layout": data.model_dump(mode="json", include={*data.layout_keys})}
        return own if files else facts.get("earlier_run", {}).get("test", own)

    def read_test(self, splitter: Splitter | None = None) -> Split[Any]:
        test = self.test_set
        if not (files := self._checked("test", test["files"], "Give --data FILE.")):
            raise UsageError(
                f"{self.folder.path} was trained with no test split. Give --data FILE, or "
                "--split dev."
            )
        config = self.config.model_copy(
            update={"data": self.config.data.model_copy(update=test["layout"])}
        )
        return splits.read_split(self.recipe, config, files, "test", splitter=splitter)

    def cached_file(self, name: str, make: Callable[[], Iterable[str]]) -> Path:
        path = self.folder.path / "decoding" / name
        if not (path.is_file() and is_intact(path)):
            write_text(path, make(), hashed=True)
        return path

    def cached_json(self, name: str, key: Any, compute: Callable[[], Any]) -> Any:
        def content() -> list[str]:
            return [json.dumps({"key": key, "value": compute()}, indent=1)]

        digest = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:12]
        return read_json(self.cached_file(f"{name}-{digest}.json", content))["value"]

    @functools.cached_property
    def task(self) -> Task:
        checkpoint = self.checkpoint
        from tfkit.runs import kernels  # It imports TensorFlow.

        config = self.recipe.with_copies(self.config, self.folder.path)
        with host.building, self.folder.building_model():
            task = self.recipe.task(config, self.folder.vocabularies())
        try:
            task.model.load_weights(checkpoint)
        except (OSError, KeyError, ValueError) as error:
            raise DataError(
                f"{checkpoint} is damaged, or config.yaml or vocabularies.json has changed since "
                "training. Restore them, or train again."
            ) from error
        facts = self.folder.facts()
        task.calibration = facts.get("calibration", {})
        kernels.set_dropout(task.model, facts.get("recurrent_dropout_on"))
        # A run trained on cuDNN must not need a GPU to predict, so only "portable" carries over.
        if self.config.training.lstm_kernel == "portable":
            kernels.choose(task.model, "portable")
        return task

    @functools.cached_property
    def decoder(self) -> Task:
        """The task, once it has what its decoding settings need."""
        self.task.prepare_decoding(self)
        return self.task

    def split_to_score(
        self, data: list[Path], which: str, *, as_predicted: bool = True
    ) -> tuple[str, Split[Any]]:
        """A name for the results, and the records in `data` or else in the run's own split.

        Raw text is split as this run does to predict, or else as every run does to train.
        """
        if which == "dev":
            return which, self.recipe.as_scored(self.splits[which])
        splitter = self.splitter if as_predicted else None
        if data:
            files = [file for path in data for file in self._files_to_score(path)]
            split = splits.read_split(
                self.recipe, self.config, files, "test", splitter=splitter, takes_own_names=True
            )
        else:
            split = self.read_test(splitter)
        splits.require_well_formed(split)
        split = self.recipe.as_scored(split)
        self._mention_training_files(split)
        name = self.folder.evaluation_name(data) if data else "test"
        splits.log_splits({name: split})
        splits.log_removed(name, split)
        if not split.records:
            raise DataError(f"There is nothing to score: {split.why_empty()}. Give other --data.")
        return name, split

    def evaluate(self, name: str, split: Split[Any]) -> Evaluation:
        records = list(split.records)
        evaluation = self.decoder.score(records, self.decoder.evaluation_batches(records))
        for key, value in self.overrides.items():  # Each decoder's results are kept apart.
            setting = f",{key.partition('.')[2]}={Path(str(value)).name}"
            name += re.sub(r"[^\w.,=-]", "_", setting)[:60]
        reports = {ending: list(lines) for ending, lines in evaluation.reports.items()}
        evaluation = dataclasses.replace(evaluation, reports=dict(reports))
        try:
            self.folder.write_evaluation(name, evaluation)
        except OSError as error:
            _log.warning("The results are not saved in the run folder: %s", error)
        return evaluation

    def summary(self) -> str:
        if not (best := self.folder.facts().get("best")):
            return "no epoch has been scored"
        score = f"dev {self.recipe.metric} {best[f'val_{self.recipe.metric}']:.4g}"
        return f"{self.config.training.keep} {score}, epoch {best['epoch']}"

    def _files_to_score(self, path: Path) -> list[Path]:
        kinds = splits.corpus_files(self.recipe, self.config)
        found = find_splits(path, *kinds, version=self.config.data.reading)
        if len(found) > 1 and "test" not in found:
            raise UsageError(f"{path} has {' and '.join(found)} but no test. Name one file.")
        return found.get("test") or found.popitem()[1]

    def _mention_training_files(self, split: Split[Any]) -> None:
        # Of a file that holds both train and test, only the test is scored.
        hashes = () if split.notes["marked train"] else self.trained_on
        if seen := [file for file in split.files if sha256(file) in hashes]:
            message = (
                f"{self.folder.path} was trained on {describe_files(seen)}, so its scores there "
                "are too good. Give --data examples that it has not seen."
            )
            warnings.warn(message, DataWarning, stacklevel=2)

    def _checked(self, split: str, hashes: Mapping[str, str], remedy: str) -> list[Path]:
        paths = {self.folder.path / name: digest for name, digest in hashes.items()}
        for path, digest in paths.items():
            if not path.is_file():
                raise DataError(f"The run's {split} file {path} is gone. {remedy}")
            if sha256(path) != digest:
                warnings.warn(f"{path} has changed since training.", DataWarning, stacklevel=2)
        return list(paths)
