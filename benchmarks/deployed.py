"""A tagger's ONNX export beside spaCy's NER, on one core of Linux.

    python -m benchmarks.deployed EXPORT FILE.conllu SPACY_PYTHON

`SPACY_PYTHON` is a Python that has spaCy and `en_core_web_sm`. Each figure is the median of new
processes, so that no sentence is in a cache.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.raw_text import treebank

SIDE = Path(__file__).with_name("sides") / "tagging.py"
ROUNDS = 5
# What is measured: the side's mode, its figure, and how many times better tfkit's should be.
TARGETS = {
    "ms a sentence, in batches": ("batches", "milliseconds", 4),
    "ms a sentence, one at a time": ("singly", "milliseconds", 4),
    "seconds to a first answer": ("first", "seconds", 2),
    "peak MB, in batches": ("batches", "megabytes", 1),
    "peak MB, one at a time": ("singly", "megabytes", 1),
}


def measured(python: str, side: str, model: str, mode: str, texts: str) -> dict[str, float]:
    began = time.perf_counter()
    printed = subprocess.check_output(
        [python, "-P", SIDE, side, model, mode], input=texts, text=True
    )
    return {**json.loads(printed), "seconds": time.perf_counter() - began}


def main(export: str, conllu: str, spacy_python: str) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    texts = json.dumps([sentence.text for sentence in treebank(Path(conllu))])
    sides = [(sys.executable, "tfkit", export), (spacy_python, "spacy", "en_core_web_sm")]
    rounds = {
        mode: [[measured(*side, mode, texts) for side in sides] for _ in range(ROUNDS)]
        for mode in ("batches", "singly", "first")
    }
    missed = []
    for name, (mode, figure, least) in TARGETS.items():
        ours, theirs = (statistics.median(x[i][figure] for x in rounds[mode]) for i in (0, 1))
        print(f"{name}: tfkit {ours:.3g}, spaCy {theirs:.3g}, ratio {theirs / ours:.2f}")
        missed += [name] * (theirs / ours < least)
    if missed:
        sys.exit(f"Short of the target: {'; '.join(missed)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
