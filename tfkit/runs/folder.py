"""The run folder: all that is needed to evaluate, predict with and export a trained model."""

import contextlib
import itertools
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from tfkit import files
from tfkit.corpora.split import Split
from tfkit.corpora.text import FROM_PYTHON
from tfkit.display import printable
from tfkit.errors import DataError, UsageError
from tfkit.runs.settings import LOCATIONS
from tfkit.tasks.config import Config
from tfkit.tasks.recipe import Evaluation, Vocabularies
from tfkit.validation.findings import Report

FORMAT_VERSION = 2  # It adds hashes, records, and settings that `in_earlier_runs` fills in for 1.
RESTORE = "Restore it, or train again."


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_file = path / "config.yaml"
        self.vocabulary_file = path / "vocabularies.json"
        self.failure_file = path / "failure.json"
        self.checkpoints = path / "checkpoints"
        self.best_checkpoint = self.checkpoints / "best.weights.h5"
        self.last_checkpoint = self.checkpoints / "last.weights.h5"
        self._record = path / "run.json"
        self._metrics = path / "metrics.jsonl"
        self._records = path / "data"
        self._claim, self._is_claimed = contextlib.ExitStack(), False

    def is_begun(self) -> bool:
        return self._record.is_file()

    def has_steps(self) -> bool:
        """Whether there is a checkpoint to resume from."""
        return any(self.checkpoints.glob("step-*.npz"))

    @contextlib.contextmanager
    def writing(self, *, resume: bool) -> Iterator[None]:
        """A new run that fails before `create` leaves nothing behind."""
        with self._claim:
            if resume and self.is_begun():
                self._take()
                if "batched_for_replicas" not in self.facts() or (
                    self._metrics.exists() and not self.has_steps()
                ):
                    raise DataError(
                        f"{self.checkpoints} has no step-N.npz to resume from. Restore one, or "
                        "choose another --out."
                    )
            else:
                self._require_unused()
            yield

    def records_file(self, split: str) -> Path:
        return self._records.resolve() / f"{split}{FROM_PYTHON}"

    def keep_records(self, split: str, lines: Iterable[str]) -> None:
        """Store a program's records. Those that a run has trained on are never replaced."""
        path = self.records_file(split)
        if not self.is_begun():
            self._take_unused()
        elif path.exists() and split != "test":
            with path.open(encoding="utf-8", newline="\n") as stored:
                for index, pair in enumerate(itertools.zip_longest(lines, stored)):
                    if pair[0] != pair[1]:
                        raise DataError(
                            f"The run cannot resume, since {split}[{index}] is not the record that "
                            "it began with. Leave the records out, or choose another --out."
                        )
            return
        write_text(path, lines)

    def create(
        self,
        config: Config,
        vocabularies: Vocabularies,
        facts: Mapping[str, Any],
        splits: Mapping[str, Split[Any]],
        report: Report,
        copies: Mapping[str, Path],
    ) -> None:
        """`run.json` comes last, so a folder that has it has the rest."""
        self._take_unused()
        self._write_config(config)
        _write_json(self.vocabulary_file, vocabularies, hashed=True)
        self._write_removed(splits)
        for name, source in copies.items():
            with files.replacing(self.path / name) as partial:
                shutil.copyfile(source, partial)
        _write_json(self.path / "validation.json", report.to_dict())
        self._write_facts({"format_version": FORMAT_VERSION, "status": "training", **facts})

    def reopen(self, config: Config, **facts: Any) -> None:
        self._write_config(config)
        self.update(status="training", **facts)

    def facts(self) -> dict[str, Any]:
        if not self._record.is_file():
            cause = "it has no run.json" if self.path.exists() else "it does not exist"
            raise UsageError(f"{self.path} is not a run: {cause}. Give train's --out.")
        facts = read_json(self._record)
        if facts.get("format_version", FORMAT_VERSION) not in range(1, FORMAT_VERSION + 1):
            raise DataError(
                f"{self._record} has format version {facts.get('format_version')}, and this tfkit "
                f"reads up to version {FORMAT_VERSION}. Upgrade tfkit."
            )
        for key in {"format_version", "status", "data"} - set(facts):
            raise DataError(f"{self._record} is damaged: it has no {key!r}. {RESTORE}")
        return facts

    def update(self, **facts: Any) -> None:
        self._write_facts(self.facts() | facts)

    def vocabularies(self) -> Vocabularies:
        vocabularies = read_json(self.vocabulary_file)
        files.require_intact(self.vocabulary_file, RESTORE)
        return vocabularies

    @contextlib.contextmanager
    def building_model(self) -> Iterator[None]:
        """Where the vocabularies have no hash, damage shows only when a model is built on them."""
        try:
            yield
        except (DataError, UsageError):
            raise
        except Exception as error:
            if not self.is_begun() or files.hash_file(self.vocabulary_file).exists():
                raise
            cause = f"{type(error).__name__}: {error}".strip().partition("\n")[0]
            raise DataError(
                f"The model cannot be built from {self.vocabulary_file} ({cause}). {RESTORE}"
            ) from error

    def _write_removed(self, splits: Mapping[str, Split[Any]]) -> None:
        rows = [
            {"split": name, "reason": reason.text, "example": example}
            for name, split in splits.items()
            for reason, examples in split.removed.items()
            for example in examples
        ]
        rows += [
            {"split": name, "amended": what.replace("(s)", ""), "example": place}
            for name, split in splits.items()
            for what, places in split.amended.items()
            for place in places
        ]
        if rows:
            write_text(self.path / "removed.jsonl", _json_lines(rows))

    def log_epoch(self, metrics: Mapping[str, Any]) -> None:
        """The file is written anew, since an append that failed would leave half a line."""
        before = self._metrics.read_text("utf-8", "replace") if self._metrics.exists() else ""
        write_text(self._metrics, [before, *_json_lines([metrics])])

    def logged_epochs(self) -> list[dict[str, Any]]:
        return list(read_json_lines(self._metrics))

    def keep_logged_epochs(self, count: int) -> None:
        """Those after a checkpoint will be trained and logged again."""
        if self._metrics.exists():
            with self._metrics.open(encoding="utf-8") as file:
                lines = list(itertools.islice(file, count))
            write_text(self._metrics, lines)

    def evaluation_name(self, data: Sequence[Path]) -> str:
        """Name results after their data, with a number if other data has that name."""
        paths = [path.resolve() for path in data]
        stem = "on-" + "+".join(path.name.removesuffix(FROM_PYTHON) for path in paths)[:100]
        if paths[0].name.endswith(FROM_PYTHON):
            return stem
        listed, name = "".join(f"{printable(str(path))}\n" for path in paths), stem
        with contextlib.suppress(OSError):  # Writing the results reports it.
            for number in itertools.count(2):
                if not (file := self.path / "eval" / f"{name}.data.txt").exists():
                    write_text(file, [listed])
                    break
                if file.read_text("utf-8", "replace") == listed:
                    break
                name = f"{stem}-{number}"
        return name

    def evaluation(self, name: str) -> Evaluation:
        """Without its predictions."""
        metrics = read_json(self.path / "eval" / f"{name}.json")
        wholes = metrics.pop("by_sentence_label", {})
        table = next((key for key in metrics if key.startswith("by_")), "")
        breakdown = metrics.pop(table, {})
        return Evaluation(
            metrics, breakdown, [], heading=table.removeprefix("by_"), by_sentence_label=wholes
        )

    def write_evaluation(self, name: str, evaluation: Evaluation) -> None:
        folder = self.path / "eval"
        table = {f"by_{evaluation.heading}": evaluation.breakdown}
        if evaluation.by_sentence_label:
            table["by_sentence_label"] = evaluation.by_sentence_label
        _write_json(folder / f"{name}.json", {**evaluation.scores, **table})
        reports = {"predictions.jsonl": _json_lines(evaluation.predictions), **evaluation.reports}
        for ending, lines in reports.items():
            write_text(folder / f"{name}.{ending}", map(printable, lines))

    def _write_config(self, config: Config) -> None:
        settings = config.model_dump(mode="json")
        for key in LOCATIONS:
            if isinstance(path := settings["data"][key], str):
                settings["data"][key] = self._relative(path)
        write_text(
            self.config_file, [yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)]
        )

    def _write_facts(self, facts: dict[str, Any]) -> None:
        data = {
            name: split | {"files": {self._relative(x): y for x, y in split["files"].items()}}
            for name, split in facts.get("data", {}).items()
        }
        _write_json(self._record, facts | {"data": data})

    def _relative(self, file: str) -> str:
        """The run's own files are named from its folder, so that it can move."""
        path, root = Path(file), self.path.resolve()
        return path.relative_to(root).as_posix() if path.is_relative_to(root) else file

    def _take(self) -> None:
        self._claim.enter_context(files.claimed(self.path))
        self._is_claimed = True

    def _take_unused(self) -> None:
        if not self._is_claimed:
            self._require_unused()
            is_new = not self.path.exists()
            self._take()
            self._require_unused()  # Another run may have come and gone since.
            self._claim.callback(self._clear_unless_begun, is_new)

    def _clear_unless_begun(self, is_new: bool) -> None:
        if self.is_begun():
            return
        with contextlib.suppress(OSError):
            for file in self._records.glob(f"*{FROM_PYTHON}"):
                file.unlink()
            self._records.rmdir()
            if [file.name for file in self.path.iterdir()] == [files.LOCK]:
                (self.path / files.LOCK).unlink()
                if is_new:
                    self.path.rmdir()

    def _require_unused(self) -> None:
        """A folder with a lock and no record is a run that was killed while it was being made."""
        if self.is_begun():
            raise UsageError(
                f"{self.path} already exists, and is left as it is. Add --resume to go on with it, "
                "or choose another --out."
            )
        is_abandoned = (self.path / files.LOCK).exists() and not self.checkpoints.exists()
        if (
            self.path.exists()
            and not is_abandoned
            and (self.path.is_file() or any(self.path.iterdir()))
        ):
            raise UsageError(f"{self.path} already exists, and is not a run. Choose another --out.")


def _json_lines(objects: Iterable[Mapping[str, Any]]) -> Iterable[str]:
    return map(_json, objects)


def _json(content: Mapping[str, Any], indent: int | None = None) -> str:
    """`printable` escapes as JSON does, so the text is safe to show and reads back the same."""
    return printable(json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False)) + "\n"


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise DataError(f"{path} cannot be read ({error}). {RESTORE}") from error


def read_json_lines(path: Path) -> Iterator[dict[str, Any]]:
    if path.is_file():
        with path.open("rb") as file:
            for number, line in enumerate(file, start=1):
                try:
                    yield json.loads(line)
                except ValueError as error:
                    raise DataError(f"{path}:{number}: this is not JSON. Remove it.") from error


def _write_json(path: Path, content: Mapping[str, Any], *, hashed: bool = False) -> None:
    write_text(path, [_json(content, indent=1)], hashed=hashed)


def require_page_name(path: Path) -> None:
    """A slip must not put a page in the place of a corpus."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise UsageError(f"--html takes the name of a file that ends in .html; got {path}.")


def write_text(path: Path, parts: Iterable[str], *, hashed: bool = False) -> None:
    with (
        files.replacing(path, hashed=hashed) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace") as file,
    ):
        file.writelines(parts)
