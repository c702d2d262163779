"""Times `tfkit train` on two cores, on one, in float32, and in another checkout.

Run as `python -m benchmarks.runs DATA CHECKOUT [CASE...]`. Each side is a first run with an empty
cache. They reach their first steps one after another, and then train by turns. It needs Linux, to
choose the cores.
"""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.problems import CORPORA
from tfkit.runs.precision import multiplies_bfloat16

_HERE = Path(__file__).parents[1]
_COMMAND = [sys.executable, "-P", str(_HERE / "benchmarks/sides/timed_command.py"), "train"]
_TURNS = 5
_MINILM = "--set=model.encoder=sentence-transformers/all-MiniLM-L6-v2"
_SRL_AS_RELEASED = ["--set=model.finds_predicates=false", "--set=model.parse_weight=0"]
# Each is a recipe, a corpus, and any options.
CASES = {recipe: [recipe, corpus] for recipe, corpus in CORPORA.items()} | {
    "tagger-minilm": ["tagger", "wnut17", _MINILM],
    "srl-minilm": ["srl", "propbank-ewt", _MINILM],
    "asr-whisper": ["asr", "an4", "--set=model.encoder=openai/whisper-base"],
    "chatbot-gpt2": ["chatbot", "self-dialogue", "--set=model.pretrained=distilbert/distilgpt2"],
}


class Training(contextlib.ExitStack):
    """A run that has taken its first step, and waits for its turn."""

    def __init__(self, checkout: Path, cores: int, arguments: list[str]) -> None:
        super().__init__()
        scratch = self.enter_context(tempfile.TemporaryDirectory())
        self._log = self.enter_context(Path(scratch, "log").open("w+"))  # noqa: SIM115
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
        allowed, began = sorted(os.sched_getaffinity(0))[:cores], time.monotonic()
        process = subprocess.Popen(
            [*_COMMAND, *arguments, "--out", f"{scratch}/run"],
            env=os.environ | {"PYTHONPATH": str(checkout), "TFKIT_CACHE": f"{scratch}/cache"},
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
            text=True,
            **pipes,
        )
        self._process: Any = self.enter_context(process)
        self.first_step = self._answer() - began

    def epoch_seconds(self) -> float:
        print(file=self._process.stdin, flush=True)
        return self._answer()

    def _answer(self) -> float:
        if answer := self._process.stdout.readline():
            return float(answer)
        self._log.seek(0)
        sys.exit(self._log.read())


def compare(case: str, data: str, other: Path) -> None:
    recipe, corpus, *options = CASES[case]
    given = [recipe, "--data", str(Path(data, corpus)), *options]
    ours = given + _SRL_AS_RELEASED * (recipe == "srl")
    sides = {"Two cores": (_HERE, 2, ours), "One core": (_HERE, 1, ours)}
    if multiplies_bfloat16():
        sides["In float32"] = _HERE, 2, [*ours, "--set=training.precision=float32"]
    if not options and (other / "tfkit/recipes" / recipe).is_dir():
        sides["The other checkout"] = other, 2, given
    with contextlib.ExitStack() as stack:
        runs = [stack.enter_context(Training(*side)) for side in sides.values()]
        turns = np.array([[run.epoch_seconds() for run in runs] for _ in range(_TURNS)])
    for name, run, seconds in zip(sides, runs, turns.T, strict=True):
        ratio, epoch = statistics.median(seconds / turns[:, 0]), statistics.median(seconds)
        cells = [f"`{case}`", name, f"{run.first_step:.1f}", f"{epoch:.1f}", f"{ratio:.2f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


def main(data: str, other: str, *cases: str) -> None:
    print("| Case | Side | To the first step, s | Warm epoch, s | Times the first side's |")
    print("| --- | --- | ---: | ---: | ---: |")
    for case in cases or CASES:
        compare(case, data, Path(other))


if __name__ == "__main__":
    main(*sys.argv[1:])
