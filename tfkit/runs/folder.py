"""The run folder: all that is needed to evaluate, predict with and export a trained model."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from tfkit.corpora.split import Split
from tfkit.errors import DataError, UsageError
from tfkit.findings import Report
from tfkit.runs.config import Config
from tfkit.runs.recipe import Evaluation, Vocabularies

FORMAT_VERSION = 1


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_file = path / "config.yaml"
        self.vocabulary_file = path / "vocabularies.json"
        self.best_checkpoint = path / "checkpoints" / "best.weights.h5"
        self.last_checkpoint = path / "checkpoints" / "last.weights.h5"
        self._record = path / "run.json"

    def require_unused(self) -> None:
        if self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir())):
            raise self._in_use()

    def create(self, config: Config, vocabularies: Vocabularies, facts: Mapping[str, Any]) -> None:
        self.require_unused()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self._record.touch(exist_ok=False)  # Of two runs started together, only one gets by.
        except FileExistsError:
            raise self._in_use() from None
        _write_json(self._record, {"format_version": FORMAT_VERSION, "status": "training", **facts})
        settings = config.model_dump(mode="json")
        write_text(
            self.config_file, [yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)]
        )
        _write_json(self.vocabulary_file, vocabularies)

    def facts(self) -> dict[str, Any]:
        if not self._record.is_file():
            raise UsageError(f"{self.path} is not a run: it has no run.json. Give train's --out.")
        facts = read_json(self._record)
        if facts.get("format_version") != FORMAT_VERSION:
            raise DataError(
                f"{self._record} has format version {facts.get('format_version')}, and this tfkit "
                f"reads version {FORMAT_VERSION}. Upgrade tfkit."
            )
        return facts

    def update(self, **facts: Any) -> None:
        _write_json(self._record, self.facts() | facts)

    def vocabularies(self) -> Vocabularies:
        return read_json(self.vocabulary_file)

    def write_removed(self, splits: Mapping[str, Split[Any]]) -> None:
        rows = [
            {"split": name, "reason": reason.text, "example": example}
            for name, split in splits.items()
            for reason, examples in split.removed.items()
            for example in examples
        ]
        if rows:
            write_text(self.path / "removed.jsonl", _json_lines(rows))

    def write_validation(self, report: Report) -> None:
        _write_json(self.path / "validation.json", report.to_dict())

    def log_epoch(self, metrics: Mapping[str, Any]) -> None:
        with (self.path / "metrics.jsonl").open("a", encoding="utf-8") as file:
            file.writelines(_json_lines([metrics]))

    def write_failure(self, failure: Mapping[str, Any]) -> None:
        _write_json(self.path / "failure.json", failure)

    def write_evaluation(self, name: str, evaluation: Evaluation) -> None:
        folder = self.path / "eval"
        table = {f"by_{evaluation.heading}": evaluation.breakdown}
        _write_json(folder / f"{name}.json", {**evaluation.metrics, **table})
        reports = {"predictions.jsonl": _json_lines(evaluation.predictions), **evaluation.reports}
        for ending, lines in reports.items():
            write_text(folder / f"{name}.{ending}", lines)

    def _in_use(self) -> UsageError:
        return UsageError(
            f"{self.path} already exists, and is left as it is. Choose another --out."
        )


def _json_lines(objects: Iterable[Mapping[str, Any]]) -> Iterable[str]:
    return (json.dumps(x, ensure_ascii=False, allow_nan=False) + "\n" for x in objects)


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise DataError(f"{path} cannot be read ({error}). Restore it, or train again.") from error


def _write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_text(path, [json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False), "\n"])


def write_text(path: Path, parts: Iterable[str]) -> None:
    """The file is never seen half written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{path.name}")
    with partial.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(parts)
    partial.replace(path)
