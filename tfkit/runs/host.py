"""Leaving the program that calls tfkit as it was: its random state, dtype policy and logging.

A run seeds four global generators, and building any layer draws from one. TensorFlow has no
public way to read its own, so this module names its private state.
"""

import contextlib
import logging
import platform
import random
import sys
import threading
from collections.abc import Callable, Iterator

import numpy as np

from tfkit import extras
from tfkit._version import __version__
from tfkit.display import printable

# Held while a model is built, so that another thread does not draw from its seed.
building = threading.RLock()


class StandardError(logging.Handler):
    """Writes to `sys.stderr` as it is at the time, with a user's text made safe to show."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)


def versions() -> dict[str, str]:
    """Return what the program runs on, as a run and an export record it."""
    import keras
    import tensorflow as tf

    packages = {"tensorflow": tf.__version__, "keras": keras.__version__}
    return {"tfkit": __version__, **packages, "python": platform.python_version()}


def _shared(
    change: Callable[[], Iterator[None]],
) -> Callable[[], contextlib.AbstractContextManager[None]]:
    """Make a context manager of a process-wide change, which the last thread to leave undoes."""
    lock, stack, users = threading.Lock(), contextlib.ExitStack(), 0

    @contextlib.contextmanager
    def enter() -> Iterator[None]:
        nonlocal users
        with lock:
            if not users:
                stack.enter_context(contextlib.contextmanager(change)())
            users += 1
        try:
            yield
        finally:
            with lock:
                users -= 1
                if not users:
                    stack.close()

    return enter


@_shared
def showing_progress() -> Iterator[None]:
    """Show tfkit's log on standard error, unless the program has set up logging of its own."""
    log = logging.getLogger("tfkit")
    if any(handler is not logging.lastResort for handler in log.handlers + logging.root.handlers):
        yield
        return
    handler, level, propagate = StandardError(), log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(level or logging.INFO)
    log.propagate = False
    yield
    log.removeHandler(handler)
    log.setLevel(level)
    log.propagate = propagate


@contextlib.contextmanager
def left_as_it_was() -> Iterator[None]:
    """Import TensorFlow, and afterwards undo what seeding and building changed."""
    with with_tensorflow():
        import keras

        from tfkit.keras_internals import global_state_kept

        with global_state_kept():
            keras.config.set_dtype_policy("float32")
            yield


@_shared
def with_tensorflow() -> Iterator[None]:
    """As `left_as_it_was`, for work that does without Keras, which is slow to import."""
    extras.require_tensorflow("A run folder or a SavedModel")
    python, numpy = random.getstate(), np.random.get_state()
    with _root_logger_kept():
        from tensorflow.python.eager.context import context

        seed, generator = context()._seed, getattr(context(), "_rng", None)
        yield
        context()._seed, context()._rng = seed, generator
    random.setstate(python)
    np.random.set_state(numpy)


@contextlib.contextmanager
def _root_logger_kept() -> Iterator[None]:
    """TensorFlow logs through absl, which calls `logging.basicConfig` if there is no handler."""
    stand_in = None if logging.root.handlers else logging.lastResort
    if stand_in:
        logging.root.addHandler(stand_in)
    try:
        yield
    finally:
        if stand_in:
            logging.root.removeHandler(stand_in)
