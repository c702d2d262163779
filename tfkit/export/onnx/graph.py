"""Building an ONNX graph with expressions, such as `op.Tanh(x @ kernel + bias)`.

An operand that is not a `Value` becomes a constant. A float is float32, and an int is int64.
"""

import functools
import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPSET, _IR_VERSION = 20, 9
_MOST_SHARED = 64  # Equal constants of up to this size are stored once.
_END = 2**62
Shape = Sequence[int | str]


def _operator(kind: str, *, swapped: bool = False) -> Callable[["Value", Any], "Value"]:
    def apply(self: "Value", other: Any) -> "Value":
        result: Value = self.graph.node(kind, *((other, self) if swapped else (self, other)))
        return result

    return apply


class Value:
    def __init__(self, graph: "Graph", name: str) -> None:
        self.graph, self.name = graph, name

    __add__, __sub__, __mul__ = _operator("Add"), _operator("Sub"), _operator("Mul")
    __truediv__, __matmul__, __and__ = _operator("Div"), _operator("MatMul"), _operator("And")
    __floordiv__ = _operator("Div")  # Of integers that are not negative.
    __rsub__ = _operator("Sub", swapped=True)
    __lt__, __le__, __gt__ = _operator("Less"), _operator("LessOrEqual"), _operator("Greater")


class Output(NamedTuple):
    value: Value
    dtype: str
    shape: Shape
    meaning: str


class Graph:
    def __init__(self, *, is_int8: bool = False) -> None:
        """`is_int8` tells a pretrained encoder's layers to keep their weights in 8 bits."""
        self.is_int8 = is_int8
        self._inputs: list[onnx.ValueInfoProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._shared: dict[Any, Value] = {}
        self._scopes: list[list[onnx.NodeProto]] = [[]]
        self._numbers = itertools.count()

    def input(self, name: str, dtype: str, shape: Shape, meaning: str) -> Value:
        self._inputs.append(_described(name, dtype, shape, meaning))
        return Value(self, name)

    def constant(self, given: Any) -> Value:
        array = np.asarray(given.numpy() if hasattr(given, "numpy") else given)
        if array.dtype == np.float64 and not isinstance(given, np.ndarray | np.generic):
            array = array.astype(np.float32)
        key = (
            (array.dtype, array.shape, array.tobytes()) if array.size <= _MOST_SHARED else object()
        )
        if key not in self._shared:
            self._shared[key] = value = self._new("constant")
            self._constants.append(numpy_helper.from_array(array, value.name))
        return self._shared[key]

    def node(self, kind: str, *inputs: Any, outputs: int | None = None, **attributes: Any) -> Any:
        """Return its output, or a list of so many `outputs`. An input of None is left out."""
        given = (x if x is None or isinstance(x, Value) else self.constant(x) for x in inputs)
        names = [x.name if x else "" for x in given]
        results = [self._new(kind) for _ in range(outputs or 1)]
        self._scopes[-1].append(
            helper.make_node(kind, names, [x.name for x in results], **attributes)
        )
        return results if outputs else results[0]

    def subgraph(self, function: Callable[..., Sequence[Value]]) -> onnx.GraphProto:
        """Trace the body of a branch or a loop."""
        inputs = [self._new(name) for name in inspect.signature(function).parameters]
        self._scopes.append([])
        results, outputs = function(*inputs), []
        unclaimed = {name for node in self._scopes[-1] for name in node.output}
        for x in results:  # Each output must come from a node of its own in the body.
            outputs.append(x if x.name in unclaimed else self.node("Identity", x))
            unclaimed.discard(x.name)
        untyped = helper.make_empty_tensor_value_info
        given, found = ([untyped(x.name) for x in values] for values in (inputs, outputs))
        return helper.make_graph(self._scopes.pop(), self._new("body").name, given, found)

    def model(self, outputs: Mapping[str, Output]) -> onnx.ModelProto:
        copies = [helper.make_node("Identity", [x.value.name], [k]) for k, x in outputs.items()]
        described = [_described(name, *x[1:]) for name, x in outputs.items()]
        graph = helper.make_graph(self._scopes[0] + copies, "model", self._inputs, described)
        model = helper.make_model(
            graph,
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET)],
            producer_name="tfkit",
        )
        while self._constants:  # An encoder's weights are not held twice.
            model.graph.initializer.add().CopyFrom(self._constants.pop())
        return model

    def _new(self, hint: str) -> Value:
        return Value(self, f"{hint}_{next(self._numbers)}")


def _type(dtype: str) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _described(name: str, dtype: str, shape: Shape, meaning: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _type(dtype), shape, meaning)


class _Operators:
    """ONNX's operators by name. A node joins the graph of its inputs."""

    def __getattr__(self, kind: str) -> Callable[..., Any]:
        return functools.partial(self._node, kind)

    @staticmethod
    def _node(kind: str, *inputs: Any, **attributes: Any) -> Any:
        graph = next(x.graph for x in inputs if isinstance(x, Value))
        return graph.node(kind, *inputs, **attributes)


op = _Operators()


def cast(x: Value, dtype: str) -> Any:
    return op.Cast(x, to=_type(dtype))


def size(x: Value, axis: int) -> Any:
    """Return an axis's length, as int64 [1]."""
    return op.Shape(x, start=axis, end=axis + 1)


def sizes(*parts: Value | int) -> Any:
    """Join lengths into a shape."""
    return op.Concat(*(x if isinstance(x, Value) else [x] for x in parts), axis=0)


def filled(shape: Value, value: float, dtype: str = "float32") -> Any:
    return op.ConstantOfShape(shape, value=numpy_helper.from_array(np.array([value], dtype)))


def count_to(stop: Value) -> Any:
    return op.Range(0, op.Squeeze(stop), 1)


def sliced(x: Value, axis: int, start: Value | int = 0, stop: Value | int = _END) -> Any:
    return op.Slice(x, *(y if isinstance(y, Value) else [y] for y in (start, stop, axis)))


def padded(x: Value, axis: int, after: Value | int) -> Any:
    return op.Pad(x, sizes(0, after) if isinstance(after, Value) else [0, after], None, [axis])


def swapped(x: Value, rank: int = 3) -> Any:
    """Exchange the axes of batch and time."""
    return op.Transpose(x, perm=[1, 0, *range(2, rank)])


def choose(
    condition: Value, then: Callable[[], Sequence[Value]], otherwise: Callable[[], Sequence[Value]]
) -> Any:
    first, second = map(condition.graph.subgraph, (then, otherwise))
    return op.If(condition, outputs=len(first.output), then_branch=first, else_branch=second)


def scan(
    step: Callable[..., Sequence[Value]], states: Sequence[Value], sequences: Sequence[Value]
) -> Any:
    """Run `step(*states, *slices)` along axis 0. Return the last states, then the other outputs."""
    body = sequences[0].graph.subgraph(step)
    return op.Scan(
        *states, *sequences, outputs=len(body.output), body=body, num_scan_inputs=len(sequences)
    )
