"""The file in an export that says how to predict with it, and the files that it names."""

import json
import shutil
from pathlib import Path

from tfkit.errors import DataError
from tfkit.files import hash_file, replacing, require_intact, sha256
from tfkit.inference.backend import Card
from tfkit.inference.onnx import ONNX_MODEL

FORMAT_VERSION = 1
_CARD = Path("assets.extra", "tfkit.json")  # TensorFlow leaves that folder to other tools.
COPY_AGAIN = "Copy all of the export again, or export again."


def is_export(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("saved_model.pb", ONNX_MODEL, _CARD))


def is_onnx(folder: Path) -> bool:
    return (folder / ONNX_MODEL).is_file()


def write_card(card: Card, folder: Path) -> None:
    """The card comes last, and holds the hash of every other file."""
    path, files = folder / _CARD, {}
    for name, source in card.get("files", {}).items():
        files[name] = f"{name}{Path(source).suffix}"
        with replacing(path.with_name(files[name])) as partial:
            shutil.copyfile(source, partial)
    written = sorted({*filter(Path.is_file, folder.rglob("*"))} - {path, hash_file(path)})
    hashes = {file.relative_to(folder).as_posix(): sha256(file) for file in written}
    content = {"format_version": FORMAT_VERSION, **card, "files": files, "hashes": hashes}
    with replacing(path, hashed=True) as partial:
        partial.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def read_card(folder: Path) -> Card | None:
    """Return None for an export from before there were cards."""
    if not (path := folder / _CARD).is_file():
        return None
    try:
        card = dict(json.loads(path.read_bytes()))
        files = {key: str(path.with_name(name)) for key, name in card.get("files", {}).items()}
    except (AttributeError, OSError, TypeError, ValueError) as error:
        raise DataError(f"{path} cannot be read ({error}). Export the run again.") from error
    if card.get("format_version") != FORMAT_VERSION:
        raise DataError(
            f"{path} has format version {card.get('format_version')}, and this tfkit reads version "
            f"{FORMAT_VERSION}. Upgrade tfkit."
        )
    require_intact(path, COPY_AGAIN)
    return card | {"files": files}


def require_hashes(card: Card, folder: Path) -> None:
    """Refuse an export whose files are not those that were written. An older card lists none."""
    for name, digest in card.get("hashes", {}).items():
        if not (path := folder / name).is_file():
            raise DataError(f"{folder} is damaged: it lacks {name}. {COPY_AGAIN}")
        if sha256(path) != digest:
            raise DataError(
                f"{folder} is damaged: {name} does not have the hash that it was written with. "
                f"{COPY_AGAIN}"
            )
