"""How each kernel's time and memory grow with the length: `python -m benchmarks.lengths`."""

import concurrent.futures
import multiprocessing
import resource
import sys
import timeit

from benchmarks import problems

STEPS, MOST_GROWTH = (500, 1500, 5000), 1.5
PROBLEMS = {
    "lstm": lambda steps: problems.lstm(32, steps, 128),
    "crf": lambda steps: problems.crf(32, steps, 106),
    "ctc": lambda steps: problems.ctc(32, steps, 29, 200),
}


def measure(work: str, steps: int) -> tuple[float, float]:
    """Milliseconds, and the process's peak megabytes."""
    from benchmarks.sides import ours

    run = getattr(ours, work)(PROBLEMS[work](steps))
    _, *seconds = timeit.repeat(run, number=1, repeat=6)
    return 1000 * min(seconds), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def in_a_new_process(work: str, steps: int) -> tuple[float, float]:
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, work, steps).result()


def main() -> None:
    print(f"| Kernel | {' | '.join(f'{steps:,} steps' for steps in STEPS)} | Growth |")
    print("| --- |" + " ---: |" * (len(STEPS) + 1))
    growths = []
    for work in PROBLEMS:
        figures = zip(*(in_a_new_process(work, steps) for steps in STEPS), strict=True)
        for unit, (a, b, c) in zip(("ms", "MB"), figures, strict=True):
            growths.append((c - b) / (STEPS[2] - STEPS[1]) / ((b - a) / (STEPS[1] - STEPS[0])))
            cells = f"{a:,.0f} | {b:,.0f} | {c:,.0f} | {growths[-1]:.2f}"
            print(f"| {work.upper()}, {unit} | {cells} |", flush=True)
    if max(growths) > MOST_GROWTH:
        sys.exit(f"A late step costs over {MOST_GROWTH} times as much as an early one.")


if __name__ == "__main__":
    main()
