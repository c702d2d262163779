"""Word and character error rates. In a script without spaces, each character is also a word.

Where the labels are `tokens`, each is both a word and a character, so both rates are theirs.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import jiwer

from tfkit.analysis.bootstrap import Tally
from tfkit.corpora.speech.utterance import Utterance
from tfkit.corpora.words import words
from tfkit.tasks.recipe import Evaluation

_KINDS = ("substitutions", "insertions", "deletions")


def evaluation(records: Sequence[Utterance], texts: Sequence[str]) -> Evaluation:
    references, tokens = [record.text for record in records], records[0].has_tokens
    metrics, table = score(references, texts, tokens=tokens)
    predictions = [
        {"source": str(r.place), "audio": str(r.clip), "text": text, "reference": r.text}
        | ({"tokens": text.split()} if tokens else {})
        for r, text in zip(records, texts, strict=True)
    ]
    errors = aligned_errors(list(map(str, records)), references, texts, tokens=tokens)
    metrics = {"examples": len(records), **metrics}
    return Evaluation(metrics, table, predictions, {"errors.txt": errors}, heading="unit")


def align_words(
    references: Sequence[str], texts: Sequence[str], *, tokens: bool = False
) -> jiwer.WordOutput:
    split = str.split if tokens else words
    said, heard = ([" ".join(split(text)) for text in side] for side in (references, texts))
    return jiwer.process_words(said, heard)


def word_errors(reference: str, texts: Sequence[str], *, tokens: bool) -> list[int]:
    """How many edits part each of the texts from the reference."""

    def size(x: jiwer.AlignmentChunk) -> int:
        return max(x.ref_end_idx - x.ref_start_idx, x.hyp_end_idx - x.hyp_start_idx)

    found = align_words([reference] * len(texts), texts, tokens=tokens)
    return [sum(size(x) for x in chunks if x.type != "equal") for chunks in found.alignments]


def _align_labels(references: Sequence[str], texts: Sequence[str], *, tokens: bool) -> Any:
    if tokens:
        return align_words(references, texts, tokens=True)
    return jiwer.process_characters(list(references), list(texts))


def score(
    references: Sequence[str], texts: Sequence[str], *, tokens: bool = False
) -> tuple[dict[str, float], dict[str, dict[str, float]]]:
    """The rates in percent with their counts, flat and as a table."""
    by_words = _counts(align_words(references, texts, tokens=tokens))
    by_characters = _counts(_align_labels(references, texts, tokens=tokens))
    metrics = {
        "wer": by_words["error_rate"],
        "cer": by_characters["error_rate"],
        **{f"word_{kind}": by_words[kind] for kind in _KINDS},
        **{f"character_{kind}": by_characters[kind] for kind in _KINDS},
    }
    table = {"tokens": by_words} if tokens else {"words": by_words, "characters": by_characters}
    return metrics, table


def tallies(
    references: Sequence[str], texts: Sequence[str], *, tokens: bool = False
) -> dict[str, Tally]:
    """Both rates, from each utterance's edits and the size of its reference."""

    def tally(outputs: list[Any], unit: str) -> Tally:
        edits = [sum(getattr(output, kind) for kind in _KINDS) for output in outputs]
        sizes = [len(output.references[0]) for output in outputs]
        return Tally([100 * count for count in edits], sizes, edits, unit)

    pairs = [([reference], [text]) for reference, text in zip(references, texts, strict=True)]
    label, word = ("token", "token") if tokens else ("character", "word")
    return {
        "cer": tally([_align_labels(*pair, tokens=tokens) for pair in pairs], f"{label} errors"),
        "wer": tally([align_words(*pair, tokens=tokens) for pair in pairs], f"{word} errors"),
    }


def aligned_errors(
    names: Sequence[str], references: Sequence[str], texts: Sequence[str], *, tokens: bool = False
) -> Iterator[str]:
    """For each utterance with an error, its words above one another with the errors marked."""
    for name, reference, text in zip(names, references, texts, strict=True):
        if (found := align_words([reference], [text], tokens=tokens)).wer:
            shown = jiwer.visualize_alignment(found, show_measures=False)
            yield f"{name}\n{shown[shown.index('REF:') :].rstrip()}\n\n"


def _counts(output: Any) -> dict[str, float]:
    errors = {kind: getattr(output, kind) for kind in _KINDS}
    size = output.hits + output.substitutions + output.deletions
    return {"reference": size, **errors, "error_rate": 100 * sum(errors.values()) / size}
