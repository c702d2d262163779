"""Digits as words, and the digits that they stand for."""

import numpy as np

WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_SIZES = ("embedding_size=24", "units=32", "encoder_units=16", "encoder_layers=1", "dropout=0")
TINY = [f"--set=model.{setting}" for setting in _SIZES]


def spoken(digits):
    return " ".join(WORDS[int(digit)] for digit in digits)


def pairs(count, longest=4, digits=4):
    """Distinct pairs. With so few digits, many have a run of one."""
    random = np.random.default_rng(0)
    drawn = (
        random.integers(digits, size=random.integers(1, longest + 1)) for _ in range(9 * count)
    )
    numbers = list(dict.fromkeys("".join(map(str, number)) for number in drawn))[:count]
    return [(spoken(number), number) for number in random.permutation(numbers).tolist()]


def write_corpus(folder):
    found = pairs(300)
    for name, rows in {"train": found[40:], "dev": found[:20], "test": found[20:40]}.items():
        for ending, side in zip(["src", "tgt"], zip(*rows, strict=True), strict=True):
            (folder / f"{name}.{ending}").write_text("".join(f"{text}\n" for text in side))
    return folder
