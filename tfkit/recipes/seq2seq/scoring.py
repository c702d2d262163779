"""Scores of outputs against their references, with case kept.

What a token is depends on the references alone, so that runs with different units compare.
"""

import collections
import re
from collections.abc import Iterator, Sequence
from typing import Any

import sacrebleu
from rapidfuzz.distance import Levenshtein

from tfkit.analysis.bootstrap import Tally
from tfkit.corpora.seq2seq.pair import Pair
from tfkit.tasks.recipe import Evaluation

Prediction = dict[str, Any]
_ENDS_AS_PROSE = re.compile(r"\S[.!?][\"'”\u2019»)]*$")


def predictions(records: Sequence[Pair], outputs: Sequence[str]) -> list[Prediction]:
    """Each is judged by its closest reference, or by the first of those that are equally close."""
    has_spaces = 2 * sum(len(x.target.split()) > 1 for x in records) > len(records)
    unit, rows = "tokens" if has_spaces else "characters", []
    for record, output in zip(records, outputs, strict=True):
        written = _split(output, unit)
        edits = {x: Levenshtein.distance(_split(x, unit), written) for x in record.references}
        closest = min(edits, key=edits.__getitem__)
        row = {"source": str(record.place), "input": record.source, "output": output}
        row |= {"reference": closest, "unit": unit}
        rows.append({**row, "references": list(record.references), "errors": edits[closest]})
    return rows


def evaluation(rows: list[Prediction]) -> Evaluation:
    outputs, each = [row["output"] for row in rows], [row["references"] for row in rows]
    most = max(map(len, each))
    references: Any = list(zip(*(x + [None] * (most - len(x)) for x in each), strict=True))
    bleu = sacrebleu.BLEU(tokenize=_bleu_tokenizer(rows), force=True)
    scores = {
        **_rates(rows),
        "bleu": bleu.corpus_score(outputs, references).score,
        "chrf": sacrebleu.CHRF().corpus_score(outputs, references).score,
    }
    by_length = collections.defaultdict(list)
    for row in rows:
        by_length[max(len(row["input"]) - 1, 3).bit_length()].append(row)
    table = {
        f"{2 ** (n - 1) + 1 if n > 2 else 1} to {2**n}": _rates(by_length[n])
        for n in sorted(by_length)
    }
    return Evaluation(scores, table, rows, {"errors.txt": _errors(rows)}, heading="characters")


def tally(rows: Sequence[Prediction]) -> Tally:
    edits = [row["errors"] for row in rows]
    sizes = [len(_split(row["reference"], row["unit"])) for row in rows]
    return Tally([100 * count for count in edits], sizes, edits, "errors")


def aligned(row: Prediction) -> list[tuple[str, str]]:
    """Return stretches of the reference, each with what the output has in its place."""
    expected, got = (_split(row[side], row["unit"]) for side in ("reference", "output"))
    join = (" " if row["unit"] == "tokens" else "").join
    return [
        (join(expected[x.src_start : x.src_end]), join(got[x.dest_start : x.dest_end]))
        for x in Levenshtein.opcodes(expected, got)
    ]


def _rates(rows: Sequence[Prediction]) -> dict[str, float]:
    exact = 100 * sum(not row["errors"] for row in rows) / len(rows)
    return {"examples": len(rows), "exact_match": exact, "token_error_rate": tally(rows).score}


def _split(text: str, unit: str) -> list[str]:
    return text.split() if unit == "tokens" else list(text.strip())


def _bleu_tokenizer(rows: Sequence[Prediction]) -> str:
    """Text that is already tokenised is left as it is, as the papers that score it do."""
    if rows[0]["unit"] == "characters":
        return "char"
    is_prose = 2 * sum(bool(_ENDS_AS_PROSE.search(x["references"][0])) for x in rows) > len(rows)
    return "13a" if is_prose else "none"


def _errors(rows: Sequence[Prediction]) -> Iterator[str]:
    for row in rows:
        if row["errors"]:
            join = (" " if row["unit"] == "tokens" else "").join
            marked = join(x if x == y else f"[{x} -> {y}]" for x, y in aligned(row))
            yield f"{row['source']}: {row['input']}\n{marked}\n\n"
