"""Keeps what XLA compiles, so that the next process need not compile it again.

TensorFlow can do that in a folder, but it trusts the folder. A truncated entry or a full disk
fails the op, a changed byte in an executable gives wrong numbers and no error, and nothing is ever
deleted. So TensorFlow gets a folder in memory. It is filled from the entries on disk whose
checksums hold, and its new entries are written out when the process ends.

TensorFlow compares an entry's whole computation with the one it needs. What else decides the
machine code is in `_target`, which begins each file's name.
"""

import atexit
import contextlib
import hashlib
import json
import logging
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from tfkit import machine
from tfkit.compilation.names import make_stable
from tfkit.files import PARTIAL, cache_folder, is_own

_log = logging.getLogger(__name__)

MOST_BYTES = 64 * 2**20
_MEMORY = "ram://tfkit-xla"
# A GPU's code also depends on its model and libraries, which `_target` does not know.
_FLAGS = f"--tf_xla_persistent_cache_directory={_MEMORY} --tf_xla_persistent_cache_device_types=CPU"
_COMPILER_VARIABLES = ("TF_XLA_", "XLA_", "TF_NUM_INTRAOP", "TF_ENABLE_ONEDNN", "ONEDNN_", "DNNL_")


@contextlib.contextmanager
def around_import() -> Iterator[None]:
    """Turn the cache on, around the import of TensorFlow."""
    # A parent process may have passed ours on.
    own_flags = os.environ.get("TF_XLA_FLAGS", "").replace(_FLAGS, "").strip()
    names_a_file = own_flags and not own_flags.startswith("-")
    ours = not (names_a_file or "tf_xla_persistent_cache" in own_flags)
    if ours:
        os.environ["TF_XLA_FLAGS"] = f"{own_flags} {_FLAGS}".strip()
    yield
    make_stable()
    if ours:
        folder, target = cache_folder().absolute() / "xla", _target()
        atexit.register(_save, folder, target, _load(folder, target))


def _load(folder: Path, target: str) -> set[str]:
    """Hand TensorFlow the sound entries, delete the damaged, and return the names of the sound."""
    import tensorflow as tf

    tf.io.gfile.makedirs(_MEMORY)
    loaded = set()
    for path, status in _own_files(folder).items():
        if not path.name.startswith(target) or status.st_size > MOST_BYTES:
            continue
        name = path.name.split("-", 2)[-1]
        with contextlib.suppress(OSError):
            entry = path.read_bytes()
            if path.name != _file_name(target, name, entry):
                path.unlink()
            elif name not in loaded:
                with tf.io.gfile.GFile(f"{_MEMORY}/{name}", "wb") as file:
                    file.write(entry)
                loaded.add(name)
    return loaded


def _save(folder: Path, target: str, loaded: set[str]) -> None:
    import tensorflow as tf

    names = [n for n in tf.io.gfile.listdir(_MEMORY) if n.endswith(".pb") and n not in loaded]
    # XLA reads its own flags at first use, so after a change it is unknown which ones held.
    if not names or _target() != target:
        return
    partial = folder / f"{PARTIAL}{uuid.uuid4().hex}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            with tf.io.gfile.GFile(f"{_MEMORY}/{name}", "rb") as file:
                entry = file.read()
            partial.write_bytes(entry)
            partial.replace(folder / _file_name(target, name, entry))
    except OSError as error:
        _log.warning(
            "Compiled code cannot be kept in %s (%s), so the next run compiles it again. "
            "Set TFKIT_CACHE to move it.",
            folder,
            error.strerror,
        )
        with contextlib.suppress(OSError):
            partial.unlink()
    _remove_oldest(folder)


def _remove_oldest(folder: Path) -> None:
    total = 0
    for path, status in sorted(_own_files(folder).items(), key=lambda item: -item[1].st_mtime):
        total += status.st_size
        if total > MOST_BYTES:
            with contextlib.suppress(OSError):
                path.unlink()


def _own_files(folder: Path) -> dict[Path, os.stat_result]:
    files = {}
    with contextlib.suppress(OSError):
        for path in folder.iterdir():
            with contextlib.suppress(OSError):  # Another process may have just removed it.
                if is_own(status := path.lstat()):
                    files[path] = status
    return files


def _file_name(target: str, name: str, entry: bytes) -> str:
    return f"{target}-{hashlib.sha256(name.encode() + entry).hexdigest()[:16]}-{name}"


def _target() -> str:
    """Return a hash of the compiler, its flags and the processor that it compiles for."""
    import tensorflow as tf

    variables = {k: v for k, v in os.environ.items() if k.startswith(_COMPILER_VARIABLES)}
    for name, value in variables.items():
        if name.endswith("XLA_FLAGS") and os.path.isfile(value):
            variables[name] = Path(value).read_text(errors="replace")
    compiler = [tf.version.VERSION, tf.version.GIT_VERSION, tf.version.COMPILER_VERSION]
    # XLA splits a large loop into one part for each core.
    hardware = [machine.processor(), machine.cores()]
    facts = [compiler, tf.sysconfig.get_build_info(), variables, *hardware]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]
