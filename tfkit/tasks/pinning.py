"""Tying a run to a pretrained model's files, as its vocabularies tie it to its labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tfkit.errors import DataError
from tfkit.files import sha256
from tfkit.pretrained.files import EncoderFiles
from tfkit.tasks.recipe import Vocabularies


def checked_digests(files: EncoderFiles[Any], expected: Sequence[str] | None) -> list[str]:
    """`expected` are the digests that the files had when the run began."""
    digests = list(map(sha256, files.paths()))
    if expected and len(expected) != len(digests):
        raise DataError(
            f"{files.folder} does not hold the files that the run began with. Restore them."
        )
    for path, digest, before in zip(files.paths(), digests, expected or digests, strict=True):
        if digest != before:
            raise DataError(f"{path} is not the file that the run began with. Restore it.")
    return digests


def record_of(files: EncoderFiles[Any], digests: list[str], name: str) -> Vocabularies:
    return {name: digests, **({f"{name}_commit": [files.commit]} if files.commit else {})}


def copies_of(files: EncoderFiles[Any], name: str) -> dict[str, Path]:
    """Return the files, by their paths in a run's folder."""
    return {f"{name}/{path.name}": path for path in files.paths()}
