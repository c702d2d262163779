"""Runs `tfkit train`, and says what share went on compiling, waiting for input and padding.

`python -m benchmarks.shares srl --data DATA --out RUN --minutes 15`
"""

import collections
import contextlib
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np

import tfkit
from tfkit.cli.main import main as command

RUN_SECONDS = 15 * 60


def real_steps(inputs: dict[str, Any]) -> list[Any]:
    """A mask for each padded sequence of a recipe's batch."""
    if "frames" in inputs:
        return [np.arange(inputs["features"].shape[1]) < inputs["frames"].numpy()[:, None]]
    if "features" in inputs:
        return [inputs["features"].numpy()[:, :, 0] != 0]
    return [inputs[side].numpy() != 0 for side in ("prompt", "reply")]


class Watch:
    def __init__(self) -> None:
        self.seconds: dict[Any, list[float]] = collections.defaultdict(list)
        self.real = self.padded = 0

    @contextlib.contextmanager
    def timing(self, kind: Any) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds[kind].append(time.perf_counter() - began)

    def patches(self) -> Iterator[Any]:
        from tfkit.training.evaluation import SafeEvaluation
        from tfkit.training.model import Model
        from tfkit.training.steps import ReplicatedStep

        def around(owner: Any, name: str, wrapper: Callable[..., Any]) -> Any:
            original = getattr(owner, name)
            return mock.patch.object(owner, name, lambda *a, **k: wrapper(original, *a, **k))

        yield around(ReplicatedStep, "__call__", self._step)
        yield around(ReplicatedStep, "expect", self._timed("tracing"))
        yield around(SafeEvaluation, "_checked_metrics", self._timed("evaluation"))
        yield around(Model, "_loop", self._loop)

    def _timed(self, kind: str) -> Callable[..., Any]:
        return self.timing(kind)(lambda function, *args: function(*args))

    def _step(self, run: Callable[..., Any], step: Any, batch: Any) -> Any:
        masks = real_steps(batch[0])
        self.real += sum(mask.sum() for mask in masks)
        self.padded += sum(mask.size for mask in masks)
        with self.timing(tuple(mask.shape for mask in masks)):
            return run(step, batch)

    def _loop(self, make: Callable[..., Any], *args: Any, **kwargs: Any) -> Callable[..., Any]:
        run = make(*args, **kwargs)
        return lambda batches: run(TimedBatches(batches, self))

    def report(self, total: float) -> None:
        waiting, tracing = (sum(self.seconds.pop(kind)) for kind in ("waiting", "tracing"))
        # The first step of a shape compiles, and so does the first evaluation.
        firsts = (first - statistics.median(rest or [0]) for first, *rest in self.seconds.values())
        compiling = tracing + sum(firsts)
        print(f"compiling: {compiling:.0f} s, or {compiling / RUN_SECONDS:.1%} of 15 minutes")
        print(f"waiting for input: {waiting / total:.1%}")
        print(f"padding: {1 - self.real / self.padded:.1%}")


class TimedBatches(Iterator[Any]):
    def __init__(self, batches: Any, watch: Watch) -> None:
        self._batches, self._watch, self.element_spec = batches, watch, batches.element_spec

    def __next__(self) -> Any:
        with self._watch.timing("waiting"):
            return next(self._batches)


def main() -> None:
    watch, began = Watch(), time.perf_counter()
    sys.argv[:1] = ["tfkit", "train"]
    tfkit.configure_process()  # The patches import TensorFlow before the command could do this.
    with contextlib.ExitStack() as stack:
        for patch in watch.patches():
            stack.enter_context(patch)
        try:
            command()
        except SystemExit as end:
            if end.code:
                raise
    watch.report(time.perf_counter() - began)


if __name__ == "__main__":
    main()
