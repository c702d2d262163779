"""Times an encoder's frozen pass beside `transformers`: `python -m benchmarks.encoders [WORD]`.

With a word, only the work whose title holds it is run. It needs the Hugging Face hub.
"""

import sys
from collections.abc import Iterator

import numpy as np

from benchmarks.contest import Contest, Result, Rival, report
from benchmarks.kernels import PYTORCH
from tfkit.runs.precision import multiplies_bfloat16

# How far the sides' mean states may differ, as a share of the largest.
_TOLERANCES = {"float32": 2e-3, "bfloat16": 0.05}


def results(word: str = "") -> Iterator[Result]:
    random = np.random.default_rng(0)
    ids, samples = random.integers(4, 9000, (32, 32), np.int32), random.normal(0, 0.1, 30 * 16000)
    rows = [
        ("RoBERTa", "text_encoder", {"name": "FacebookAI/roberta-base", "ids": ids}),
        ("Whisper", "speech_encoder", {"name": "openai/whisper-base", "samples": samples}),
    ]
    rival = Rival("transformers", [("hugging_face", threads) for _, threads in PYTORCH], 1)
    for precision in ["float32", *["bfloat16"] * multiplies_bfloat16()]:
        with Contest(turns=9, turn_seconds=0.5, tolerance=_TOLERANCES[precision]) as contest:
            for name, work, problem in rows:
                if word in (title := f"{name}, {precision}"):
                    yield from contest.run(title, work, problem | {"precision": precision}, rival)


if __name__ == "__main__":
    report(results(*sys.argv[1:]))
