"""From a config's data section to splits of records."""

import collections
import hashlib
import logging
from pathlib import Path
from typing import Any

from tfkit.corpora.discovery import files_under, find_splits
from tfkit.corpora.split import Split, describe_files
from tfkit.errors import DataError, UsageError
from tfkit.runs.config import Config
from tfkit.runs.recipe import Recipe

_log = logging.getLogger(__name__)
SPLITS = ("train", "dev", "test")


def load_splits(recipe: Recipe, config: Config) -> dict[str, Split[Any]]:
    """Train, dev and, if there is one, test. No limit applies to test, which is scored whole."""
    data = config.data
    if data.dir is None and data.train is None:
        raise UsageError("There is no training data. Give --data FOLDER or --train FILE.")
    files = find_splits(data.dir, recipe.is_corpus_file) if data.dir else {}
    for name in SPLITS:
        if path := getattr(data, name):
            files[name] = files_under(path, recipe.is_corpus_file)
    if "train" not in files:
        raise DataError(
            f"{data.dir} has {' and '.join(files)} files but none with 'train' in its name. Name "
            "the files with --train, --dev and --test."
        )

    splits = {name: read_split(recipe, config, files[name]) for name in SPLITS if name in files}
    if "dev" not in splits:
        splits["train"], splits["dev"] = splits["train"].carve(data.dev_fraction)
    for name in ("train", "dev"):
        splits[name] = splits[name].limited(data.max_length)
    splits = {name: splits[name] for name in SPLITS if name in splits}
    for name, split in splits.items():
        _log.info("%s: %s", name, summarise(split))
    return splits


def summarise(split: Split[Any]) -> str:
    source = f"from {describe_files(split.files)}" if split.files else "carved from train"
    return "; ".join([f"{len(split.records):,} examples {source}", *split.account()])


def read_split(recipe: Recipe, config: Config, files: list[Path]) -> Split[Any]:
    notes: collections.Counter[str] = collections.Counter()
    return Split(
        files, [r for file in files for r in recipe.read(file, config, notes)], notes=notes
    )


def describe(split: Split[Any]) -> dict[str, Any]:
    """What `run.json` keeps of a split."""
    return {
        "examples": len(split.records),
        "removed": split.removed,
        "notes": dict(split.notes),
        "files": {str(file): sha256(file) for file in split.files},
    }


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
