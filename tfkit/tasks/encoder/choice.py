"""A run's pretrained encoder: which layers it uses, and the files that the run keeps."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Generic

from tfkit.errors import DataError, UsageError
from tfkit.files import sha256
from tfkit.pretrained.files import ArchitectureT, EncoderFiles
from tfkit.tasks.encoder.config import EncoderModel
from tfkit.tasks.recipe import Vocabularies

FOLDER = "encoder"
_LAYERS_READ = 3


@dataclasses.dataclass(frozen=True)
class Choice(Generic[ArchitectureT]):
    files: EncoderFiles[ArchitectureT]
    digests: list[str]
    read: list[int]
    frozen: int

    def record(self) -> Vocabularies:
        """Return what ties a run to these files, as its vocabularies tie it to its labels."""
        commit = {"encoder_commit": [self.files.commit]} if self.files.commit else {}
        return {"encoder": self.digests, **commit}

    def copies(self) -> dict[str, Path]:
        """Return the files, by their paths in a run's folder."""
        return {f"{FOLDER}/{path.name}": path for path in self.files.paths()}

    def summary(self, config: EncoderModel, record: Vocabularies) -> str:
        name = " at ".join([str(config.encoder), *record.get("encoder_commit", [])])
        return f"{name}, read at layers {self.read}, with {self.frozen} frozen"


def choose(
    config: EncoderModel, files: EncoderFiles[ArchitectureT], expected: Sequence[str] | None = None
) -> Choice[ArchitectureT]:
    """`expected` are the digests that the files had when the run began."""
    digests = list(map(sha256, files.paths()))
    if expected and len(expected) != len(digests):
        raise DataError(
            f"{files.folder} does not hold the files that the run began with. Restore them."
        )
    for path, digest, before in zip(files.paths(), digests, expected or digests, strict=True):
        if digest != before:
            raise DataError(f"{path} is not the file that the run began with. Restore it.")
    depth = files.architecture.depth
    spaced = (math.ceil(depth * n / _LAYERS_READ) for n in range(1, _LAYERS_READ + 1))
    read = sorted(set(config.encoder_layers or spaced))
    frozen = read[-1] if config.frozen_layers is None else config.frozen_layers
    for key, number in [("encoder_layers", read[-1]), ("frozen_layers", frozen)]:
        if number > depth:
            raise UsageError(
                f"model.{key} has {number}, and {config.encoder} has {depth} layers. Give "
                f"at most {depth}."
            )
    return Choice(files, digests, read, min(frozen, read[-1]))
