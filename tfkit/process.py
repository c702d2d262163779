"""Settings that hold for the whole process. The command applies them, and a program opts in."""

import contextlib
import ctypes
import gc
import importlib.abc
import importlib.util
import logging
import os
import platform
import sys
import threading
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from tfkit.compilation import cache
from tfkit.errors import UsageError

_MEGABYTE = 2**20
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # From glibc's malloc.h.
_keeps_graphs = False


def configure_process(
    *,
    allocator: bool = True,
    quiet: bool = True,
    xla_cache: bool = True,
    collector: bool = True,
    inline_ops: bool = False,
    logical_cpus: int | None = None,
    graph_cache: bool = True,
) -> None:
    """Apply the process-wide settings that the `tfkit` command runs with.

    Nothing else in tfkit changes them. Call this once, before TensorFlow is imported. That import
    then leaves Keras for whatever first needs it.

    Args:
        allocator: Have glibc keep up to 512 MB of freed memory. A training step then does not
            fault every page in again.
        quiet: Hide TensorFlow's start-up notices, unless `TF_CPP_MIN_LOG_LEVEL` is set below 3.
        xla_cache: Keep up to 64 MB of the code that XLA compiles for the CPU, so that the next
            process to do the same work skips compiling it. It is kept in `TFKIT_CACHE`, or else
            the user's cache folder. It is off if `TF_XLA_FLAGS` sets up a cache of its own or
            names a file. Set any `XLA_FLAGS` before TensorFlow is imported.
        collector: Keep Python's garbage collector away from the objects that exist once TensorFlow
            is imported. Importing, tracing and leaving are then quicker.
        inline_ops: Run each op on the calling thread. One input at a time is then answered
            sooner, and training is slower.
        logical_cpus: Split the CPU into this many devices, so that `replicas` up to that number
            still works after TensorFlow has started.
        graph_cache: Keep the graphs of the last eight runs that predicted, in the same folder as
            XLA's code, so that the next process to open one answers sooner.

    Raises:
        tfkit.UsageError: `logical_cpus` is given after TensorFlow has started.

    Example:
        ```python
        import tfkit

        tfkit.configure_process()
        ```
    """
    global _keeps_graphs
    _keeps_graphs = graph_cache
    _KERAS_IMPORT.wrap_in(_not_for_tensorflow)
    if allocator and platform.libc_ver()[0] == "glibc":
        for option, size in [(_TRIM_THRESHOLD, 512), (_TOP_PAD, 64), (_MMAP_THRESHOLD, 32)]:
            ctypes.CDLL(None).mallopt(option, size * _MEGABYTE)
    if inline_ops:
        os.environ.setdefault("TF_NUM_INTEROP_THREADS", "-1")
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    if collector:
        _TENSORFLOW_IMPORT.wrap_in(_uncollected)
        _KERAS_IMPORT.wrap_in(_uncollected)
    if quiet and os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "3":
        _TENSORFLOW_IMPORT.wrap_in(_quiet)
    if xla_cache:
        _TENSORFLOW_IMPORT.wrap_in(cache.around_import)
    if logical_cpus is not None and not split_cpu(logical_cpus):
        raise UsageError(
            "TensorFlow has started, so its devices are fixed. Call tfkit.configure_process first."
        )


def keeps_graphs() -> bool:
    return _keeps_graphs


def split_cpu(count: int) -> bool:
    """Make `count` logical CPUs if TensorFlow still allows it. Return whether there are so many."""
    import tensorflow as tf

    (cpu,) = tf.config.list_physical_devices("CPU")
    if len(tf.config.get_logical_device_configuration(cpu) or [cpu]) < count:
        with contextlib.suppress(RuntimeError):
            devices = [tf.config.LogicalDeviceConfiguration()] * count
            tf.config.set_logical_device_configuration(cpu, devices)
    return len(tf.config.get_logical_device_configuration(cpu) or [cpu]) >= count


class _Import(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Runs the import of a package inside some context managers.

    It waits for that import, which takes seconds and which a usage error never reaches.
    """

    def __init__(self, package: str) -> None:
        self._package, self._is_finding = package, False
        self._loader: importlib.abc.Loader | None = None
        self.thread: int | None = None  # The one that is importing the package.
        self._contexts: list[Callable[[], contextlib.AbstractContextManager[None]]] = []

    def wrap_in(self, context: Callable[[], contextlib.AbstractContextManager[None]]) -> None:
        if context not in self._contexts:
            self._contexts.append(context)
        if self not in sys.meta_path and self._package not in sys.modules:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self._package or self._is_finding:
            return None
        self._is_finding = True  # The other finders, such as another library's hooks, have a turn.
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_finding = False
        if spec:
            self._loader, spec.loader = spec.loader, self
        return spec

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        assert self._loader is not None
        module.__loader__ = module.__spec__.loader = self._loader
        with contextlib.ExitStack() as stack:
            self.thread = threading.get_ident()
            stack.callback(setattr, self, "thread", None)
            for context in self._contexts:
                stack.enter_context(context())
            self._loader.exec_module(module)


_TENSORFLOW_IMPORT, _KERAS_IMPORT = _Import("tensorflow"), _Import("keras")


@contextlib.contextmanager
def _not_for_tensorflow() -> Iterator[None]:
    """TensorFlow imports Keras if it can. That is a third of its time, and a graph needs none."""
    if _TENSORFLOW_IMPORT.thread == threading.get_ident():
        raise ImportError("Keras is imported when it is needed.")
    yield


@contextlib.contextmanager
def _uncollected() -> Iterator[None]:
    """Nearly all that the import makes lives to the end, so there is no garbage to find in it."""
    thresholds = gc.get_threshold()
    gc.set_threshold(0)
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(*thresholds)


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """TensorFlow's notices at import ignore the log level, so standard error is closed."""
    with _standard_error_closed():
        yield
        sys.modules["tensorflow"].config.list_physical_devices()
    sys.modules["tensorflow"].get_logger().setLevel(logging.ERROR)


@contextlib.contextmanager
def _standard_error_closed() -> Iterator[None]:
    standard_error = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)
