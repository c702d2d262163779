"""Times each recipe's epoch beside the same model in PyTorch: `python -m benchmarks.epochs DATA`.

Names of recipes may follow. Every side starts from the same weights, must give the same loss, and
trains on the recipe's own batches, in parts by turns.
"""

import dataclasses
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import keras
import numpy as np

from benchmarks.contest import Contest, Result, Rival, report
from benchmarks.kernels import INSTALLED, PYTORCH, STOCK
from benchmarks.problems import CORPORA, FORBIDDEN, Problem
from benchmarks.sides.training import count_parts
from tfkit.recipes import get_recipe
from tfkit.runs import precision
from tfkit.runs.batches import TrainingBatches
from tfkit.runs.splits import describe, load_splits, validate
from tfkit.tasks.generation.task import GenerationTask

_TITLES = {"srl": "SRL", "asr": "ASR"}
_MOST_TURNS = 5


def epoch_of(name: str, folder: Path) -> Problem:
    """The second, since the first of a speech run is sorted by length."""
    recipe = get_recipe(name)
    # The peers learn neither predicates nor parses.
    model = {"finds_predicates": False, "parse_weight": 0} if name == "srl" else {}
    settings = {"recipe": name, "data": {"dir": folder}, "model": model}
    config = recipe.config_type.model_validate(settings)
    splits = load_splits(recipe, config)
    vocabularies, _ = validate(recipe, config, splits)
    keras.utils.set_random_seed(0)
    task, train = recipe.task(config, vocabularies), splits["train"]
    feed = TrainingBatches(task, train.records, config, describe(train), vocabularies, replicas=1)
    feed.start_at(1, 0)
    problem: Problem = {f"weight {i}": w for i, w in enumerate(task.model.get_weights())}
    batches = feed.dataset(range).take(feed.steps)
    for step, (inputs, targets) in enumerate(batches):
        fields = inputs | (targets if isinstance(targets, dict) else {"labels": targets})
        problem |= {f"batch {step} {key}": field.numpy() for key, field in fields.items()}
    if crf := getattr(task.model, "crf", None):
        allowed = crf._allowed() if crf.constraints else np.ones([crf.num_tags + 1] * 2, bool)
        problem["barred"] = FORBIDDEN * ~allowed
    if name == "chatbot":
        problem["forms"] = cast(GenerationTask, task).spelling.target.forms
    shared = {"config": config.model_dump_json(), "vocabularies": json.dumps(vocabularies)}
    return problem | shared | {"steps": feed.steps, "precision": precision.choose("auto", None)}


def rivals_of(name: str) -> list[Rival]:
    side, threads = PYTORCH[-1]
    ways = [{"compiled": True}]
    if precision.multiplies_bfloat16():
        ways += [{"autocast": True}, {"autocast": True, "compiled": True}]
    rivals = [Rival("PyTorch", [*PYTORCH, *((side, threads | way) for way in ways)], 1.5)]
    rivals += [Rival("PyTorch with pytorch-crf", INSTALLED[-1:], 1.5)] * (name in ("tagger", "srl"))
    rivals += [Rival("Keras", STOCK, 2)] * (name in ("srl", "asr"))
    return [*rivals, Rival("its products alone", [(side, threads | {"only_products": True})], 0)]


def results(data: str, *names: str) -> Iterator[Result]:
    for name in names or CORPORA:
        problem = epoch_of(name, Path(data, CORPORA[name]))
        parts, title = count_parts(problem), f"{_TITLES.get(name, name.capitalize())} epoch"
        with Contest(turns=min(max(parts, 3), _MOST_TURNS)) as contest:
            for result in contest.run(title, "epoch", problem, *rivals_of(name)):
                ours, theirs = ([parts * x for x in side] for side in (result.ours, result.theirs))
                yield dataclasses.replace(result, ours=ours, theirs=theirs)


if __name__ == "__main__":
    report(results(*sys.argv[1:]))
