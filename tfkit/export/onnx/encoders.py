"""A pretrained encoder's blocks, on packed states [N, D] as in `pretrained/transformer.py`.

Shapes: W windows of S steps, of which N are real.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tfkit.export.onnx.graph import Value, cast, filled, op, size, sizes, sliced, swapped
from tfkit.export.onnx.layers import layer_norm
from tfkit.inference.slots import FIRST_WORD, PADDING
from tfkit.pretrained.projection import Projection
from tfkit.pretrained.stage import Stage
from tfkit.pretrained.text.embeddings import Embeddings
from tfkit.pretrained.text.stages import FrozenEncoder
from tfkit.pretrained.transformer import HIDDEN, NormFirstEncoder, TransformerEncoder

# x86 without VNNI adds two products in 16 bits, which weights of a wider range would overflow.
_MOST_WEIGHT, _MOST_INPUT, _INPUT_ZERO = 63, 127, np.uint8(128)
_TINY = 1e-20


class Packing(NamedTuple):
    places: Value  # [N], where each real step is among all W x S.
    sources: Value  # [W, S], the packed step that each is. Padding repeats another.
    hidden: Value  # [W, 1, 1, S], added to attention's scores.
    slots: Value  # [N]

    @classmethod
    def of(cls, slots: Value) -> "Packing":
        """`slots` [W, S] count the words of the whole batch. The very first step must be real."""
        real, flat = slots > PADDING, op.Reshape(slots, [-1])
        places = op.Reshape(op.NonZero(flat > PADDING), [-1])
        sources = op.Reshape(op.CumSum(cast(flat > PADDING, "int64"), 0) - 1, op.Shape(slots))
        hidden = op.Unsqueeze(op.Where(real, 0.0, HIDDEN), [1, 2])
        return cls(places, sources, hidden, op.Gather(flat, places))

    def pack(self, x: Value, *trailing: int) -> Any:
        return op.Gather(op.Reshape(x, [-1, *trailing]), self.places)


def with_encoded_words(words: Value, frozen: FrozenEncoder, layer: Projection) -> Any:
    """Add the inputs `subwords` and `slots`, and append the encoder's vectors to [T, B, D]."""
    shape = ["windows", "steps"]
    ids = words.graph.input("subwords", "int64", shape, "The encoder's subwords, in windows.")
    meaning = "0 at padding, 1 at context, or else 2 plus the word's place in the flattened batch."
    packing = Packing.of(words.graph.input("slots", "int64", shape, meaning))
    lowest = frozen.stage or layer.tuned
    assert lowest
    assert lowest.embeddings
    x, steps, rows = _embedded(lowest.embeddings, ids, packing), size(words, 0), size(words, 1)
    vectors = read_vectors(frozen.stage, layer.tuned, x, packing, rows * steps)
    found = op.Reshape(projected(layer, vectors), sizes(rows, steps, layer.size))
    return op.Concat(words, swapped(found), axis=2)


def read_vectors(
    frozen: Stage | None, tuned: Stage | None, x: Value, packing: Packing, words: Value
) -> Any:
    """Return the layers that are read, side by side, as the mean for each of so many `words`."""
    parts = []
    for stage in filter(None, (frozen, tuned)):
        for block, is_read in zip(stage.blocks, stage.is_read, strict=True):
            x = _block(block, x, packing)
            if is_read:
                parts.append(_means(x, packing.slots, words))
        if stage is frozen:
            parts, x = list(map(as_cached, parts)), as_cached(x) if tuned else x
    return op.Concat(*parts, axis=1)


def as_cached(x: Value) -> Any:
    """Round to half precision, in which training saw what frozen layers gave."""
    return cast(cast(x, "float16"), "float32")


def projected(layer: Projection, vectors: Value) -> Any:
    kernel = layer.project.kernel.numpy() * np.float32(layer.scale)
    if layer.standardised:
        kernel[: layer.standardised] /= layer.deviation.numpy()[:, None]
        vectors -= np.pad(layer.mean.numpy(), (0, len(kernel) - layer.standardised))
    return vectors @ kernel


def _embedded(layer: Embeddings, ids: Value, packing: Packing) -> Any:
    table, packed = layer.tokens.embeddings.numpy(), packing.pack(ids)
    if ids.graph.is_int8:
        table, scales = _quantised(table, _MOST_INPUT, axis=1)
        x = cast(op.Gather(table, packed), "float32") * op.Gather(scales, packed)
    else:
        x = op.Gather(table, packed)
    positions = layer.positions
    table, padding_id = positions.position_embeddings.numpy(), positions.padding_id
    counted = op.Not(op.Equal(ids, -1 if padding_id is None else padding_id))
    places = op.Where(counted, op.CumSum(cast(counted, "int64"), 1, exclusive=1), len(table))
    x += op.Gather(np.vstack([table, positions.of_padding]), packing.pack(places))
    return layer_norm(layer.norm, x)


def _block(block: TransformerEncoder, x: Value, packing: Packing) -> Any:
    parts = block.parts()
    width, heads, head_size = parts["query"].kernel.shape

    def attended(x: Value) -> Any:
        projections = [parts[name] for name in ("query", "key", "value")]
        padded = op.Gather(_product(x, projections, width), packing.sources)
        by_head = op.Split(
            op.Reshape(padded, [0, 0, -1, head_size]), axis=2, num_outputs=3, outputs=3
        )
        orders = [0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]
        query, keys, values = (
            op.Transpose(y, perm=p) for y, p in zip(by_head, orders, strict=True)
        )
        found = op.Softmax(query @ keys * head_size**-0.5 + packing.hidden) @ values
        found = packing.pack(op.Transpose(found, perm=[0, 2, 1, 3]), heads * head_size)
        return _product(found, [parts["attention_output"]], width)

    def fed_forward(x: Value) -> Any:
        inner = op.Gelu(_product(x, [parts["inner"]], width))
        return _product(inner, [parts["output"]], parts["inner"].units)

    is_norm_first = isinstance(block, NormFirstEncoder)
    for part, norm in [(attended, parts["attention_norm"]), (fed_forward, parts["output_norm"])]:
        x = x + part(layer_norm(norm, x)) if is_norm_first else layer_norm(norm, x + part(x))
    return layer_norm(block.final_norm, x) if is_norm_first and block.final_norm else x


def _product(x: Value, layers: Sequence[Any], width: int) -> Any:
    """Apply dense layers side by side to [N, `width`].

    In 8 bits, each step has a scale of its own, so that no result depends on the rest of a batch.
    """
    kernel = np.hstack([layer.kernel.numpy().reshape(width, -1) for layer in layers])
    bias = np.hstack([layer.bias.numpy().ravel() for layer in layers])
    if not x.graph.is_int8:
        return x @ kernel + bias
    # A few inputs are huge, and have small weights. Evening the rows out halves the error.
    rows = np.maximum(np.sqrt(np.mean(kernel**2, axis=1)), _TINY)
    x, (kernel, scales) = x * rows, _quantised(kernel / rows[:, None], _MOST_WEIGHT, axis=0)
    step = op.Max(op.ReduceMax(x, [1]), op.Neg(op.ReduceMin(x, [1])), _TINY) / float(_MOST_INPUT)
    whole = op.MatMulInteger(op.QuantizeLinear(x / step, 1.0, _INPUT_ZERO), kernel, _INPUT_ZERO)
    return cast(whole, "float32") * scales[0] * step + bias


def _quantised(matrix: np.ndarray, most: int, axis: int) -> tuple[np.ndarray, np.ndarray]:
    scales = np.maximum(np.abs(matrix).max(axis, keepdims=True) / most, _TINY)
    return np.rint(matrix / scales).astype(np.int8), scales


def _means(x: Value, slots: Value, words: Value) -> Any:
    def totals(values: Value) -> Any:
        places = op.Expand(op.Unsqueeze(slots, [1]), op.Shape(values))
        zeros = filled(sizes(words + FIRST_WORD, size(values, 1)), 0)
        return sliced(op.ScatterElements(zeros, places, values, reduction="add"), 0, FIRST_WORD)

    return totals(x) / op.Max(totals(filled(sizes(size(x, 0), 1), 1)), 1.0)
