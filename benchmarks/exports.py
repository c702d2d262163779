"""Scores and times a run's exports on its test split: `python -m benchmarks.exports RUN EXPORT...`.

A few examples warm each graph before it is timed.
"""

import sys
import time

import tfkit

MOST_DIFFERENCE, MOST_LOST_IN_8_BITS = 0.05, 1.0


def main(path: str, *exports: str) -> None:
    tfkit.configure_process()
    run = tfkit.Run(path)._trained
    task, metric, records = run.decoder, run.recipe.metric, list(run.read_test().records)
    batches = task.evaluation_batches(records)
    own, is_far = task.score(records, batches).scores, False
    print(f"{path}: {metric} {own[metric]:.3f}")
    for export in exports:
        predictor = tfkit.load(export)._predictor()
        task.score_export(records[:9], task.evaluation_batches(records[:9]), predictor)
        began = time.perf_counter()
        scores = task.score_export(records, batches, predictor).scores
        seconds, difference = time.perf_counter() - began, abs(scores[metric] - own[metric])
        print(f"{export}: {metric} {scores[metric]:.3f}, in {seconds:.1f} s")
        is_rough = "8 bits" in predictor.card["format"]
        is_far |= difference > (MOST_LOST_IN_8_BITS if is_rough else MOST_DIFFERENCE)
    if is_far:
        sys.exit("An export's score is too far from the run's.")


if __name__ == "__main__":
    main(*sys.argv[1:])
