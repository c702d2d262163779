"""Times raw text to spans: `tagging.py tfkit|spacy MODEL first|batches|singly < texts.json`."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Tag = Callable[[Any], Any]


def tfkit_side(model: str) -> tuple[Tag, Tag]:
    import tfkit

    run = tfkit.load(model)
    return lambda text: run.predict(text).spans, lambda texts: [x.spans for x in run.predict(texts)]


def spacy_side(model: str) -> tuple[Tag, Tag]:
    import spacy

    others = ["tok2vec", "tagger", "parser", "senter", "attribute_ruler", "lemmatizer"]
    nlp = spacy.load(model, exclude=others)
    return lambda text: nlp(text).ents, lambda texts: [
        x.ents for x in nlp.pipe(texts, batch_size=128)
    ]


def main(side: str, model: str, mode: str) -> None:
    texts = json.load(sys.stdin)
    one, many = {"tfkit": tfkit_side, "spacy": spacy_side}[side](model)
    one(texts[0])
    began = time.perf_counter()
    if mode != "first":
        many(texts) if mode == "batches" else list(map(one, texts))
    milliseconds = 1000 * (time.perf_counter() - began) / len(texts)
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    print(json.dumps({"milliseconds": milliseconds, "megabytes": peak}))


if __name__ == "__main__":
    main(*sys.argv[1:])
