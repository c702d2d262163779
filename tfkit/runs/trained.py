"""A run that has been trained, opened for evaluation, prediction or export."""

import dataclasses
import logging
import warnings
from pathlib import Path
from typing import Any

from tfkit.corpora.discovery import find_splits
from tfkit.corpora.split import Split
from tfkit.errors import DataError, DataWarning, UsageError
from tfkit.runs import corpus
from tfkit.runs.config import Config
from tfkit.runs.folder import RunFolder
from tfkit.runs.recipe import Evaluation, Recipe, Task

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class TrainedRun:
    folder: RunFolder
    recipe: Recipe
    config: Config

    def load_task(self) -> Task:
        """The model with its best weights, or its last if no evaluation finished."""
        checkpoints = [self.folder.best_checkpoint, self.folder.last_checkpoint]
        checkpoint = next(filter(Path.is_file, checkpoints), None)
        if checkpoint is None:
            raise DataError(f"{self.folder.path} has no checkpoint yet. Let it finish an epoch.")
        if checkpoint != self.folder.best_checkpoint:
            _log.warning("There is no best checkpoint, so using %s.", checkpoint)
        task = self.recipe.task(self.config, self.folder.vocabularies())
        try:
            task.model.load_weights(checkpoint)
        except (OSError, KeyError, ValueError) as error:
            raise DataError(
                f"{checkpoint} is damaged, or config.yaml or vocabularies.json has changed since "
                "training. Restore them, or train again."
            ) from error
        return task

    def evaluation_split(self, data: Path | None) -> tuple[str, Split[Any]]:
        """A name for the results, and the records in `data` or else in the run's test split."""
        if data is None:
            name, files = "test", self._test_files()
        else:
            found = find_splits(data, self.recipe.is_corpus_file)
            if len(found) > 1 and "test" not in found:
                raise UsageError(f"{data} has {' and '.join(found)} but no test. Name one file.")
            name, files = f"on-{data.resolve().name}", found.get("test") or found.popitem()[1]
        split = corpus.read_split(self.recipe, self.config, files)
        if not split.records:
            raise DataError(f"There is nothing to score: {split.why_empty()}. Give other --data.")
        _log.info("%s", corpus.summarise(split))
        return name, split

    def evaluate(self, name: str, split: Split[Any]) -> Evaluation:
        task = self.load_task()
        evaluation = task.score(split.records, task.evaluation_batches(split.records))
        try:
            self.folder.write_evaluation(name, evaluation)
        except OSError as error:
            _log.warning("The results are not saved in the run folder: %s.", error.strerror)
        return evaluation

    def _test_files(self) -> list[Path]:
        hashes = self.folder.facts()["data"].get("test", {}).get("files")
        if not hashes:
            raise UsageError(
                f"{self.folder.path} was trained with no test split. Give --data FILE."
            )
        for name, digest in hashes.items():
            if not Path(name).is_file():
                raise DataError(f"The run's test file {name} is gone. Give --data FILE.")
            if corpus.sha256(Path(name)) != digest:
                warnings.warn(f"{name} has changed since training.", DataWarning, stacklevel=2)
        return list(map(Path, hashes))
