"""A model as graphs from raw input, and such a graph as a back end."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit.errors import DataError
from tfkit.inference.backend import Arrays, Backend, Card
from tfkit.ops.kernels import for_this_machine, portable

Function = Callable[..., dict[str, tf.Tensor]]
_decoded = np.frompyfunc(bytes.decode, 1, 1)


@dataclasses.dataclass(frozen=True)
class Serving:
    function: Function  # The signature `serving_default`.
    inputs: list[tf.TensorSpec]
    resources: list[Any]  # The variables and tables that the functions read.
    # The signature `predict`, with all that a predictor needs, where `function` gives less.
    predict: Function | None = None
    card: Card = dataclasses.field(default_factory=dict)
    # More signatures for the predictor, by name, each with inputs of its own.
    siblings: dict[str, tuple[Function, list[Any]]] = dataclasses.field(default_factory=dict)

    def signatures(self) -> dict[str, Any]:
        functions = {"serving_default": self.function, "predict": self.predict}
        traced = {f: _portably(f, self.inputs) for f in dict.fromkeys(functions.values()) if f}
        found = {name: traced[f] for name, f in functions.items() if f}
        return found | {name: _portably(*sibling) for name, sibling in self.siblings.items()}

    def backend(self) -> Backend:
        siblings = [trace(*sibling) for sibling in self.siblings.values()]
        main = trace(self.predict or self.function, self.inputs)
        return as_backend([main, *siblings], self.resources)


def trace(function: Function, inputs: list[Any]) -> Any:
    """Return a graph for this process. It takes any shape without compiling, and may use cuDNN."""
    with for_this_machine():
        return _portably(function, inputs)


def _portably(function: Function, inputs: list[Any]) -> Any:
    with portable():
        return tf.function(function, autograph=False).get_concrete_function(*inputs)


@dataclasses.dataclass(frozen=True)
class _Graph:
    function: Any
    dtypes: dict[str, tf.DType]
    owner: Any  # A graph does not keep its variables alive.

    def __call__(self, inputs: Arrays) -> Arrays:
        tensors = [tf.constant(inputs[name], dtype) for name, dtype in self.dtypes.items()]
        try:
            # Its inputs are known to be right, so the costly binding of arguments is passed over.
            outputs = self.function._call_flat(tensors, self.function.captured_inputs)
        except tf.errors.InvalidArgumentError as error:
            cause = error.message.partition("\t [[")[0].strip().rpartition("\n")[2]
            raise DataError(f"the model refused it: {cause}") from error
        return as_arrays(outputs)


def as_arrays(outputs: dict[str, tf.Tensor]) -> Arrays:
    return {
        name: _decoded(x.numpy()) if x.dtype == tf.string else x.numpy()
        for name, x in outputs.items()
    }


def as_backend(functions: Iterable[Any], owner: Any) -> Backend:
    """The names of a call's inputs choose the function."""
    graphs = {}
    for function in functions:
        dtypes = {x.name: x.dtype for x in tf.nest.flatten(function.structured_input_signature)}
        graphs[frozenset(dtypes)] = _Graph(function, dtypes, owner)
    return lambda inputs: graphs[frozenset(inputs)](inputs)
