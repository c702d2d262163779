"""Finds a pretrained model's files, in a folder or on the Hugging Face hub."""

import dataclasses
import functools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Generic, TypeVar

from tfkit import extras
from tfkit.errors import DataError, UsageError
from tfkit.pretrained.architecture import Architecture
from tfkit.pretrained.weights import opened_weights

CONFIG, WEIGHTS = "config.json", "model.safetensors"
ArchitectureT = TypeVar("ArchitectureT", bound=Architecture)


@dataclasses.dataclass(frozen=True)
class EncoderFiles(Generic[ArchitectureT]):
    architecture: ArchitectureT
    preprocessor: Path  # A tokenizer, or the settings for audio.
    weights: Path
    others: tuple[Path, ...]  # Those that say how to use a `vocab.txt`, or name a head's labels.
    commit: str | None  # Of a model from the hub.

    @property
    def folder(self) -> Path:
        return self.weights.parent

    def paths(self) -> list[Path]:
        """In the order of the digests that a run stores."""
        return [self.folder / CONFIG, self.preprocessor, self.weights, *self.others]


class _MissingFileError(UsageError):
    pass


class Source:
    """The folder `name` or, if there is none, one commit of that model on the hub."""

    def __init__(
        self,
        name: str,
        revision: str | None,
        preprocessor: str,
        key: str = "model.encoder_revision",
    ) -> None:
        """For messages, `preprocessor` names that file, and `key` the revision's setting."""
        self._name, self._commit, self._key = name, None, key
        self._remedy = (
            f"A pretrained model needs {CONFIG}, {preprocessor}, and {WEIGHTS}, as transformers' "
            "save_pretrained writes them. Pickled weights are never loaded."
        )
        if not (Path(name).expanduser().exists() or name.startswith(("/", ".", "~"))):
            # The other files are of the same commit, even if the branch moves meanwhile.
            self._commit = _on_hub(name, revision, CONFIG, self._remedy, key).parent.name
        elif revision is not None:
            raise UsageError(
                f"The model {name} is a folder, so it has no revision {revision}. Leave out "
                f"{key}, or name a model on the hub."
            )

    def find(self, file: str) -> Path:
        if self._commit:
            return _on_hub(self._name, self._commit, file, self._remedy, self._key)
        name, path = self._name, Path(self._name).expanduser() / file
        if not path.parent.is_dir():
            raise UsageError(f"The model {name} is not a folder. Check the path, or restore it.")
        if not path.is_file():
            raise _MissingFileError(f"{name} has no {file}. {self._remedy}")
        return path

    def optional(self, file: str) -> Path | None:
        try:
            return self.find(file)
        except _MissingFileError:
            return None

    def config(self) -> dict[str, Any]:
        return read_object(self.find(CONFIG))

    def files(
        self, architecture: ArchitectureT, preprocessor: Path, others: Iterable[Path]
    ) -> EncoderFiles[ArchitectureT]:
        """Add the weights. Their download is long, so call this once all else has been checked."""
        beside = tuple(others)
        with opened_weights(weights := self.find(WEIGHTS)):
            return EncoderFiles(architecture, preprocessor, weights, beside, self._commit)


def read_object(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (RecursionError, TypeError, ValueError) as error:
        raise DataError(f"{path} is not a JSON object ({error}). Restore it.") from error


@functools.cache
def _on_hub(name: str, revision: str | None, file: str, if_missing: str, key: str) -> Path:
    with extras.needing("encoders", f"The model {name} is not a folder, and to download it"):
        import huggingface_hub
    try:
        return Path(huggingface_hub.hf_hub_download(name, file, revision=revision))
    except Exception as error:  # The client's errors share no narrower base.
        cause = str(error).strip().partition("\n")[0]
        at = f" at revision {revision}" if revision else ""
        names = f"the name, {key}" if revision else "the name"
        remedy = f"Check the path, or {names} and the network." if file == CONFIG else if_missing
        is_missing = isinstance(error, huggingface_hub.errors.EntryNotFoundError)
        raise (_MissingFileError if is_missing else UsageError)(
            f"The model {name} is not a folder, and the hub did not give its {file}{at}: "
            f"{cause}\n{remedy}"
        ) from error
