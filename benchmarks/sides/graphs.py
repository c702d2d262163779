"""What the sides that use TensorFlow share."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from benchmarks.sides.serving import Problem, Work
from benchmarks.sides.training import Batch, settings
from tfkit.store.tf_data import from_list, without_autotune


def compiled(function: Callable[..., Any], *arrays: Any, xla: bool = False) -> Work:
    """The arrays are arguments, so that no result can be folded into a constant."""
    tensors = [tf.constant(array) for array in arrays]
    graph = tf.function(function, jit_compile=xla).get_concrete_function(*tensors)
    return lambda: list(graph(*tensors))


def with_gradients(function: Callable[..., Any], weights: Sequence[Any]) -> Callable[..., Any]:
    """For its first argument and the weights."""

    def both(x: tf.Tensor, *others: tf.Tensor) -> list[tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x, *others)
        return [y, *map(tf.convert_to_tensor, tape.gradient(y, [x, *weights]))]

    return both


def lstm_work(layer: Any, problem: Problem, *, masked: bool, xla: bool = False) -> Work:
    layer.build(problem["x"].shape)
    layer.set_weights([problem[k][i] for i in range(len(problem["b"])) for k in "wub"])

    def outputs(x: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        return layer(x, mask=mask if masked else None, training=True)

    return compiled(with_gradients(outputs, layer.weights), problem["x"], problem["mask"], xla=xla)


def optimizer_options(problem: Problem) -> dict[str, Any]:
    training = settings(problem)["training"]
    return {"weight_decay": training["weight_decay"], "global_clipnorm": training["clip_norm"]}


def dataset(batches: list[Batch]) -> tf.data.Dataset:
    """Rows and steps may vary, as in a recipe's own, so a model is traced once."""
    specs = {
        k: tf.TensorSpec([None, None, *x.shape[2:]][: x.ndim], x.dtype)
        for k, x in batches[0].items()
    }
    return without_autotune(from_list(batches, specs).prefetch(4))
