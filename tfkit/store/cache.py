"""Encoded corpora on disk, named by all that they were made from, so that none is ever stale."""

import contextlib
import functools
import hashlib
import json
import logging
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import filelock

from tfkit.files import cache_folder, explaining_full_disk, hash_file, is_intact, replacing
from tfkit.store.examples import Example, ExampleStore, write_examples

_log = logging.getLogger(__name__)
_SUFFIX = ".examples"
_DAYS_KEPT = 14


def cached(sources: Any, encode: Callable[[], Iterable[Example]]) -> ExampleStore:
    """`sources` is JSON that differs whenever the result of `encode` would."""
    folder = cache_folder()
    path = folder / f"{key_of(sources)}{_SUFFIX}"
    try:
        # Runs that start together encode once. The lock makes the folder.
        with explaining_full_disk(path), filelock.FileLock(f"{path}.lock"):
            if not (store := _opened(path)):
                _remove_unused(folder)
                with replacing(path, hashed=True) as partial, partial.open("wb") as file:
                    write_examples(encode(), file)
                store = ExampleStore(path.open("rb"))
            for used in (path, hash_file(path)):
                used.touch()
    except OSError as error:
        error.add_note(f"Encoded examples are kept in {folder}. Set TFKIT_CACHE to move them.")
        raise
    return store


def key_of(sources: Any) -> str:
    """Return a name for what this very code makes from some JSON."""
    return hashlib.sha256(json.dumps([_code(), sources]).encode()).hexdigest()[:32]


def _opened(path: Path) -> ExampleStore | None:
    if not path.is_file():
        return None
    if hash_file(path).is_file() and is_intact(path):
        return ExampleStore(path.open("rb"))
    _log.warning("%s is damaged, so it is made again.", path)
    return None


def _remove_unused(folder: Path) -> None:
    for path in folder.glob(f"*{'[0-9a-f]' * 32}{_SUFFIX}*"):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > _DAYS_KEPT * 24 * 3600:
                path.unlink()


@functools.cache
def _code() -> str:
    """A version number would miss a change between releases."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
