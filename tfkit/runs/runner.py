"""The one way that every recipe is trained."""

import contextlib
import logging
import math
import platform
import sys
import warnings
from typing import Any, NamedTuple

import keras
import tensorflow as tf

import tfkit
from tfkit.corpora.split import Split
from tfkit.errors import DataWarning, DivergenceError
from tfkit.pipelines.bucketing import batch_ascending, batch_by_plan, fill_batches, plan_buckets
from tfkit.pipelines.tuning import untuned
from tfkit.runs import corpus, preflight
from tfkit.runs.bookkeeping import Best, Bookkeeping
from tfkit.runs.config import Config, TrainingConfig
from tfkit.runs.folder import RunFolder
from tfkit.runs.progress import ProgressBars
from tfkit.runs.recipe import Recipe, Task, TrainingData
from tfkit.training.evaluation import SafeEvaluation
from tfkit.training.nan import TerminateOnNaN
from tfkit.training.replicas import make_strategy
from tfkit.training.schedule import Schedule
from tfkit.training.soap import Soap, TurnBases

_log = logging.getLogger(__name__)


class Epochs(NamedTuple):
    batches: tf.data.Dataset  # Endless: one epoch after another.
    steps: int  # In each.


def train(
    recipe: Recipe, config: Config, splits: dict[str, Split[Any]], run: RunFolder, began: float
) -> Best:
    """Train into `run`, and return the best epoch. `minutes` count from `began`."""
    strategy = make_strategy(config.training.replicas)
    vocabularies, report = preflight.inspect(recipe, config, splits)
    preflight.require_ok(report)
    keras.utils.set_random_seed(config.training.seed)
    with strategy.scope():
        task = recipe.task(config, vocabularies)
        task.compile(_optimizer(config.training))
    _log.info(
        "model: %s weights on %d replica(s)",
        f"{task.model.count_params():,}",
        strategy.num_replicas_in_sync,
    )
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # The report has them.
        epochs = _epochs(task.training_data(splits["train"].records), config)

    facts = {
        "recipe": config.recipe,
        "seed": config.training.seed,
        "versions": _versions(),
        "data": {name: corpus.describe(split) for name, split in splits.items()},
    }
    run.create(config, vocabularies, facts)
    run.write_removed(splits)
    run.write_validation(report)
    status = "failed"
    try:
        best = _fit(recipe, task, config.training, epochs, splits["dev"].records, run, began)
        status = "finished"
    except DivergenceError:
        status = "diverged"
        raise
    except KeyboardInterrupt:
        status = "interrupted"
        raise
    finally:
        run.update(status=status, skipped_steps=task.model.skipped_steps)
    return best


def _optimizer(training: TrainingConfig) -> keras.optimizers.Optimizer:
    kind = Soap if training.optimizer == "soap" else keras.optimizers.AdamW
    return kind(
        training.learning_rate,
        beta_2=0.98,
        weight_decay=training.weight_decay,
        global_clipnorm=training.clip_norm,
    )


def _epochs(data: TrainingData, config: Config) -> Epochs:
    buckets = plan_buckets(
        data.rows.map(data.load),
        data.length,
        batch_size=config.data.batch_size,
        max_tokens=config.data.max_tokens,
        boundaries=data.boundaries or config.data.boundaries,
        replicas=config.training.replicas,
    )
    shuffled = data.rows.shuffle(len(data.rows)).map(data.load)
    epoch = batch_by_plan(shuffled, data.length, buckets)
    batches = epoch.repeat()
    if data.shortest_first:
        batches = batch_ascending(data.rows, data.load, buckets).concatenate(batches)
    _log.info("batches: %s an epoch, in %d bucket(s)", f"{len(epoch):,}", len(buckets))
    batches = fill_batches(batches, data.length, buckets).map(data.augment)
    return Epochs(untuned(batches.prefetch(4)), len(epoch))


def _fit(
    recipe: Recipe,
    task: Task,
    training: TrainingConfig,
    epochs: Epochs,
    dev: list[Any],
    run: RunFolder,
    began: float,
) -> Best:
    schedule = Schedule(
        training.learning_rate,
        warmup_steps=training.warmup_steps,
        decay_fraction=training.decay_fraction,
        total_steps=training.epoch_limit and training.epoch_limit * epochs.steps,
        deadline=training.minutes and began + 60 * training.minutes,
    )
    nan_guard = TerminateOnNaN()
    books = Bookkeeping(run, recipe, schedule, training.patience, began, training.keep)
    evaluation = SafeEvaluation(
        task.evaluation_batches(dev),
        checkpoint=run.last_checkpoint,
        score=lambda _, data: books.metrics_of(task.score(dev, data)),
        every=math.ceil(max(training.evaluation_steps, 1) / epochs.steps),
    )
    turns = [TurnBases()] if training.optimizer == "soap" else []
    with contextlib.closing(ProgressBars(schedule.progress)) as bars:
        task.model.fit(
            epochs.batches,
            epochs=training.epoch_limit or sys.maxsize,
            steps_per_epoch=epochs.steps,
            callbacks=[schedule, *turns, bars, nan_guard, evaluation, books],
            shuffle=False,
            verbose=0,
        )
    if nan_guard.reason:
        run.write_failure({"reason": nan_guard.reason, "step": schedule.steps})
        raise DivergenceError(
            f"Training diverged. {nan_guard.reason} The best weights so far are in "
            f"{run.best_checkpoint}. Try a lower training.learning_rate."
        )
    if schedule.steps < epochs.steps:
        _log.warning(
            "The time ran out after %d of the first epoch's %d steps. Give more --minutes.",
            *(schedule.steps, epochs.steps),
        )
    return books.best


def _versions() -> dict[str, str]:
    packages = {"tensorflow": tf.__version__, "keras": keras.__version__}
    return {"tfkit": tfkit.__version__, **packages, "python": platform.python_version()}
