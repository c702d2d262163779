"""A trained run as an export of either format, with a card that says what it is."""

import dataclasses
import logging
from pathlib import Path

from tfkit import extras
from tfkit.errors import DataError, UsageError
from tfkit.inference.backend import Backend, Card
from tfkit.inference.predictors import open_predictor
from tfkit.runs import host
from tfkit.runs.trained import TrainedRun
from tfkit.tasks.recipe import Task

_log = logging.getLogger(__name__)


def export(run: TrainedRun, out: Path, format: str, *, int8: bool) -> None:
    if format not in ("savedmodel", "onnx"):
        raise UsageError(f'There is no export format {format!r}. Give "savedmodel" or "onnx".')
    if format == "onnx" and (obstacle := run.recipe.onnx_obstacle):
        raise UsageError(
            f"A run of {run.config.recipe} cannot be exported as ONNX, since {obstacle}. Leave "
            "--format out for a SavedModel, which tfkit predict and tfkit serve take too."
        )
    if int8 and format != "onnx":
        raise UsageError("--int8 is for ONNX. Give --format onnx too.")
    if int8 and not run.pretrained_model:
        raise UsageError(
            f"--int8 quantises a pretrained encoder, and {run.folder.path} has none. Leave it out."
        )
    with host.left_as_it_was():
        if format == "onnx":
            _export_onnx(run, out, int8=int8)
            return
        from tfkit.export import saved_model

        task = _task_of(run)
        serving = task.serving()
        serving = dataclasses.replace(serving, card=_card_of(run) | serving.card)
        saved_model.export(serving, task.probes(), out)


def _export_onnx(run: TrainedRun, out: Path, *, int8: bool) -> None:
    with extras.needing("onnx", "An ONNX export"):
        from tfkit.export.onnx import writing
        from tfkit.inference.onnx.session import onnxruntime

    dev = list(run.split_to_score([], "dev")[1].records) if int8 else []
    task = _task_of(run)
    serving = task.serving()
    card = _card_of(run) | serving.card
    card["versions"]["onnxruntime"] = onnxruntime.__version__
    if int8:
        _log.info("Scoring dev, as trained and then in 8 bits.")
        batches = task.evaluation_batches(dev)
        card["scores"]["dev"] = task.score(dev, batches).scores

    def score(backend: Backend, opened: Card) -> dict[str, float]:
        return task.score_export(dev, batches, open_predictor(backend, opened)).scores

    writing.export(
        task.onnx(), card, serving.backend(), task.probes(), out, score if int8 else None
    )


def _task_of(run: TrainedRun) -> Task:
    task = run.task
    try:
        return run.decoder
    except DataError as error:  # Its graph is whole all the same.
        if not run.config.exports_without_decoder():
            raise
        _log.warning("The export has no language model: %s", error)
        return task


def _card_of(run: TrainedRun) -> Card:
    """It says nothing of this machine's folders."""
    kept = run.config.model_dump(mode="json", include={"recipe", "decoding"})
    for key in run.config.decoding_files:
        if isinstance(file := kept["decoding"][key], str):
            kept["decoding"][key] = Path(file).name
    best = run.folder.facts().get("best") or {}
    dev = {key.removeprefix("val_"): x for key, x in best.items() if key.startswith("val_")}
    return {
        "recipe": run.config.recipe,
        "settings": kept,
        "pretrained_model": run.pretrained_model,
        "scores": {"dev in training": dev} if dev else {},
        "versions": host.versions(),
    }
