"""Times `tfkit predict` beside importing TensorFlow: `python -m benchmarks.first_answer RUN INPUT`.

Each is a new process, timed to its first line of output. They take turns.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

_TURNS = 5


def seconds_to_a_line(arguments: list[str], cache: str) -> float:
    environment = os.environ | {"TFKIT_CACHE": cache, "PYTHONUNBUFFERED": "1"}
    began = time.monotonic()
    with subprocess.Popen(
        [sys.executable, *arguments],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        assert process.stdout is not None
        process.stdout.readline()
        seconds, (_, errors) = time.monotonic() - began, process.communicate()
    if process.returncode:
        sys.exit(errors.decode())
    return seconds


def main(run: str, given: str) -> None:
    predict = ["-m", "tfkit", "predict", run, given]
    sides = {
        "Importing TensorFlow": ["-c", "import tensorflow; print()"],
        "A run's first answer": predict,
        "With its graph kept": predict,
    }
    turns = []
    for _ in range(_TURNS):
        with tempfile.TemporaryDirectory() as cache:
            turns.append([seconds_to_a_line(arguments, cache) for arguments in sides.values()])
    for name, seconds in zip(sides, zip(*turns, strict=True), strict=True):
        print(f"{name}: {statistics.median(seconds):.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
