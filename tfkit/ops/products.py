"""Products with a matrix of weights, whose factors may be rounded to bfloat16 for speed.

Weights, states and losses stay float32, and so does every graph that scores, predicts or is served.
"""

import contextlib
from collections.abc import Callable
from typing import Literal

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla.xla_data_pb2 import DotDimensionNumbers

from tfkit.ops import context

Precision = Literal["float32", "bfloat16"]
# Rounding a narrower matrix should cost what it saves. This is a guess, not a measurement.
NARROWEST = 128


def taken_in(precision: Precision) -> contextlib.AbstractContextManager[None]:
    """Set the precision of the products that are traced or run inside the block."""
    return context.WHOLE_FACTORS.set_to(precision == "float32")


def precision() -> Precision:
    return "float32" if context.WHOLE_FACTORS else "bfloat16"


def factor_dtype(matrix: tf.Tensor) -> tf.DType:
    """Return the dtype in which to multiply by a matrix."""
    is_rounded = precision() == "bfloat16" and matrix.dtype == tf.float32
    is_wide = all(size is None or size >= NARROWEST for size in matrix.shape)
    return tf.bfloat16 if is_rounded and is_wide else matrix.dtype


def affine(
    x: tf.Tensor,
    matrix: tf.Tensor,
    bias: tf.Tensor | None = None,
    activation: Callable[[tf.Tensor], tf.Tensor] = lambda x: x,
) -> tf.Tensor:
    """Return activation(x @ matrix + bias), for `x` [..., D]."""
    matrix = tf.convert_to_tensor(matrix)
    dtype = factor_dtype(matrix)
    factors = tf.cast(x, dtype), tf.cast(matrix, dtype)
    # TensorFlow fuses the bias and the activation into a plain product.
    y = tf.matmul(*factors) if len(x.shape) == 2 else tf.tensordot(*factors, axes=1)
    y = y if bias is None else tf.nn.bias_add(y, tf.cast(bias, dtype))
    return tf.cast(activation(y), matrix.dtype)


def dot(a: tf.Tensor, b: tf.Tensor, dtype: tf.DType, *, transpose_a: bool = False) -> tf.Tensor:
    """Multiply matrices in the dtype of `b`. Only XLA can give the result in another `dtype`."""
    a = tf.cast(a, b.dtype)
    if dtype == b.dtype:
        return tf.matmul(a, b, transpose_a=transpose_a)
    a, b = _row_major(tf.transpose(a) if transpose_a else a, b)
    axes = DotDimensionNumbers(lhs_contracting_dimensions=[1], rhs_contracting_dimensions=[0])
    return xla.dot_general(a, b, axes, preferred_element_type=dtype, use_v2=True)


def _row_major(*matrices: tf.Tensor) -> list[tf.Tensor]:
    """Lay matrices out for XLA's bfloat16 kernel. In any other layout, it multiplies in float32.

    To XLA a transpose is a change of layout, which passes a barrier unless the matrix is flat.
    """
    flat = xla.optimization_barrier(*(tf.reshape(x, [-1]) for x in matrices))
    return [tf.reshape(x, tf.shape(like)) for x, like in zip(flat, matrices, strict=True)]
