"""An LSTM whose cell is clipped at every step (Sak et al. 2014), under any mask.

    i = σ(z_i + p_i c)    f = σ(z_f + p_f c)    g = tanh(z_g)        z = x W + (d h) U + b
    c' = clip(f c + i g)  o = σ(z_o + p_o c')   h' = o tanh(c')

The gates lie in Keras' order: i, f, g, o. A masked step leaves h and c as they were.
Shapes: B rows, T steps, D inputs, H units.

On a CPU, a small step's time goes to XLA's overhead for some 15 kernels around the matrix product.
Unrolling, one array for the four gates, recomputing the gates, transposed products, products
outside XLA and XLA on the whole training step do not reduce it.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from tfkit.ops.kernels import (
    as_mask,
    at_least_one_step,
    in_parallel_halves,
    is_portable,
    kernel,
    local,
    scan,
    swap_batch_and_time,
)
from tfkit.ops.products import dot, factor_dtype

Activation = Callable[[tf.Tensor], tf.Tensor]
State = tuple[tf.Tensor, tf.Tensor]


class Weights(NamedTuple):
    kernel: tf.Tensor  # W [D, 4H]
    recurrent_kernel: tf.Tensor  # U [H, 4H]
    bias: tf.Tensor  # b [4H]
    peepholes: tf.Tensor | None = None  # p [3, H], for the input, forget and output gates


def lstm(
    inputs: tf.Tensor,
    weights: Weights,
    state: State,
    *,
    mask: tf.Tensor | None = None,
    cell_clip: float | None = None,
    recurrent_scale: tf.Tensor | None = None,
    shown: tf.Tensor | None = None,
) -> tuple[tf.Tensor, State]:
    """Return h at every step [B, T, H], and the last h and c [B, H].

    Products are taken in the dtype of `inputs` [B, T, D], or as `products.taken_in` has asked.
    Gates and state are at least float32. `recurrent_scale` [B, H] is d, a dropout mask that holds
    for the whole sequence. Outputs are zero where `shown` [B, T] is false.
    """
    h0, c0, clip, scale = _in_state_dtype(inputs, state, cell_clip, recurrent_scale)
    arrays = [tf.convert_to_tensor(w) for w in weights if w is not None]
    outputs, h, c = in_parallel_halves(
        functools.partial(_with_gradient, arrays, clip),
        [inputs, h0, c0, as_mask(mask, inputs), as_mask(shown, inputs), scale],
    )
    units = weights.recurrent_kernel.shape[0]
    h, c = (tf.ensure_shape(x, [inputs.shape[0], units]) for x in (h, c))
    return tf.ensure_shape(outputs, [*inputs.shape[:2], units]), (h, c)


def _with_gradient(
    weights: list[tf.Tensor], clip: Any, inputs: Any, h0: Any, c0: Any, *fixed: Any
) -> list[tf.Tensor]:
    given = [inputs, h0, c0, *local(*weights)]
    options = local(clip, *fixed)

    @tf.custom_gradient
    def run(x: Any, h0: Any, c0: Any, w: Any, u: Any, b: Any, p: Any = None) -> Any:
        if not is_portable():
            w, u = (tf.cast(matrix, factor_dtype(u)) for matrix in (w, u))
        outputs, h, c, *trace = _forward(x, h0, c0, w, u, b, p, *options)

        def gradient(d_outputs: tf.Tensor, dh: tf.Tensor, dc: tf.Tensor) -> list[tf.Tensor]:
            upstream = map(tf.convert_to_tensor, (d_outputs, dh, dc))
            found = _backward(*upstream, *trace, w, u, p, *options)
            return [tf.ensure_shape(d, x.shape) for d, x in zip(found, given, strict=True)]

        return (outputs, h, c), gradient

    return list(run(*given))


def lstm_with_autodiff(
    inputs: tf.Tensor,
    weights: Weights,
    state: State,
    *,
    activation: Activation,
    recurrent_activation: Activation,
    unroll: bool = False,
    mask: tf.Tensor | None = None,
    cell_clip: float | None = None,
    recurrent_scale: tf.Tensor | None = None,
    shown: tf.Tensor | None = None,
) -> tuple[tf.Tensor, State]:
    """The slower form of `lstm` for other activations, or for a loop unrolled into the graph."""
    mask = as_mask(mask, inputs)
    h0, c0, clip, scale = _in_state_dtype(inputs, state, cell_clip, recurrent_scale)
    w, u, b, p = (None if x is None else tf.convert_to_tensor(x) for x in weights)
    real = swap_batch_and_time(mask)[..., None]
    projected = _product(tf.where(real, swap_batch_and_time(inputs), 0), w, inputs.dtype) + b

    def step(state: State, now: State) -> State:
        (h, c), (z, real) = state, now
        z = tf.cast(z + dot(_dropped(h, scale), u, z.dtype), h.dtype)
        new_h, new_c, _ = _cell(z, c, p, clip, activation, recurrent_activation)
        return tf.where(real, new_h, h), tf.where(real, new_c, c)

    if unroll:
        states = [(h0, c0)]
        for now in zip(tf.unstack(projected), tf.unstack(real, inputs.shape[1]), strict=True):
            states.append(step(states[-1], now))
        hs, cs = map(tf.stack, zip(*states[1:], strict=True))
    else:
        hs, cs = tf.scan(step, (projected, real), (h0, c0))
    return tf.cast(hidden_unless(shown, swap_batch_and_time(hs)), inputs.dtype), (hs[-1], cs[-1])


def lstm_step(
    inputs: tf.Tensor, weights: Weights, state: State, *, cell_clip: float | None = None
) -> State:
    """Return the next h and c [..., H] after one step's `inputs` [..., D], for decoding."""
    h, c, clip, _ = _in_state_dtype(inputs, state, cell_clip, None)
    w, u, b, p = weights
    z = tf.tensordot(inputs, w, axes=1) + tf.tensordot(tf.cast(h, inputs.dtype), u, axes=1) + b
    return _cell(tf.cast(z, h.dtype), c, p, clip)[:2]


def hidden_unless(shown: tf.Tensor | None, outputs: tf.Tensor) -> tf.Tensor:
    return outputs if shown is None else tf.where(shown[..., None], outputs, 0)


def _in_state_dtype(
    inputs: tf.Tensor, state: State, cell_clip: float | None, scale: tf.Tensor | None
) -> list[Any]:
    dtype = tf.float64 if inputs.dtype == tf.float64 else tf.float32
    clip = tf.constant(math.inf if cell_clip is None else cell_clip, dtype)
    return [None if x is None else tf.cast(x, dtype) for x in (*state, clip, scale)]


def _sigmoid(x: tf.Tensor) -> tf.Tensor:
    # XLA's tanh is about twice as fast as its logistic on a CPU.
    return 0.5 * tf.tanh(0.5 * x) + 0.5


def _clip(c: tf.Tensor, clip: tf.Tensor) -> tf.Tensor:
    # XLA's minimum and maximum may turn NaN into the bound, which would hide it from the guard.
    return tf.where(c > clip, clip, tf.where(c < -clip, -clip, c))


def _time_major(x: tf.Tensor) -> tf.Tensor:
    return swap_batch_and_time(at_least_one_step(x))


def _flat(x: tf.Tensor) -> tf.Tensor:
    shape = tf.shape(x)
    return tf.reshape(x, [shape[0] * shape[1], shape[2]])


def _product(x: tf.Tensor, matrix: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    """[T, B, M] by [M, N], as one matrix product."""
    shape = tf.shape(x)
    return tf.reshape(dot(_flat(x), matrix, dtype), [shape[0], shape[1], tf.shape(matrix)[1]])


def _dropped(h: tf.Tensor, scale: tf.Tensor | None) -> tf.Tensor:
    return h if scale is None else h * scale


def _cell(
    z: tf.Tensor,
    c: tf.Tensor,
    peepholes: tf.Tensor | None,
    clip: tf.Tensor,
    squash: Activation = tf.tanh,
    gate: Activation = _sigmoid,
) -> tuple[tf.Tensor, tf.Tensor, list[tf.Tensor]]:
    """One step: the new h and c, and the gates."""
    i, f, g, o = tf.split(z, 4, axis=-1)
    if peepholes is not None:
        peepholes = tf.cast(peepholes, c.dtype)
        i, f = i + peepholes[0] * c, f + peepholes[1] * c
    i, f, g = gate(i), gate(f), squash(g)
    c = _clip(f * c + i * g, clip)
    o = gate(o if peepholes is None else o + peepholes[2] * c)
    return o * squash(c), c, [i, f, g, o]


@kernel
def _forward(x: Any, h0: Any, c0: Any, w: Any, u: Any, b: Any, p: Any, *options: Any) -> list[Any]:
    """The results, then the time-major trace that `_backward` takes."""
    clip, mask, shown, scale = options
    steps, real = tf.shape(x)[1], _time_major(mask)[..., None]
    x = tf.where(real, _time_major(x), 0)
    projected = _product(x, w, x.dtype)

    def step(t: tf.Tensor, state: State) -> tuple[State, list[tf.Tensor]]:
        h, c = state
        z = tf.cast(projected[t] + b + dot(_dropped(h, scale), u, x.dtype), h.dtype)
        new_h, new_c, gates = _cell(z, c, p, clip)
        new_h = tf.where(real[t], new_h, h)
        return (new_h, tf.where(real[t], new_c, c)), [new_h, c, *gates]

    (h, c), (hs, cs, *gates) = scan(step, tf.shape(x)[0], (h0, c0), [h0] * 6)
    previous_hs = tf.concat([h0[None], hs], axis=0)[:-1]
    outputs = hidden_unless(shown, swap_batch_and_time(hs[:steps]))
    return [tf.cast(outputs, x.dtype), h, c, x, previous_hs, cs, *gates]


@kernel
def _backward(d_outputs: Any, dh: Any, dc: Any, x: Any, hs: Any, cs: Any, *rest: Any) -> list[Any]:
    """Gradients for x, h0, c0 and the weights. `hs` and `cs` are the states before each step."""
    *gates, w, u, p, clip, mask, shown, scale = rest
    steps, real = tf.shape(mask)[1], _time_major(mask)[..., None]
    d_outputs = tf.cast(at_least_one_step(d_outputs), dh.dtype)
    shown = _time_major(shown)[..., None]
    u_transposed = tf.transpose(u)
    peep = None if p is None else tf.cast(p, dh.dtype)

    def step(t: tf.Tensor, state: State) -> tuple[State, list[tf.Tensor]]:
        dh, dc = state[0] + tf.where(shown[t], d_outputs[:, t], 0), state[1]
        i, f, g, o = (gate[t] for gate in gates)
        unclipped = f * cs[t] + i * g
        squashed = tf.tanh(_clip(unclipped, clip))

        dz_o = dh * squashed * o * (1 - o)
        d_cell = dc + dh * o * (1 - squashed * squashed)
        if peep is not None:
            d_cell += dz_o * peep[2]
        d_cell = tf.where(tf.abs(unclipped) > clip, tf.zeros_like(d_cell), d_cell)
        dz_i, dz_f = d_cell * g * i * (1 - i), d_cell * cs[t] * f * (1 - f)
        dz = tf.concat([dz_i, dz_f, d_cell * i * (1 - g * g), dz_o], axis=1)
        dz = tf.cast(tf.where(real[t], dz, 0), u.dtype)

        new_dh, new_dc = tf.cast(dot(dz, u_transposed, x.dtype), dh.dtype), d_cell * f
        if scale is not None:
            new_dh *= scale
        if peep is not None:
            new_dc += dz_i * peep[0] + dz_f * peep[1]
        return (tf.where(real[t], new_dh, dh), tf.where(real[t], new_dc, dc)), [dz]

    like = tf.cast(tf.tile(dh, [1, 4]), u.dtype)
    (dh, dc), (dz,) = scan(step, tf.shape(x)[0], (dh, dc), [like], reverse=True)

    gradients = [
        swap_batch_and_time(_product(dz, tf.transpose(w), x.dtype)[:steps]),
        dh,
        dc,
        dot(_flat(x), _flat(dz), x.dtype, transpose_a=True),
        dot(_flat(_dropped(hs, scale)), _flat(dz), x.dtype, transpose_a=True),
        tf.cast(tf.reduce_sum(tf.cast(_flat(dz), dh.dtype), axis=0), x.dtype),
    ]
    if p is not None:
        i, f, g, _ = gates
        dz_i, dz_f, _, dz_o = tf.split(tf.cast(dz, dh.dtype), 4, axis=2)
        terms = [dz_i * cs, dz_f * cs, dz_o * _clip(f * cs + i * g, clip)]
        gradients.append(tf.cast(tf.reduce_sum(terms, axis=[1, 2]), p.dtype))
    return gradients
