"""A task's `fit`, with the callbacks that every run has."""

import contextlib
import logging
import math
import sys
from collections.abc import Sequence
from typing import Any

import keras

from tfkit.corpora.split import sample
from tfkit.errors import DivergenceError
from tfkit.runs.batches import TrainingBatches
from tfkit.runs.callbacks import (
    ProgressBars,
    ResumeAtStep,
    TerminateWithSources,
    TrackBestEpoch,
    keep_as_best,
)
from tfkit.runs.folder import RunFolder
from tfkit.tasks.config import TrainingConfig
from tfkit.tasks.recipe import Recipe, Task
from tfkit.training.distribute.workers import Workers, explaining_lost_workers
from tfkit.training.evaluation import SafeEvaluation
from tfkit.training.optimizers.averaging import AverageWeights
from tfkit.training.optimizers.schedule import Schedule
from tfkit.training.optimizers.soap import UpdatePreconditioner
from tfkit.training.resume.checkpoints import save_weights

_log = logging.getLogger(__name__)


class Trainer:
    def __init__(
        self,
        recipe: Recipe,
        task: Task,
        training: TrainingConfig,
        batches: TrainingBatches,
        run: RunFolder,
        began: float,
    ) -> None:
        self._recipe, self._task, self._training = recipe, task, training
        self._batches, self._run = batches, run
        self._epochs_between = math.ceil(max(training.evaluation_steps, 1) / batches.steps)
        self._schedule = Schedule(
            training.learning_rate,
            warmup_steps=training.warmup_steps,
            decay_fraction=training.decay_fraction,
            total_steps=training.epoch_limit and training.epoch_limit * batches.steps,
            began=began,
            seconds=training.minutes and 60 * training.minutes,
        )
        self._guard = TerminateWithSources(run, batches)
        self._backup = ResumeAtStep(run, batches, training, self._epochs_between)

    def counts(self) -> dict[str, int]:
        return {
            "skipped_steps": self._task.model.skipped_steps,
            "rollbacks": self._backup.rollbacks,
        }

    def fit(self, workers: Workers, dev: Sequence[Any] | None) -> None:
        """The worker that is given `dev` scores it, and keeps the best epoch."""
        if self._training.epochs == 0:
            if dev:
                self._keep_untrained(self._sampled(dev))
            return
        model, steps = self._task.model, self._batches.steps
        soap = [UpdatePreconditioner()] if self._training.optimizer == "soap" else []
        bars = ProgressBars(lambda: self._schedule.progress)
        scoring = [] if dev is None else self._scoring(self._sampled(dev))
        with contextlib.closing(bars), explaining_lost_workers():
            model.fit(
                self._batches.dataset(workers.share),
                epochs=self._training.epoch_limit or sys.maxsize,
                steps_per_epoch=steps,
                callbacks=[self._schedule, *soap, bars, self._guard, *scoring, self._backup],
                shuffle=False,
                verbose=0,
            )
        if self._guard.diagnosis:
            if workers.is_chief:
                save_weights(model, self._run.last_checkpoint)
            remedy = (
                "Correct the data, and choose another --out."
                if self._guard.diagnosis["cause"] == "data"
                else "To go on from the last good checkpoint, add --resume and a lower "
                "--set training.learning_rate=RATE."
            )
            raise DivergenceError(f"Training diverged: see {self._run.failure_file}. {remedy}")
        if self._schedule.steps < steps:
            _log.warning(
                "The time ran out after %d of the first epoch's %d steps. Give more --minutes.",
                *(self._schedule.steps, steps),
            )

    def _sampled(self, dev: Sequence[Any]) -> list[Any]:
        scored = list(sample(dev, self._training.dev_examples or len(dev)))
        if len(scored) < len(dev):
            counts = f"{len(scored):,} of its {len(dev):,} examples"
            _log.info("dev: training scores %s, and evaluate scores all", counts)
        return scored

    def _keep_untrained(self, dev: list[Any]) -> None:
        task = self._task
        evaluation = task.score(dev, task.evaluation_batches(dev))
        row = {"epoch": 0, "steps": 0} | {f"val_{k}": x for k, x in evaluation.scores.items()}
        keep_as_best(self._run, task.model, row, evaluation, task.calibration)

    def _scoring(self, dev: list[Any]) -> list[keras.callbacks.Callback]:
        task, training = self._task, self._training
        if (between := self._epochs_between) > 1:
            _log.info("dev: scored every %d epochs, and after the first and the last", between)
        average = AverageWeights(training.average)
        tracker = TrackBestEpoch(
            *(self._run, self._recipe, self._schedule),
            *(training.patience, training.keep, average.applied),
        )

        def score(_: keras.Model, data: Any) -> dict[str, float]:
            with average.applied():
                return tracker.scores_of(task.calibrate(dev, data), task.calibration)

        evaluation = SafeEvaluation(
            task.evaluation_batches(dev),
            checkpoint=self._run.last_checkpoint,
            score=score,
            evaluate=False,  # The task's score is the one pass over dev.
            every=self._epochs_between,
        )
        return [*[average] * bool(training.average), evaluation, tracker]
