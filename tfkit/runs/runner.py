"""The one way that every recipe is trained."""

import contextlib
import logging
import math
import platform
import sys
from typing import Any

import keras
import tensorflow as tf

import tfkit
from tfkit.corpora.split import Split
from tfkit.errors import DivergenceError
from tfkit.runs import corpus, preflight
from tfkit.runs.bookkeeping import Best, Bookkeeping
from tfkit.runs.config import Config, TrainingConfig
from tfkit.runs.feed import Feed
from tfkit.runs.folder import RunFolder
from tfkit.runs.progress import ProgressBars
from tfkit.runs.recipe import Recipe, Task
from tfkit.training.evaluation import SafeEvaluation
from tfkit.training.nan import TerminateOnNaN
from tfkit.training.replicas import make_strategy
from tfkit.training.schedule import Schedule
from tfkit.training.soap import Soap, TurnBases

_log = logging.getLogger(__name__)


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
    facts: dict[str, Any] = {
        "recipe": config.recipe,
        "seed": config.training.seed,
        "versions": _versions(),
        "data": {name: corpus.describe(split) for name, split in splits.items()},
    }
    epochs = Feed(
        task,
        splits["train"].records,
        config,
        facts["data"]["train"],
        vocabularies,
        config.training.replicas,
    )
    run.create(config, vocabularies, facts)
    run.write_removed(splits)
    run.write_validation(report)
    status = "failed"
    try:
        best = _fit(recipe, task, config.training, epochs, list(splits["dev"].records), run, began)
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


def _fit(
    recipe: Recipe,
    task: Task,
    training: TrainingConfig,
    epochs: Feed,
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
            epochs.dataset(lambda: 0),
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
