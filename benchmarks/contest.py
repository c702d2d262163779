"""Sides that are checked to agree, and then take turns at the same work."""

import contextlib
import dataclasses
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

_PYTHONS = dict.fromkeys(["pytorch", "hugging_face"], "build/torch/bin/python")
_PYTHONS |= {"addons": "build/addons/bin/python"}
Arrays = Mapping[str, Any]


class Side:
    def __init__(self, module: str) -> None:
        command = [_PYTHONS.get(module, sys.executable), "-m", f"benchmarks.sides.{module}"]
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
        sharing = os.environ | {"TF_FORCE_GPU_ALLOW_GROWTH": "true"}
        self._process: Any = subprocess.Popen(command, text=True, env=sharing, **pipes)

    def build(
        self, work: str, problem: Arrays, options: Mapping[str, Any]
    ) -> tuple[float, list[Any]]:
        """The first call's seconds, and its results."""
        with tempfile.TemporaryDirectory() as folder:
            files = {name: os.path.join(folder, f"{name}.npz") for name in ("problem", "results")}
            np.savez(files["problem"], **problem)
            seconds = self._ask(build=work, options=options, **files)
            return seconds, list(np.load(files["results"]).values())

    def seconds(self, turn_seconds: float) -> float:
        """The median of the calls that begin within a turn."""
        return self._ask(for_seconds=turn_seconds)

    def close(self) -> None:
        self._process.communicate()
        self._log.close()

    def _ask(self, **request: Any) -> float:
        print(json.dumps(request), file=self._process.stdin, flush=True)
        if answer := self._process.stdout.readline():
            return float(answer)
        self._log.seek(0)
        sys.exit(self._log.read())


@dataclasses.dataclass(frozen=True)
class Rival:
    """Of its entries, each a side with options, the fastest counts."""

    name: str
    entries: list[tuple[str, dict[str, Any]]]
    target: float


@dataclasses.dataclass(frozen=True)
class Result:
    work: str
    rival: Rival
    first_call: float
    ours: list[float]
    theirs: list[float]

    @property
    def quartiles(self) -> list[float]:
        """Of the turns' ratios."""
        return statistics.quantiles(np.divide(self.theirs, self.ours).tolist(), method="inclusive")


class Contest(contextlib.ExitStack):
    def __init__(self, turns: int, turn_seconds: float = 0, tolerance: float = 2e-3) -> None:
        super().__init__()
        self._turns, self._turn_seconds, self._tolerance = turns, turn_seconds, tolerance
        self._sides: dict[str, Side] = {}

    def run(self, title: str, work: str, problem: Arrays, *rivals: Rival) -> Iterator[Result]:
        ours = self._side("ours", {})
        first_call, expected = ours.build(work, problem, {})
        sides = [[self._side(*entry) for entry in rival.entries] for rival in rivals]
        for rival, group in zip(rivals, sides, strict=True):
            for (module, options), side in zip(rival.entries, group, strict=True):
                for a, b in zip(side.build(work, problem, options)[1], expected, strict=True):
                    atol = self._tolerance * max(np.abs(b).max(), 1)
                    np.testing.assert_allclose(a, b, atol=atol, err_msg=f"{title}: {module}")
        times: dict[Side, list[float]] = {side: [] for group in [[ours], *sides] for side in group}
        for _ in range(self._turns):
            for side, taken in times.items():
                taken.append(side.seconds(self._turn_seconds))
        for rival, group in zip(rivals, sides, strict=True):
            best = min((times[side] for side in group), key=statistics.median)
            yield Result(title, rival, first_call, times[ours], best)

    def _side(self, module: str, options: dict[str, Any]) -> Side:
        if (key := f"{module} {options}") not in self._sides:
            self._sides[key] = self.enter_context(contextlib.closing(Side(module)))
        return self._sides[key]


def report(results: Iterator[Result]) -> None:
    print("| Work | Peer | tfkit, ms | Peer, ms | Ratio | Target | First call, s |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: |")
    for result in results:
        low, ratio, high = result.quartiles
        cells = [result.work, result.rival.name]
        cells += [f"{1000 * statistics.median(x):,.2f}" for x in (result.ours, result.theirs)]
        missed = ", missed" * (ratio < result.rival.target)
        cells += [f"{ratio:.2f} ({low:.2f} to {high:.2f})", f"{result.rival.target:g}{missed}"]
        print(f"| {' | '.join(cells)} | {result.first_call:.1f} |", flush=True)
