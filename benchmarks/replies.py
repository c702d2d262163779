"""Times replies as `tfkit chat` makes them: `python -m benchmarks.replies RUN [FILE]`.

The prompts are the file's first lines. With no file, each is a word longer than the last.
"""

import itertools
import statistics
import sys
import time
from pathlib import Path

import tfkit
from tfkit.cli.prediction import is_pretrained
from tfkit.corpora.text import read_lines

PROMPTS = Path(__file__).parents[1] / "recipes" / "chatbot" / "prompts.txt"
MOST_MILLISECONDS, PRETRAINED_MEDIAN_MILLISECONDS = 100, 1000


def prompts_in(file: str | None) -> list[str]:
    words = PROMPTS.read_text(encoding="utf-8").split()
    if file:
        return [line.text for line in itertools.islice(read_lines(Path(file)), len(words))]
    return [" ".join(words[-1 - length :]) for length in range(len(words))]


def main(folder: str, file: str | None = None) -> None:
    is_large = is_pretrained(Path(folder))
    tfkit.configure_process(allocator=False, inline_ops=not is_large)
    run = tfkit.load(folder, {"decoding.beam_width": 5})
    times = []
    for prompt in prompts_in(file):
        began = time.perf_counter()
        run.predict(prompt)
        times.append(1000 * (time.perf_counter() - began))
    first, *later = times
    print(f"The first reply, which optimises the graph: {first:.0f} ms")
    print(
        f"The next {len(later)}: median {statistics.median(later):.0f} ms, most {max(later):.0f} ms"
    )
    if is_large and statistics.median(later) >= PRETRAINED_MEDIAN_MILLISECONDS:
        sys.exit(f"The median is {PRETRAINED_MEDIAN_MILLISECONDS:,} ms or more.")
    if not is_large and max(later) >= MOST_MILLISECONDS:
        sys.exit(f"A reply took {MOST_MILLISECONDS} ms or more.")


if __name__ == "__main__":
    main(*sys.argv[1:])
