"""Trains `seq2seq` with its defaults on number words, which should be 99% exact.

    python -m benchmarks.number_words

A number is read out as a whole or digit by digit. Half of its digits repeat the one before, so many
have long runs of one digit.
"""

import itertools
import random
import sys
import tempfile
import time
from pathlib import Path

from unicode_rbnf import RbnfEngine

import tfkit

TRAIN, TEST, MOST_DIGITS, LONG_RUN, LEAST_EXACT = 5000, 1000, 12, 5, 99


def numbers(count: int) -> list[str]:
    draw = random.Random(0)
    found: dict[str, None] = {}
    while len(found) < count:
        digits, stays = [draw.choice("123456789")], draw.choice([0.1, 0.5, 0.9])
        for _ in range(draw.randrange(MOST_DIGITS)):
            digits.append(digits[-1] if draw.random() < stays else draw.choice("0123456789"))
        found["".join(digits)] = None
    return draw.sample(list(found), count)


def main() -> None:
    tfkit.configure_process()
    english, records = RbnfEngine.for_language("en"), []
    for turn, number in enumerate(numbers(TRAIN + TEST)):
        words = (english.format_number(int(x)).text for x in (number if turn % 2 else [number]))
        records.append({"source": " ".join(words), "target": number})
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        run = tfkit.train("seq2seq", train=records[:TRAIN], out=Path(folder, "run"), verbose=True)
        seconds, evaluation = time.monotonic() - began, run.evaluate(records[TRAIN:])
    with_runs = [
        not row["errors"]
        for row in evaluation.predictions
        if max(len(list(same)) for _, same in itertools.groupby(row["reference"])) >= LONG_RUN
    ]
    print(f"Trained in {seconds:.0f} s. Exact: {evaluation.scores['exact_match']:.2f}%")
    print(f"Of the {len(with_runs)} with a run of {LONG_RUN} or more: {sum(with_runs)} are exact.")
    if evaluation.scores["exact_match"] < LEAST_EXACT:
        sys.exit(f"That is under {LEAST_EXACT}%.")


if __name__ == "__main__":
    main()
