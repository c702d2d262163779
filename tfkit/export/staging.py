"""An export's folder, which appears only once a new process has run what is in it."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tfkit import files
from tfkit.errors import CheckError, UsageError
from tfkit.training.resume.interruption import exiting_on_sigterm

Lists = dict[str, Any]  # A batch or an answer, with nested lists for its arrays.


@contextlib.contextmanager
def staged(out: Path) -> Iterator[Path]:
    """Give a path that becomes `out` if the block ends well. It replaces what a kill has left."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} already exists, and is left as it is. Choose another --out.")
    final = out.resolve()
    scratch = final.with_name(f".export-{final.name[:50]}")
    with exiting_on_sigterm(), files.explaining_full_disk(out):
        try:
            with files.claimed(scratch):
                try:
                    shutil.rmtree(folder := scratch / "model", ignore_errors=True)
                    yield folder
                    folder.replace(final)
                finally:
                    shutil.rmtree(scratch, ignore_errors=True)
        finally:
            with contextlib.suppress(OSError):  # It is empty if the disk had no room for the lock.
                scratch.rmdir()


def answers_of(script: str, folder: Path, calls: list[Any]) -> list[Lists]:
    """Run a script that answers JSON calls. It sees no GPU, whose memory this process holds."""
    done = subprocess.run(
        [sys.executable, "-P", script, str(folder)],
        input=json.dumps(calls),
        capture_output=True,
        text=True,
        check=False,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": "-1"},
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise CheckError(f"The export does not run in a new process: {cause}")
    answers: list[Lists] = json.loads(done.stdout)
    return answers
