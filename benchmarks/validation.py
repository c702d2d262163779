"""Times `tfkit.validate` beside a bare batched pass, each size and form in a process of its own.

Give it the folder of `propbank-ewt` to time the whole command on that too.
"""

import json
import resource
import subprocess
import sys
import time
from typing import Any

SIZES = (100_000, 1_000_000)
FORMS = ("unbatched", "batched")
MOST_RATIO, MOST_MEGABYTES, MOST_SECONDS = 3, 1000, 15


def sequences(size: int) -> Any:
    """Sentences of 5 to 20 ids from 30,000 with a tag each, made on demand to take no memory."""
    import tensorflow as tf

    def make(number: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        steps = tf.range(5 + number % 16)
        ids = 1 + (number * number // 7 + steps * (number + 1) * 7919) % 29_989
        return ids, ids % 9

    return tf.data.Dataset.range(size).map(make)


def measure(form: str, size: int) -> dict[str, float]:
    import tfkit

    data = sequences(size)
    batches = data.padded_batch(256)
    tfkit.validate(sequences(10))  # Imports.
    began = time.perf_counter()
    for _ in batches:
        pass
    middle = time.perf_counter()
    report = tfkit.validate(batches if form == "batched" else data)
    if report.splits["train"]["examples"] != size:
        sys.exit(f"The scan saw {report.splits['train']['examples']:,} of {size:,} examples.")
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {"bare": middle - began, "ours": time.perf_counter() - middle, "megabytes": megabytes}


def python(*arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def timed_command(*arguments: str) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "tfkit", *arguments], capture_output=True, check=False)
    return time.perf_counter() - began


def main(corpus: str | None = None) -> None:
    print("| Sequences | Bare pass, s | validate, s | Ratio | Peak memory, MB |")
    print("| --- | ---: | ---: | ---: | ---: |")
    met = []
    for form in FORMS:
        for size in SIZES:
            bare, ours, megabytes = json.loads(python(__file__, "--one", form, size)).values()
            cells = f"{bare:.1f} | {ours:.1f} | {ours / bare:.2f} | {megabytes:.0f}"
            print(f"| {size:,}, {form} | {cells} |", flush=True)
            met += [ours <= MOST_RATIO * bare, megabytes < MOST_MEGABYTES]
    print()
    for arguments in (["--help"], ["train", "srl", "--out", "nowhere", "--epochs", "0"]):
        seconds = sorted(timed_command(*arguments) for _ in range(5))[2]
        print(f"tfkit {' '.join(arguments)}: {seconds:.2f} s")
        met.append(seconds < 0.5)
    if corpus:
        began = time.perf_counter()
        python("-m", "tfkit", "validate", "srl", "--data", corpus)
        print(f"tfkit validate srl: {time.perf_counter() - began:.1f} s")
        met.append(time.perf_counter() - began < MOST_SECONDS)
    if not all(met):
        sys.exit("A target is missed.")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        print(json.dumps(measure(sys.argv[2], int(sys.argv[3]))))
    else:
        main(*sys.argv[1:])
