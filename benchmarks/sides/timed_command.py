"""Runs the `tfkit` command of any checkout in turns, each of which a line of input begins.

It prints when its first step ends, and then the seconds of an epoch at each turn's pace. A step on
a new shape compiles, so it is left out.
"""

import os
import runpy
import statistics
import sys
import time
from typing import Any

import wrapt

TURN_STEPS = 30


class Watch:
    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._taken: list[float] = []
        self._shape, self._began = "", 0.0

    def next_batch(self, call: Any, *_: Any) -> Any:
        batch = call()
        leaves = sys.modules["tensorflow"].nest.flatten(batch)
        self._shape = str([getattr(x, "shape", None) for x in leaves])
        return batch

    def before_step(self, call: Any, _: Any, args: Any, kwargs: Any) -> None:
        self._began = time.monotonic()
        call(*args, **kwargs)

    def after_step(self, call: Any, callbacks: Any, args: Any, kwargs: Any) -> None:
        call(*args, **kwargs)
        if not self._seen:
            _end_turn(time.monotonic())
        elif self._shape in self._seen:
            self._taken.append(time.monotonic() - self._began)
        self._seen.add(self._shape)
        if len(self._taken) == TURN_STEPS:
            _end_turn(statistics.mean(self._taken) * callbacks.params["steps"])
            self._taken.clear()

    def attach(self, keras: Any) -> None:
        wrap, callbacks = wrapt.wrap_function_wrapper, keras.callbacks.CallbackList
        wrap(callbacks, "on_train_batch_begin", self.before_step)
        wrap(callbacks, "on_train_batch_end", self.after_step)
        wrap("tensorflow.python.data.ops.iterator_ops", "OwnedIterator.__next__", self.next_batch)


def _end_turn(seconds: float) -> None:
    print(seconds, flush=True)
    if not sys.stdin.readline():
        os._exit(0)


if __name__ == "__main__":
    wrapt.register_post_import_hook(Watch().attach, "keras")
    runpy.run_module("tfkit", run_name="__main__")
