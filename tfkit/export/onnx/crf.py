"""The CRF's best tags and their confidences, as in `ops/crf_posterior.py`.

A loop's time goes to the overhead of its nodes, so one pass runs Viterbi's recursion and both of
the forward-backward algorithm's. Those two multiply probabilities in float64.
Shapes: T steps, B rows, K tags.
"""

from typing import Any

import numpy as np

from tfkit.export.onnx.graph import Output, Value, cast, filled, op, scan, size, sizes, sliced
from tfkit.export.onnx.layers import dense, mask_of, reversed_rows
from tfkit.layers.crf import CRF, constrained_scores, continuing_tags

_FORBIDDEN = np.float32(-1e9)
# A tag that scores less than this below a step's best is raised to it, or it could underflow.
_LEAST_SCORE = np.float64(-300)


def tags_and_confidences(
    layer: CRF, features: Value, lengths: Value, bonus: np.ndarray
) -> list[Value]:
    """Return the tags' ids and their spans' probabilities [B, T]. Padding has -1 and 0."""
    scores = {name: x.numpy() for name, x in constrained_scores(layer).items()}
    # The last row of `moves` is from the start of a sequence.
    moves, end = np.vstack([scores["transitions"], scores["start"]]), scores["end"]
    weights, at_end = (np.exp(x.astype(np.float64) - x.max()) for x in (moves, end))
    moves, end, count = np.maximum(moves, _FORBIDDEN), np.maximum(end, _FORBIDDEN), len(end)

    emissions, rows = dense(layer, features), size(features, 1)
    emissions -= op.ReduceMax(emissions, [2])
    backwards = reversed_rows(emissions, lengths)
    both_ways = op.Concat(*(op.Unsqueeze(x, [1]) for x in (emissions, backwards)), axis=1)
    factors = op.Exp(op.Max(cast(both_ways, "float64"), _LEAST_SCORE))

    def advance(following: Value, messages: Value, emission: Value, factor: Value) -> list[Value]:
        best, beliefs = following + emission, messages * factor
        following = op.ReduceMax(op.Unsqueeze(best, [1]) + moves[:-1], [2], keepdims=0)
        messages = _normalised(beliefs @ np.stack([weights[:-1], weights[:-1].T]))
        return [following, messages, best, beliefs]

    def pick(previous: Value, best: Value) -> list[Value]:
        return [op.ArgMax(op.Gather(moves, previous) + best, axis=1, keepdims=0)] * 2

    edges = [
        op.Expand(end, sizes(rows, count)),
        op.Expand(np.stack([weights[-1], at_end])[:, None], sizes(2, rows, count)),
    ]
    *_, best, beliefs = scan(advance, edges, [backwards + bonus, factors])
    start = filled(rows, count, "int64")
    _, tags = scan(pick, [start], [reversed_rows(best, lengths)])

    rest = reversed_rows(op.Gather(beliefs, 1, axis=1), lengths)
    marginals = op.Gather(beliefs / factors, 0, axis=1) * rest
    previous = sliced(op.Concat(op.Unsqueeze(start, [0]), tags, axis=0), 0, stop=-1)
    conditionals = op.Gather(weights, previous) * rest
    tags, mask = op.Unsqueeze(tags, [2]), mask_of(features, lengths)
    chances = (cast(_normalised(x), "float32") for x in (marginals, conditionals))
    confidences = _of_spans(tags, mask, continuing_tags(layer), *chances)
    found = op.Where(mask, tags, -1), op.Where(mask, confidences, 0.0)
    return [op.Transpose(op.Squeeze(x, [2])) for x in found]


def as_outputs(found: list[Value], rows: str) -> dict[str, Output]:
    (tags, confidences), shape = found, [rows, "words"]
    meaning = "The probability of the span that holds each word, before calibration."
    return {
        "tags": Output(tags, "int64", shape, "Each word's place in `tags`, or -1 at padding."),
        "confidence": Output(confidences, "float32", shape, meaning),
    }


def _of_spans(tags: Value, mask: Value, continues: np.ndarray, *chances: Value) -> Any:
    """Multiply a span's first marginal, its conditionals, and the chance that it then stops."""
    marginals, conditionals = chances
    begins = mask & op.Gather(~continues, tags)
    taken = op.Where(
        begins, *(op.GatherElements(x, tags, axis=2) for x in (marginals, conditionals))
    )
    stopped = 1.0 - conditionals @ continues.astype(np.float32)[:, None]
    counted = cast(begins, "int64")
    spans = op.CumSum(counted, 0)
    products = op.ScatterElements(
        filled(op.Shape(tags) + [1, 0, 0], 1),  # noqa: RUF005
        op.Concat(spans, spans - counted, axis=0),
        op.Concat(op.Where(mask, taken, 1.0), op.Where(begins, stopped, 1.0), axis=0),
        reduction="mul",
    )
    return op.Clip(op.GatherElements(products, spans), 0.0, 1.0)


def _normalised(x: Value) -> Any:
    return op.LpNormalization(x, p=1)
