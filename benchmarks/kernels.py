"""Times the LSTM, CRF and CTC beside their peers: `python -m benchmarks.kernels [WORD]`.

With a word, only the work whose title holds it is run.
"""

import functools
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks import problems
from benchmarks.contest import Contest, Rival, report
from tfkit.ops.kernels import has_gpu

PYTORCH = [("pytorch", {"threads": count}) for count in sorted({1, os.cpu_count() or 1})]
INSTALLED = [(side, options | {"installed": True}) for side, options in PYTORCH]
ADDONS = [("addons", {"xla": xla}) for xla in (False, True)]
STOCK: list[tuple[str, dict[str, Any]]] = [("stock", {})]
Row = tuple[str, str, Callable[[], problems.Problem], list[Rival]]


def rows() -> Iterator[Row]:
    """A title, the work, its problem, and whom it must beat by how much."""
    keras, level = Rival("Keras", STOCK, 1.8), Rival("PyTorch", PYTORCH, 1)
    yield "LSTM, 32 x 100 x 256", "lstm", lambda: problems.lstm(32, 100, 256), [keras, level]
    ragged = functools.partial(problems.lstm, 32, 100, 256, shortest=10, directions=2)
    yield "BiLSTM, 10 to 100 steps", "lstm", ragged, [level, Rival("PyTorch, packed", INSTALLED, 2)]
    yield "LSTM, 32 x 40 x 128", "lstm", lambda: problems.lstm(32, 40, 128), [level]
    if has_gpu():
        portable = Rival("the portable kernel", [("ours", {"use_cudnn": False})], 1)
        yield "LSTM on cuDNN", "lstm", lambda: problems.lstm(32, 100, 256), [portable]
    for title, work, make, targets in [
        ("CRF loss", "crf", problems.crf, (5, 10)),
        ("CRF loss, trained", "crf", problems.trained_crf, (5, 10)),
        ("Viterbi", "viterbi", problems.crf, (3, 5)),
    ]:
        for tags, target in zip((23, 106), targets, strict=True):
            addons = ADDONS[:1] if work == "crf" else ADDONS  # XLA cannot compile Addons' loss.
            rivals = [Rival("Addons or pytorch-crf", [*addons, *INSTALLED], target)]
            if make is problems.crf:
                rivals.insert(0, level)
                rivals += [Rival("Addons' parts with XLA", ADDONS[1:], 1)] * (work == "crf")
            yield f"{title}, {tags} tags", work, functools.partial(make, 32, 50, tags), rivals
    for shape, factor in [((32, 200, 29, 60), 1.5), ((16, 150, 4300, 20), 3)]:
        rivals = [Rival("PyTorch", PYTORCH, factor), Rival("tf.nn.ctc_loss", STOCK, 2.7)]
        yield f"CTC, {shape[2]:,} classes", "ctc", functools.partial(problems.ctc, *shape), rivals


def main(word: str = "") -> None:
    with Contest(turns=9, turn_seconds=0.2) as contest:
        chosen = (row for row in rows() if word in row[0])
        report(
            result
            for title, work, make, rivals in chosen
            for result in contest.run(title, work, make(), *rivals)
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
