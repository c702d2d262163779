"""A side's half of the protocol: it builds the work that it is asked for, and times it."""

import json
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

Problem = Mapping[str, Any]
Work = Callable[[], list[Any]]


def serve(builders: Mapping[str, Callable[..., Work]]) -> None:
    answers, sys.stdout = sys.stdout, sys.stderr
    for request in map(json.loads, sys.stdin):
        if "build" in request:
            work = builders[request["build"]](
                dict(np.load(request["problem"])), **request["options"]
            )
            began = time.perf_counter()
            results = work()
            seconds = time.perf_counter() - began
            np.savez(request["results"], *results)
        else:
            seconds = statistics.median(_repeated(work, request["for_seconds"]))
        print(seconds, file=answers, flush=True)


def _repeated(work: Work, for_seconds: float) -> list[float]:
    """A side's first calls after another's turn find its threads asleep and its caches cold."""
    taken: list[float] = []
    while sum(taken) <= for_seconds:
        began = time.perf_counter()
        work()
        taken.append(time.perf_counter() - began)
    return taken
