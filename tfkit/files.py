"""Files that are never seen half written or damaged, and folders that one process writes."""

import contextlib
import errno
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from tfkit.errors import DataError, UsageError

PARTIAL = ".partial-"
LOCK = ".tfkit-lock"


@contextlib.contextmanager
def explaining_full_disk(path: Path) -> Iterator[None]:
    """Name `path` if the disk fills in the block, and not the temporary file that stood for it."""
    try:
        yield
    except OSError as error:
        cause = error.__cause__ if error.errno is None else error  # An inner block's explanation.
        if getattr(cause, "errno", None) not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        message = f"{path} cannot be written: the disk is full. The files before it are whole."
        raise OSError(f"{message} Free some space.") from cause


@contextlib.contextmanager
def replacing(path: Path, *, hashed: bool = False) -> Iterator[Path]:
    """A name to write to. Once the block ends and the disk holds it all, it replaces `path`.

    If `hashed`, its hash is kept beside it, for `is_intact`.
    """
    partial = path.with_name(PARTIAL + path.name)
    try:
        with explaining_full_disk(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            with _changing_hash(path, sha256(partial)) if hashed else contextlib.nullcontext():
                partial.replace(path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def hash_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.sha256")


def is_intact(path: Path) -> bool:
    """Return whether a file is as it was written. One with no hash is taken to be."""
    if (recorded := _recorded_hashes(path)) is None:
        return True
    # A run that is still training may have replaced the file meanwhile.
    return sha256(path) in recorded + (_recorded_hashes(path) or [])


def require_intact(path: Path, remedy: str) -> None:
    if not is_intact(path):
        raise DataError(
            f"{path} is damaged: it does not have the hash that it was written with. {remedy} If "
            f"you changed it on purpose, delete {hash_file(path).name} beside it."
        )


@contextlib.contextmanager
def _changing_hash(path: Path, new: str) -> Iterator[None]:
    """Both the old and the new content pass during the block, so a kill at any point is safe."""

    def record(*hashes: str) -> None:
        with replacing(hash_file(path)) as partial:
            partial.write_text("\n".join(hashes) + "\n", encoding="utf-8")

    old = (_recorded_hashes(path) or [sha256(path)]) if path.is_file() else []
    record(*old, new)
    yield
    if old:
        record(new)


def _recorded_hashes(path: Path) -> list[str] | None:
    try:
        return hash_file(path).read_text(encoding="utf-8", errors="replace").split()
    except FileNotFoundError:
        return None


@contextlib.contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """The system frees the claim when its process ends, however that happens."""
    import filelock  # It is slow to import, and most commands never need it.

    try:
        with explaining_full_disk(folder):
            folder.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(folder / LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise UsageError(
            f"Another process is writing {folder}. Wait for it or stop it, or use another folder."
        ) from None
    with lock:
        for abandoned in folder.glob(PARTIAL + "*"):
            abandoned.unlink()
        yield


def cache_folder() -> Path:
    """Return where tfkit keeps what it can make again."""
    import platformdirs

    return Path(os.environ.get("TFKIT_CACHE") or platformdirs.user_cache_dir("tfkit"))


def is_own(status: os.stat_result) -> bool:
    """Return whether a file is this user's. Code that another put in a shared cache is not run."""
    return status.st_uid == (os.getuid() if hasattr(os, "getuid") else 0)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
