"""The Keras callbacks that every run has."""

import contextlib
import dataclasses
import logging
import math
import statistics
from collections.abc import Callable, Mapping
from typing import Any

import keras
import rich.console
import rich.progress

from tfkit import keras_internals
from tfkit.runs.batches import TrainingBatches
from tfkit.runs.folder import RunFolder
from tfkit.tasks.config import TrainingConfig
from tfkit.tasks.recipe import Evaluation, Recipe
from tfkit.training.divergence.monitor import Step
from tfkit.training.divergence.terminate import TerminateOnNaN
from tfkit.training.optimizers.schedule import Schedule
from tfkit.training.resume.backup import BackupAndResume
from tfkit.training.resume.checkpoints import State, save_weights

_log = logging.getLogger(__name__)


def keep_as_best(
    run: RunFolder,
    model: keras.Model,
    row: dict[str, Any],
    dev: Evaluation,
    calibration: Mapping[str, Any],
) -> None:
    """Make the model the one that the run predicts with."""
    save_weights(model, run.best_checkpoint)
    run.write_evaluation("dev", dev)
    run.update(best=row, calibration=calibration)


class TrackBestEpoch(keras.callbacks.Callback):
    """Logs metrics, keeps the best checkpoint, and stops after `patience` epochs without one."""

    checkpoint_key = "Bookkeeping"

    def __init__(
        self,
        run: RunFolder,
        recipe: Recipe,
        schedule: Schedule,
        patience: int | None,
        keep: str = "best",
        weights: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext,
    ) -> None:
        """Inside `weights`, the model has those that are scored."""
        super().__init__()
        self._weights = weights
        self._run = run
        self._metrics = recipe.metric, *recipe.other_metrics
        self._sign = 1 if recipe.higher_is_better else -1
        self._schedule = schedule
        self._patience = patience or math.inf
        self._keep = keep
        self._latest = Evaluation({}, {}, [])
        self._calibration: Mapping[str, Any] = {}

    def on_train_begin(self, logs: Any = None) -> None:
        self._best_score, self._improved_in, self._logged = -math.inf, 0, 0

    def get_state(self) -> dict[str, Any]:
        return {"best": self._best_score, "improved_in": self._improved_in, "logged": self._logged}

    def set_state(self, state: dict[str, Any]) -> None:
        self._best_score, self._improved_in = state["best"], state["improved_in"]
        self._logged = state["logged"]
        self._run.keep_logged_epochs(self._logged)

    def scores_of(self, evaluation: Evaluation, calibration: Mapping[str, Any]) -> dict[str, float]:
        """Holds on to an evaluation of dev, in case its epoch proves the best."""
        self._latest, self._calibration = evaluation, calibration
        return evaluation.scores

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not (scores := self._dev_scores(logs)):
            return
        epoch += 1
        row = {
            "epoch": epoch,
            "steps": self._schedule.steps,
            "seconds": round(self._schedule.elapsed(), 1),
            "learning_rate": float(self.model.optimizer.learning_rate.numpy()),
            **{name: value if math.isfinite(value) else None for name, value in logs.items()},
        }
        self._run.log_epoch(row)
        self._logged += 1
        score = self._merit(logs)
        if score > self._best_score:
            self._best_score, self._improved_in = score, epoch
        # The kept epoch may be from after the checkpoint that this process resumed from.
        kept = self._run.facts().get("best")
        is_best = not kept or score >= self._merit(kept)  # Of equals, the later.
        if is_best or self._keep == "last":
            with self._weights():
                keep_as_best(self._run, self.model, row, self._latest, self._calibration)
        shown = ", ".join(f"{name} {value:.4g}" for name, value in scores.items())
        _log.info(
            "epoch %d: loss %.3f, dev %s%s, %.0f s",
            *(epoch, logs["loss"], shown),
            *(" (best)" if score >= self._best_score else "", row["seconds"]),
        )
        if epoch - self._improved_in >= self._patience:
            _log.info("Stopping early: dev has not improved for %d epochs.", self._patience)
            self.model.stop_training = True

    def _dev_scores(self, row: Mapping[str, Any]) -> dict[str, float]:
        return {name: row[f"val_{name}"] for name in self._metrics if f"val_{name}" in row}

    def _merit(self, row: Mapping[str, Any]) -> float:
        """One output may peak on a small dev split before another has learnt anything."""
        return self._sign * statistics.fmean(self._dev_scores(row).values())


class TerminateWithSources(TerminateOnNaN):
    """Gives the file and line of each example that its diagnosis names."""

    checkpoint_key = "NamingGuard"

    def __init__(self, run: RunFolder, batches: TrainingBatches) -> None:
        super().__init__(report=run.failure_file)
        self._batches = batches

    def _whole(self, step: Step) -> Step:
        return dataclasses.replace(step, batch=self._batches.batch_at(step.epoch, step.index))

    def _name(self, step: Step, row: int) -> str | None:
        return self._batches.name_of(step.epoch, step.index, row)


class ResumeAtStep(BackupAndResume):
    """Starts the batches at the checkpoint's step, so that nothing is read twice."""

    def __init__(
        self, run: RunFolder, batches: TrainingBatches, training: TrainingConfig, epochs: int
    ) -> None:
        super().__init__(
            run.checkpoints,
            steps=training.checkpoint_steps,
            minutes=training.checkpoint_minutes,
            epochs=epochs,
            check_data=False,  # The run's hashes have done that.
            rollbacks=training.rollbacks,
            rate_factor=training.rollback_factor,
        )
        self._batches, self._training = batches, training

    def _stopping_rule(self) -> Any:
        return self._training.model_dump(include={"epochs", "minutes", "patience"})

    def _position_data(self, state: State) -> None:
        self._batches.start_at(state["epoch"], state["index"])
        keras_internals.Epochs(self.model).pass_over(state["index"])


class ProgressBars(keras.callbacks.Callback):
    def __init__(self, run_progress: Callable[[], float]) -> None:
        super().__init__()
        self._run_progress = run_progress
        console = rich.console.Console(stderr=True)
        is_shown = console.is_terminal and _log.isEnabledFor(logging.INFO)
        self._bars = rich.progress.Progress(
            console=console, transient=True, refresh_per_second=4, disable=not is_shown
        )
        self._run = self._bars.add_task("run", total=1)
        self._epoch = self._bars.add_task("epoch")

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._title = f"epoch {epoch + 1}"
        self._bars.reset(self._epoch, total=self.params["steps"], description=self._title)
        self._bars.start()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        description = f"{self._title}, loss {logs['loss']:.3f}"
        self._bars.update(self._epoch, completed=batch + 1, description=description)
        self._bars.update(self._run, completed=self._run_progress())

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.close()

    def close(self) -> None:
        if self._bars.live.is_started:
            self._bars.stop()
