"""Build self-dialogue from a clone of jfainberg/self_dialogue_corpus.

It takes the conversations about music, without those that were rejected, came from a blocked
worker, lack a turn or repeat another. The corpus has no official split, so a checksum of each
conversation's assignment id gives one. recipes/chatbot/README.md gives the commit to check out.
"""

import argparse
import collections
import csv
import gzip
import itertools
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

_SPLIT_OF_REMAINDER = {0: "test", 1: "dev"}
_TURN = "Answer.sentence"


def dialogues(clone: Path, counts: collections.Counter[str]) -> Iterator[tuple[str, list[str]]]:
    """Each usable conversation's split and turns."""
    blocked = set((clone / "blocked_workers.txt").read_text(encoding="utf-8").split())
    seen = set()
    for path in sorted((clone / "corpus" / "music").glob("*.csv")):
        with path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                size = sum(key.startswith(_TURN) for key in row if key)
                turns = [" ".join((row[f"{_TURN}{i + 1}"] or "").split()) for i in range(size)]
                faults = {
                    "rejected": row["AssignmentStatus"] == "Rejected",
                    "from a blocked worker": row["WorkerId"] in blocked,
                    "incomplete": not turns or not {"", "{}"}.isdisjoint(turns),
                    "repeated": tuple(turns) in seen,
                }
                verdict = next((f"left out, {name}" for name in faults if faults[name]), "written")
                counts[verdict] += 1
                if verdict == "written":
                    seen.add(tuple(turns))
                    remainder = zlib.crc32(row["AssignmentId"].encode()) % 20
                    yield _SPLIT_OF_REMAINDER.get(remainder, "train"), turns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="a clone of jfainberg/self_dialogue_corpus")
    parser.add_argument("--out", type=Path, required=True, help="the folder to write")
    arguments = parser.parse_args()
    counts: collections.Counter[str] = collections.Counter()
    pairs: dict[str, list[str]] = collections.defaultdict(list)
    try:
        for split, turns in dialogues(arguments.clone, counts):
            pairs[split] += [f"{prompt}\n{reply}\n" for prompt, reply in itertools.pairwise(turns)]
        for split, lines in sorted(pairs.items()):
            path = arguments.out / split / "chat.txt.gz"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
            print(f"{path}: {len(lines):,} pairs")
    except (KeyError, OSError, UnicodeError, csv.Error) as error:
        sys.exit(f"error: {arguments.clone} is not a whole clone of the corpus ({error}).")
    if not pairs:
        sys.exit(f"error: {arguments.clone}/corpus/music holds no usable conversation.")
    print("conversations", "; ".join(f"{what}: {n:,}" for what, n in counts.items()))


if __name__ == "__main__":
    main()
