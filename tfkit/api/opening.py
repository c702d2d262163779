"""Opening a folder as a run or as an export. Each imports only what it needs."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfkit import extras, process
from tfkit.errors import UsageError
from tfkit.export.card import is_export, is_onnx
from tfkit.export.loading import open_export
from tfkit.inference.predictor import Predictor
from tfkit.inference.predictors import open_predictor
from tfkit.runs import host

if TYPE_CHECKING:
    from tfkit.runs.trained import TrainedRun


def trained_run(path: Path, overrides: dict[str, Any]) -> "TrainedRun":
    if is_export(path):
        raise UsageError(f"{path} is an export, which only predicts. Give its run folder.")
    if path.is_file() and is_export(path.parent):
        raise UsageError(f"{path} is one file of an export. Give its folder.")
    if path.is_dir():
        extras.require_tensorflow(f"{path} is no export, and a run folder")
    from tfkit.recipes import get_recipe
    from tfkit.runs.folder import RunFolder
    from tfkit.runs.trained import TrainedRun

    folder = RunFolder(path)
    return TrainedRun(folder, get_recipe(folder.facts().get("recipe")), overrides)


def own_predictor(run: "TrainedRun") -> Predictor[Any]:
    from tfkit.runs import graph_cache

    if process.keeps_graphs() and (kept := graph_cache.predictor_of(run)):
        return kept
    with host.left_as_it_was():
        return run.decoder.predictor


def exported_predictor(path: Path, overrides: dict[str, Any]) -> Predictor[Any]:
    with contextlib.nullcontext() if is_onnx(path) else host.with_tensorflow():
        backend, card = open_export(path)
    if overrides:
        from tfkit.api.export_settings import with_overrides

        card = with_overrides(card, overrides, path)
    return open_predictor(backend, card)
