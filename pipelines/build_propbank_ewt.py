"""Build propbank-ewt from clones of propbank-release and UD_English-EWT.

PropBank publishes its annotation of the English Web Treebank with [WORD] in place of every word.
This fills the words in from Universal Dependencies' copy of each document, and joins the
documents by PropBank's split lists. recipes/srl/README.md gives the commits to check out.
"""

import argparse
import collections
import gzip
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from tfkit.corpora.text import blocks, read_lines
from tfkit.errors import DataError

SPLITS = ("train", "dev", "test")


def treebank_sentences(path: Path) -> list[list[str]]:
    """The words of each sentence, without comments, multiword tokens or empty nodes."""
    sentences = ([line.text.split("\t") for line in block] for block in blocks(read_lines(path)))
    return [[row[1] for row in rows if row[0].isdecimal()] for rows in sentences]


def filled_sentences(
    propbank: Path, treebank: Path, split: str, counts: collections.Counter[str]
) -> Iterator[str]:
    for entry in read_lines(propbank / "docs" / "evaluation" / f"ewt.{split}.txt"):
        if not entry.text:
            continue
        document = PurePosixPath(entry.text.removesuffix(".conllu"))
        skeleton = propbank / "data" / "google" / "ewt" / f"{document}.gold_skel"
        source = treebank / "not-to-release" / "sources" / document.parts[0]
        sentences = treebank_sentences(source / f"{document.name}.conllu")
        if not skeleton.exists():
            counts["left out, with no PropBank file"] += len(sentences)
            continue
        for block in blocks(read_lines(skeleton)):
            number = int(block[0].fields()[1])
            words = sentences[number] if number < len(sentences) else []
            if len(words) != len(block):
                counts["left out, with another number of words in the treebank"] += 1
                continue
            counts["written"] += 1
            pairs = zip(block, words, strict=True)
            yield "".join(line.text.replace("[WORD]", word, 1) + "\n" for line, word in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("propbank", type=Path, help="a clone of propbank/propbank-release")
    parser.add_argument("treebank", type=Path, help="a clone of UD_English-EWT")
    parser.add_argument("--out", type=Path, required=True, help="the folder to write")
    arguments = parser.parse_args()
    try:
        for split in SPLITS:
            counts: collections.Counter[str] = collections.Counter()
            sentences = filled_sentences(arguments.propbank, arguments.treebank, split, counts)
            text = "".join(f"{sentence}\n" for sentence in sentences)
            arguments.out.mkdir(parents=True, exist_ok=True)
            path = arguments.out / f"ewt.{split}.gold_conll.gz"
            path.write_bytes(gzip.compress(text.encode(), mtime=0))
            print(f"{path}: sentences", "; ".join(f"{what}: {n:,}" for what, n in counts.items()))
    except (DataError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
