"""Dense layers, normalisation and the clipped LSTM. Sequences are time-major, [T, B, D].

ONNX's LSTM cannot clip its cell. Since a step adds at most 1 to |c|, it is exact wherever there are
too few steps to reach the clip. As in `ops/cudnn.py`, longer rows are cut into windows, and only
those that might reach it are run a step at a time.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfkit.export.onnx.graph import (
    Value,
    cast,
    choose,
    count_to,
    filled,
    op,
    padded,
    scan,
    size,
    sizes,
    sliced,
)
from tfkit.layers import LSTM, BiLSTM
from tfkit.ops.normalisation import RMS_EPSILON

# ONNX's order is i, o, f, g, where Keras' is i, f, g, o.
_GATES, _PEEPHOLES = [0, 3, 1, 2], [0, 2, 1]


def dense(layer: Any, x: Value) -> Any:
    """It leaves out the layer's activation."""
    return x @ layer.kernel if layer.bias is None else x @ layer.kernel + layer.bias


def layer_norm(layer: Any, x: Value) -> Any:
    return op.LayerNormalization(x, layer.gamma, layer.beta, epsilon=layer.epsilon)


def rms_normalised(x: Value) -> Any:
    return x / op.Sqrt(op.ReduceMean(x * x, [-1]) + RMS_EPSILON)


def mask_of(x: Value, lengths: Value) -> Any:
    """Return [T, B, 1], which is true at the real steps of `x`."""
    return op.Unsqueeze(count_to(size(x, 0)), [1, 2]) < op.Unsqueeze(lengths, [1])


def reversed_rows(x: Value, lengths: Value) -> Any:
    """The padding stays at the end."""
    return op.ReverseSequence(x, lengths, batch_axis=1, time_axis=0)


def lstm(layer: LSTM | BiLSTM, x: Value, lengths: Value) -> Any:
    """Return each step's output in the order of `x`, with zeros at padding."""
    is_both = isinstance(layer, BiLSTM)
    layers = [layer.forward_layer, layer.backward_layer] if is_both else [layer]
    first, stacked = layers[0], zip(*map(_weights, layers), strict=True)
    weights = [x.graph.constant(np.stack(parts)) for parts in stacked]
    direction = "bidirectional" if is_both else "reverse" if first.go_backwards else "forward"

    def at_once() -> list[Value]:
        given = *weights[:3], cast(lengths, "int32"), None, None, *weights[3:]
        return [op.LSTM(x, *given, hidden_size=first.units, direction=direction)]

    def in_windows() -> list[Value]:
        parts = []
        for i, each in enumerate(layers):
            turned = reversed_rows if each.go_backwards else lambda y, _: y
            y = _clipped(each, [sliced(w, 0, i, i + 1) for w in weights], turned(x, lengths))
            parts.append(op.Where(mask_of(x, lengths), turned(y, lengths), 0.0))
        return [op.Concat(*(op.Unsqueeze(part, [1]) for part in parts), axis=1)]

    if first.cell_clip is None:
        (y,) = at_once()
    else:
        (y,) = choose(size(x, 0) <= int(min(first.cell_clip, 2**31)), at_once, in_windows)
    return op.Reshape(op.Transpose(y, perm=[0, 2, 1, 3]), [0, 0, len(layers) * first.units])


def _weights(layer: LSTM) -> list[np.ndarray]:
    """Return ONNX's W, R and B, and P if there are peepholes."""
    cell = layer.cell
    w, r, b = (
        np.concatenate(np.take(np.split(x.numpy().T, 4), _GATES, axis=0))
        for x in (cell.kernel, cell.recurrent_kernel, cell.bias)
    )
    peepholes = [cell.peepholes.numpy()[_PEEPHOLES].ravel()] if layer.peepholes else []
    return [w, r, np.concatenate([b, np.zeros_like(b)]), *peepholes]


def _clipped(layer: LSTM, weights: Sequence[Value], x: Value) -> Any:
    """Run forwards through all steps, padding too. The states are [1, B, H]."""
    assert layer.cell_clip is not None
    clip, units = float(layer.cell_clip), layer.units
    width = max(int(min(clip, 2**31) / 2), 1)
    kernel, recurrent = (op.Transpose(op.Squeeze(w, [0])) for w in weights[:2])
    peepholes = op.Split(weights[3], axis=1, num_outputs=3, outputs=3) if layer.peepholes else []

    def step(h: Value, c: Value, z: Value) -> list[Value]:
        i, o, f, g = op.Split(z + h @ recurrent, axis=2, num_outputs=4, outputs=4)
        if peepholes:
            i, f = i + c * peepholes[0], f + c * peepholes[2]
        c = op.Clip(op.Sigmoid(f) * c + op.Sigmoid(i) * op.Tanh(g), -clip, clip)
        h = op.Sigmoid(o + c * peepholes[1] if peepholes else o) * op.Tanh(c)
        return [h, c, h]

    def window(h: Value, c: Value, x: Value) -> Any:
        def unclipped() -> list[Value]:
            y, *state = op.LSTM(
                x, *weights[:3], None, h, c, *weights[3:], hidden_size=units, outputs=3
            )
            return [*state, y]

        def clipping() -> Any:
            return scan(step, [h, c], [x @ kernel + sliced(weights[2], 1, stop=4 * units)])

        return choose(op.ReduceMax(op.Abs(c), keepdims=0) <= clip - width, unclipped, clipping)

    steps, rows = size(x, 0), size(x, 1)
    windows = padded(x, 0, op.Mod(0 - steps, width))
    windows = op.Reshape(windows, sizes(-1, width, rows, layer.cell.kernel.shape[0]))
    zeros = filled(sizes(1, rows, units), 0)
    y = scan(window, [zeros, zeros], [windows])[2]
    return sliced(op.Reshape(y, sizes(-1, rows, units)), 0, stop=steps)
