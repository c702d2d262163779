"""Times an SRL and an ASR epoch beside the same models in stock Keras and in PyTorch.

`python -m benchmarks.epochs DATA [STEPS]`. Every side starts from the same weights, must give the
same loss, and trains on the recipe's own batches, in parts by turns. `STEPS` cuts an epoch short.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import keras

from benchmarks.contest import Contest, Result, Rival, report
from benchmarks.kernels import PYTORCH, STOCK
from benchmarks.problems import FORBIDDEN, Problem
from benchmarks.sides.training import PARTS
from tfkit.recipes import get_recipe
from tfkit.runs import corpus, preflight
from tfkit.runs.feed import Feed

CORPORA = {"srl": "propbank-ewt", "asr": "an4"}


def epoch_of(name: str, folder: Path, most_steps: int) -> Problem:
    """The second, since the first of a speech run is sorted by length."""
    recipe = get_recipe(name)
    config = recipe.config_type.model_validate({"recipe": name, "data": {"dir": folder}})
    splits = corpus.load_splits(recipe, config)
    vocabularies, _ = preflight.inspect(recipe, config, splits)
    keras.utils.set_random_seed(0)
    task, train = recipe.task(config, vocabularies), splits["train"]
    feed = Feed(task, train.records, config, corpus.describe(train), vocabularies, replicas=1)
    feed.start_at(1, 0)
    problem: Problem = {f"weight {i}": w for i, w in enumerate(task.model.get_weights())}
    batches = feed.dataset(range).take(min(feed.steps, most_steps))
    for step, (inputs, targets) in enumerate(batches):
        fields = inputs | (targets if isinstance(targets, dict) else {"labels": targets})
        problem |= {f"batch {step} {key}": field.numpy() for key, field in fields.items()}
    if name == "srl":
        problem["barred"] = FORBIDDEN * ~task.model.crf._allowed()
    settings = {"config": config.model_dump_json(), "vocabularies": json.dumps(vocabularies)}
    return problem | settings


def main(data: str, most_steps: str | int = sys.maxsize) -> None:
    rivals = Rival("Keras", STOCK, 2), Rival("PyTorch", PYTORCH[-1:], 1.2)

    def results(contest: Contest) -> Iterator[Result]:
        for name, folder in CORPORA.items():
            problem = epoch_of(name, Path(data, folder), int(most_steps))
            yield from contest.run(f"{name.upper()} training", name, problem, *rivals)

    with Contest(turns=PARTS) as contest:
        report(results(contest))


if __name__ == "__main__":
    main(*sys.argv[1:])
