"""Every context variable in tfkit.

Keras gives a layer's `call` only its inputs, mask and `training`, and passes on only its outputs.
A train step or an export therefore has no argument by which to instruct a kernel deep inside a
user's model, and no result by which to hear from it. These variables are that channel. Each is set
for one `with` block in one thread, and is read while a graph is traced, not while it runs.
"""

import contextlib
import contextvars
from collections.abc import Iterator
from typing import Any

import tensorflow as tf


class Switch:
    """A flag that is on, except inside `off()`."""

    def __init__(self, name: str) -> None:
        self._variable = contextvars.ContextVar(name, default=True)

    def __bool__(self) -> bool:
        return self._variable.get()

    def off(self) -> contextlib.AbstractContextManager[Any]:
        return self.set_to(False)

    def set_to(self, is_on: bool) -> contextlib.AbstractContextManager[Any]:
        return _assigned(self._variable, is_on)


class Collector:
    """A dict of tensors that layers fill inside `collect()`, for the caller's graph to return."""

    def __init__(self, name: str) -> None:
        self._variable: contextvars.ContextVar[Any] = contextvars.ContextVar(name, default=None)

    @contextlib.contextmanager
    def collect(self) -> Iterator[dict[Any, tf.Tensor]]:
        tensors: dict[Any, tf.Tensor] = {}
        with _assigned(self._variable, (tf.compat.v1.get_default_graph(), tensors)):
            yield tensors

    def current(self) -> dict[Any, tf.Tensor] | None:
        """Return the dict being filled, or None if nothing collects from the current graph."""
        graph, tensors = self._variable.get() or (None, None)
        # A tensor made inside a nested loop or branch cannot be returned from the outer graph.
        return tensors if graph is tf.compat.v1.get_default_graph() else None


@contextlib.contextmanager
def _assigned(variable: contextvars.ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


USE_XLA = Switch("use_xla")  # Read by ops.kernels.
SPLIT_BATCHES = Switch("split_batches")  # Read by ops.kernels.
MAY_BE_EXPORTED = Switch("may_be_exported")  # Read by ops.kernels.
WHOLE_FACTORS = Switch("whole_factors")  # Read by ops.products.
FAULTS = Collector("faults")  # Filled by ops.faults.
CLIPPED_CELLS = Collector("clipped_cells")  # Filled by layers.saturation.
