"""The one way that every recipe is trained."""

import contextlib
import logging
from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from tfkit.display import counted
from tfkit.errors import DivergenceError, WorkerError
from tfkit.ops import products
from tfkit.runs import changes, host, kernels, precision
from tfkit.runs.batches import TrainingBatches
from tfkit.runs.folder import RunFolder
from tfkit.runs.reading import Splits
from tfkit.runs.splits import describe, require_ok, validate
from tfkit.runs.start_from import EarlierRun
from tfkit.runs.trainer import Trainer
from tfkit.tasks.config import Config, TrainingConfig
from tfkit.tasks.recipe import Recipe, Task
from tfkit.training.distribute.workers import Workers
from tfkit.training.optimizers.adamw import AdamW
from tfkit.training.optimizers.soap import Soap

_log = logging.getLogger(__name__)
_STATUSES = {
    DivergenceError: "diverged",
    KeyboardInterrupt: "interrupted",
    SystemExit: "interrupted",
    WorkerError: "interrupted",
}


def train(
    recipe: Recipe,
    config: Config,
    splits: Splits,
    run: RunFolder,
    strategy: tf.distribute.Strategy,
    began: float,
    more_facts: Mapping[str, Any],
    earlier: EarlierRun | None,
) -> None:
    """Train into `run`, or go on with it. Only the chief writes. `minutes` count from `began`."""
    workers = Workers.of(strategy)
    data = {name: describe(split) for name, split in splits.items()}
    _require_agreement(workers, config, data)
    with_copies = run if run.is_begun() else earlier and earlier.run.folder
    located = recipe.with_copies(config, with_copies.path) if with_copies else config
    vocabularies, planned_for, report = {}, workers.replicas, None
    if workers.is_chief and run.is_begun():
        changes.require_same_data(run.facts()["data"], data)
        vocabularies, planned_for = run.vocabularies(), run.facts()["batched_for_replicas"]
    elif workers.is_chief:
        known = earlier.run.folder.vocabularies() if earlier else None
        vocabularies, report = validate(recipe, located, splits, known)
        require_ok(report)
    shared = [vocabularies, planned_for, run.has_steps()]
    vocabularies, planned_for, has_steps = workers.broadcast_json(shared)

    with host.building, strategy.scope(), run.building_model():
        keras.utils.set_random_seed(config.training.seed)
        task = recipe.task(located, vocabularies)
        task.compile(_optimizer(config.training, task))
    begun = run.facts() if workers.is_chief and run.is_begun() else None
    dropped = workers.broadcast_json(kernels.choose_dropout(task.model, config, begun))
    kernels.set_dropout(task.model, dropped)
    lstm_kernels = kernels.choose(task.model, config.training.lstm_kernel)
    weights = counted(task.model.count_params(), "weight")
    _log.info("model: %s on %s", weights, counted(workers.replicas, "replica"))
    chosen = workers.broadcast_json(precision.choose(config.training.precision, begun))
    task.model.product_precision = chosen
    _log.info("precision: %s", precision.describe(chosen))
    with products.taken_in(chosen):  # For an encoder's frozen pass over train.
        batches = TrainingBatches(
            task, splits["train"].records, config, data["train"], vocabularies, planned_for
        )
    if earlier and not has_steps:  # After the batches, which may adapt the model to train.
        earlier.hand_over(task)
    trainer = Trainer(recipe, task, config.training, batches, run, began)
    if not workers.is_chief:
        trainer.fit(workers, dev=None)
        return

    if report:
        facts = {"recipe": config.recipe, "seed": config.training.seed, "versions": host.versions()}
        facts |= {"batched_for_replicas": planned_for, "recurrent_dropout_on": dropped}
        facts |= {"data": data}
        run.create(config, vocabularies, facts, splits, report, task.files())
    else:
        run.reopen(config, data=data)
    try:
        run.update(lstm_kernels=lstm_kernels, **precision.as_facts(chosen, begun), **more_facts)
        trainer.fit(workers, recipe.as_scored(splits["dev"]).records)
        run.update(status="finished", **trainer.counts())
    except BaseException as error:
        with contextlib.suppress(OSError):  # A full disk may be the very error.
            run.update(status=_STATUSES.get(type(error), "failed"), **trainer.counts())
        if isinstance(error, KeyboardInterrupt | SystemExit):
            _log.info("To go on, train again with --resume.")
        elif isinstance(error, OSError):
            error.add_note("Then train again with --resume.")
        raise


def _require_agreement(workers: Workers, config: Config, data: changes.Described) -> None:
    settings = changes.dotted(config) | {"recipe": config.recipe}
    chiefs_settings, chiefs_data = workers.broadcast_json([settings, data])
    found = [*changes.of_settings(chiefs_settings, settings).values()]
    found += changes.of_data(chiefs_data, data)
    if workers.all_reduce(len(found)):
        how = f"From the chief to this one, {'; '.join(found)}" if found else "See their output"
        raise WorkerError(f"The workers differ. {how}. Give each the same command and data.")


def _optimizer(training: TrainingConfig, task: Task) -> keras.optimizers.Optimizer:
    kind = Soap if training.optimizer == "soap" else AdamW
    return kind(
        training.learning_rate,
        beta_2=0.98,
        weight_decay=training.weight_decay,
        global_clipnorm=training.clip_norm,
        pretrained=task.pretrained_weights(),
        pretrained_lr_scale=training.pretrained_lr_scale,
    )
