"""Training a recipe into a run folder."""

import contextlib
import logging
import time
from pathlib import Path
from typing import Any

from tfkit.api.arguments import Corpus, config_file, configure, scratch_files
from tfkit.api.keywords import Data, PathLike, Settings, explaining_flags
from tfkit.api.run import Run
from tfkit.errors import UsageError
from tfkit.runs import changes, host
from tfkit.runs.folder import RunFolder, write_text
from tfkit.runs.splits import load_splits, log_splits, with_replayed
from tfkit.runs.start_from import EarlierRun
from tfkit.runs.trained import TrainedRun
from tfkit.tasks.config import Config
from tfkit.training.distribute import cluster

_log = logging.getLogger(__name__)


def train(
    source: PathLike,
    *,
    out: PathLike,
    data: Data | None = None,
    train: Data | None = None,
    dev: Data | None = None,
    test: Data | None = None,
    epochs: int | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    replicas: int | None = None,
    settings: Settings | None = None,
    start_from: PathLike | None = None,
    resume: bool = False,
    verbose: bool = True,
) -> Run:
    """Check a corpus, and train a recipe's model on it into a run folder.

    Each split is a file, a folder, a list of those, or records shaped like the recipe's JSON lines.
    Records are written into the run folder, so that the run can resume without them.

    Args:
        source: "tagger", "srl", "asr", "seq2seq", "chatbot", a registered recipe's name, or a
            config file.
        out: The run folder to create. One that exists is never overwritten.
        data: A folder whose files' names say which split they are, or else the train split.
        train: The train split.
        dev: The split that picks the best epoch. Without one, part of train is held out.
        test: The split that `Run.evaluate` scores.
        epochs: How many passes to make over train: 20, unless `minutes` is given.
        minutes: The time to fit the whole run into, reading and compiling included.
        seed: The seed of the weights, the order of batches and dropout.
        replicas: How many GPUs to use, or else logical CPUs.
        settings: Any other settings, such as `{"model.units": 192}` or `{"model": {"units": 192}}`.
        start_from: A run to go on from with this data. Its settings, vocabularies and weights are
            taken over, and it is left as it is.
        resume: Go on with the run in `out`, if there is one.
        verbose: Show progress on standard error. A program that has set up logging gets it from
            the logger "tfkit" instead.

    Returns:
        The run, which predicts with its best epoch.

    Raises:
        tfkit.DataError: The data is malformed, or fails a check. No run folder is left.
        tfkit.UsageError: An argument or a setting is wrong.
        tfkit.DivergenceError: Training diverged.
        tfkit.WorkerError: Another worker of the cluster has stopped.

    Example:
        ```python
        import tfkit

        run = tfkit.train("recipes/tagger/quickstart.yaml", out="runs/sample", epochs=10)
        print(run.predict("Anna Berg moved to Oslo.").spans)
        ```
    """
    began, run = time.monotonic(), RunFolder(Path(out))
    training: dict[str, Any] = {
        "replicas": replicas,
        "seed": seed,
        "epochs": epochs,
        "minutes": minutes,
    }
    training |= {"start_from": start_from}
    with explaining_flags(), contextlib.ExitStack() as stack:
        if verbose:
            stack.enter_context(host.showing_progress())
        peers = cluster.from_environment()
        if peers and replicas:
            raise UsageError("With TF_CONFIG, each worker uses all its GPUs. Leave out --replicas.")
        is_chief, resumes = peers is None or peers.is_chief, resume and run.is_begun()
        corpus = Corpus.of(data, train=train, dev=dev, test=test)
        file_of = run.records_file if is_chief else stack.enter_context(scratch_files())
        recipe, config = configure(
            source, corpus.locations(file_of), training, settings, run if resumes else None
        )
        if (origin := config.training.start_from) and run.path.resolve().is_relative_to(origin):
            raise UsageError(f"The run starts from {origin}. Choose an --out outside that.")
        if peers:  # They join first, so that none waits for one that has already failed.
            _log.info("Waiting for all %d workers.", len(peers.addresses))
            strategy = _start_tensorflow(config, stack)
        if is_chief:
            stack.enter_context(run.writing(resume=resume))
        if resumes:
            changes.require_same_settings(TrainedRun(run, recipe, {}).config, config)
        keep = run.keep_records if is_chief else lambda name, x: write_text(file_of(name), x)
        for split in corpus.records:
            keep(split, corpus.json_lines(split, recipe))
        splits, earlier = load_splits(recipe, config), None
        facts = {"config_file": changes.flattened(file)} if (file := config_file(source)) else {}
        if config.training.start_from:
            earlier = EarlierRun(recipe, config)
            for name, lines in ({} if resumes and is_chief else earlier.replayed(splits)).items():
                keep(name, lines)
            if is_chief and not resumes:
                facts["earlier_run"] = earlier.handed_down(splits, run)
            splits = with_replayed(recipe, config, splits, file_of)
        log_splits(splits)
        if not peers:
            strategy = _start_tensorflow(config, stack)
        from tfkit.runs import runner

        runner.train(recipe, config, splits, run, strategy, began, facts, earlier)
    return Run(out)


def _start_tensorflow(config: Config, stack: contextlib.ExitStack) -> Any:
    """Return the strategy. This takes seconds, so whatever can be checked sooner is."""
    stack.enter_context(host.left_as_it_was())
    from tfkit.training.distribute import replicas, workers

    stack.enter_context(workers.explaining_lost_workers())
    return replicas.make_strategy(config.training.replicas)
