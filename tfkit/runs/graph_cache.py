"""Keeps the graph that a run predicts with, so that the next process need not build and trace it.

An entry is a SavedModel, named by all that it was made from. It is kept in the user's cache and
not in the run folder, since a graph is code, and opening someone else's run must run none.
"""

import contextlib
import dataclasses
import logging
import shutil
import tempfile
from pathlib import Path
from typing import Any

from tfkit.errors import DataError
from tfkit.export.card import write_card
from tfkit.export.loading import open_export
from tfkit.files import PARTIAL, cache_folder, is_own, sha256
from tfkit.inference.predictor import Predictor
from tfkit.inference.predictors import open_predictor
from tfkit.runs import host
from tfkit.runs.trained import TrainedRun

_log = logging.getLogger(__name__)
MOST_GRAPHS = 8


def predictor_of(run: TrainedRun) -> Predictor[Any] | None:
    """Return None if the run's graph is not one to keep."""
    facts = run.folder.facts()
    may_change_unseen = not run.recipe.is_built_in or run.decodes_with_files
    # A pretrained model's weights are too many to copy.
    if may_change_unseen or facts["status"] == "training" or run.overrides or run.pretrained_model:
        return None
    made_from = [sha256(run.checkpoint), run.folder.vocabularies(), facts.get("calibration")]
    with host.with_tensorflow():
        import tensorflow as tf

        from tfkit.ops.kernels import has_gpu
        from tfkit.store.cache import key_of

        if has_gpu():  # A SavedModel would not use cuDNN.
            return None
        key = key_of([*made_from, run.config.model_dump(mode="json"), tf.__version__])
        entry = cache_folder() / "graphs" / key
        return _opened(entry) or _traced_and_kept(run, entry)


def _opened(entry: Path) -> Predictor[Any] | None:
    try:
        if is_own(entry.lstat()):
            predictor = open_predictor(*open_export(entry))
            entry.touch()
            return predictor
    except (DataError, OSError):
        shutil.rmtree(entry, ignore_errors=True)
    return None


def _traced_and_kept(run: TrainedRun, entry: Path) -> Predictor[Any]:
    from tfkit.export.saved_model import save
    from tfkit.export.serving import as_backend

    with host.left_as_it_was():
        serving = run.decoder.serving()
        function = serving.predict or serving.function
        signatures = dataclasses.replace(serving, function=function, predict=function).signatures()
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=entry.parent) as scratch:
            save(serving.resources, signatures, folder := Path(scratch, "graph"))
            write_card(serving.card, folder)
            with contextlib.suppress(OSError):  # Another process has just kept the same.
                folder.rename(entry)
    except OSError as error:
        _log.warning(
            "The model's graph cannot be kept in %s (%s), so it is traced again next time. Set "
            "TFKIT_CACHE to move it.",
            *(entry.parent, error.strerror or "the disk is full"),
        )
    _remove_oldest(entry.parent)
    return open_predictor(as_backend(signatures.values(), serving.resources), serving.card)


def _remove_oldest(folder: Path) -> None:
    with contextlib.suppress(OSError):  # Another process may be removing them too.
        for entry in sorted(folder.iterdir(), key=lambda x: -x.lstat().st_mtime)[MOST_GRAPHS:]:
            shutil.rmtree(entry)
