"""Times `tfkit train` on two cores, in float32, on one core, and in another checkout.

Run as `python -m benchmarks.runs DATA CHECKOUT [RECIPE...]`. Each is a first run with the defaults
and an empty cache. The warm epoch is the second. It needs Linux, to choose the cores.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.problems import CORPORA

_HERE = Path(__file__).parents[1]
_COMMAND = [sys.executable, "-P", str(_HERE / "benchmarks/sides/timed_command.py"), "train"]


def train(checkout: Path, recipe: str, corpus: Path, cores: int, *more: str) -> tuple[float, float]:
    """Return the seconds until the end of the first step, and those of the warm epoch."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    with tempfile.TemporaryDirectory() as scratch:
        arguments = [recipe, "--data", str(corpus), "--out", f"{scratch}/run", "--epochs=2"]
        began = time.monotonic()
        done = subprocess.run(
            [*_COMMAND, *arguments, *more],
            env=os.environ | {"PYTHONPATH": str(checkout), "TFKIT_CACHE": f"{scratch}/cache"},
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
            capture_output=True,
            text=True,
        )
    if done.returncode:
        sys.exit(done.stderr)
    first_step, epoch = map(float, done.stdout.split())
    return first_step - began, epoch


def main(data: str, other: str, *recipes: str) -> None:
    sides: list[tuple[str, Path, int, list[str]]] = [
        ("This checkout", _HERE, 2, []),
        ("In float32", _HERE, 2, ["--set=training.precision=float32"]),
        ("This checkout", _HERE, 1, []),
        (other, Path(other), 2, []),
    ]
    print("| Recipe | Code | Cores | To the first step, s | Warm epoch, s |")
    print("| --- | --- | ---: | ---: | ---: |")
    for recipe in recipes or CORPORA:
        for name, checkout, cores, more in sides:
            if (checkout / "tfkit/recipes" / recipe).is_dir():
                start, epoch = train(checkout, recipe, Path(data, CORPORA[recipe]), cores, *more)
                print(f"| `{recipe}` | {name} | {cores} | {start:.1f} | {epoch:.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
