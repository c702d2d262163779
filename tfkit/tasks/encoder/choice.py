"""A run's pretrained encoder: which layers it uses, and the files that the run keeps."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Generic

from tfkit.errors import UsageError
from tfkit.pretrained.files import ArchitectureT, EncoderFiles
from tfkit.tasks.encoder.config import EncoderModel
from tfkit.tasks.pinning import checked_digests, copies_of, record_of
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
        return record_of(self.files, self.digests, FOLDER)

    def copies(self) -> dict[str, Path]:
        return copies_of(self.files, FOLDER)

    def summary(self, config: EncoderModel, record: Vocabularies) -> str:
        name = " at ".join([str(config.encoder), *record.get("encoder_commit", [])])
        return f"{name}, read at layers {self.read}, with {self.frozen} frozen"


def choose(
    config: EncoderModel, files: EncoderFiles[ArchitectureT], expected: Sequence[str] | None = None
) -> Choice[ArchitectureT]:
    """`expected` are the digests that the files had when the run began."""
    digests = checked_digests(files, expected)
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
