"""Boosts the dev words that a speech run's train split lacks, as a user would their own names.

    python -m benchmarks.boosting RUN [decoding.KEY=VALUE ...]

The list should double their recall on dev, and not raise the WER.
"""

import collections
import sys

import jiwer

import tfkit
from tfkit.corpora.words import words
from tfkit.runs.settings import parse_assignments


def measure(name: str, run: tfkit.Run, listed: set[str]) -> tuple[int, float]:
    """Print and return how many listed words were found in their places, and the WER."""
    evaluation = run.evaluate(split="dev")
    said, heard = ([words(x[k]) for x in evaluation.predictions] for k in ("reference", "text"))
    aligned = jiwer.process_words(list(map(" ".join, said)), list(map(" ".join, heard)))
    found = sum(
        word in listed
        for reference, chunks in zip(said, aligned.alignments, strict=True)
        for chunk in chunks
        if chunk.type == "equal"
        for word in reference[chunk.ref_start_idx : chunk.ref_end_idx]
    )
    spoken, written = (sum(w in listed for x in side for w in x) for side in (said, heard))
    wer = evaluation.scores["wer"]
    print(
        f"{name:<24} WER {wer:5.2f}   recall {100 * found / spoken:5.1f} ({found} of {spoken})   "
        f"listed words that are wrong: {written - found}"
    )
    return found, wer


def main(folder: str, *assignments: str) -> None:
    seen: dict[str, set[str]] = collections.defaultdict(set)
    for name, split in tfkit.Run(folder)._trained.splits.items():
        seen[name].update(word for utterance in split.records for word in words(utterance.text))
    if not (listed := seen["dev"] - seen["train"]):
        sys.exit("Train has every word of dev, so there is nothing to boost.")
    print(f"Dev has {len(listed)} words that train lacks.")
    given, missed = parse_assignments(assignments), []
    models = [given.pop("decoding.lm")] if "decoding.lm" in given else [None, "train"]
    for lm in models:
        name, settings = f"lm={lm}" if lm else "no lm", given | {"decoding.lm": lm}
        found, wer = measure(name, tfkit.Run(folder, settings), listed)
        settings |= {"decoding.boost": sorted(listed)}
        more, boosted_wer = measure(f"{name}, boosted", tfkit.Run(folder, settings), listed)
        missed += [name] * (more < max(2 * found, 1) or boosted_wer > wer)
    if missed:
        sys.exit(f"Boosting did not double recall at no cost in WER, with {' or '.join(missed)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
