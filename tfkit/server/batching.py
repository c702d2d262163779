"""Answering the requests that are waiting as one batch."""

import asyncio
import concurrent.futures
from collections.abc import Callable
from typing import Any

from tfkit.api.run import Run
from tfkit.inference.predictor import Given

# It makes a request's inputs. Audio is used up as it is heard, so a second try calls it again.
Job = Callable[[], list[Given]]


class Batcher:
    """No request waits for company. A batch is whatever arrived while the model was busy."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._thread = concurrent.futures.ThreadPoolExecutor(1, "tfkit-model")
        self._waiting: list[tuple[Job, asyncio.Future[list[Any] | Exception]]] = []
        self._working: asyncio.Task[None] | None = None

    async def answer(self, job: Job) -> list[Any]:
        """Return a result or an `InputError` for each input."""
        self._waiting.append((job, future := asyncio.get_running_loop().create_future()))
        if not self._working or self._working.done():
            self._working = asyncio.create_task(self._work())
        if isinstance(outcome := await future, Exception):
            raise outcome
        return list(outcome)

    async def _work(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            (jobs, futures), self._waiting = zip(*self._waiting, strict=True), []
            outcomes = await loop.run_in_executor(self._thread, self._outcomes, *jobs)
            for future, outcome in zip(futures, outcomes, strict=True):
                if not future.cancelled():
                    future.set_result(outcome)

    def _outcomes(self, *jobs: Job) -> list[list[Any] | Exception]:
        """If the batch fails, each request is run alone, so that only the one at fault fails."""
        try:
            inputs = [job() for job in jobs]
            results = iter(self._run.predict([x for own in inputs for x in own], errors="return"))
            return [[next(results) for _ in own] for own in inputs]
        except Exception as error:
            return [self._outcomes(job)[0] for job in jobs] if len(jobs) > 1 else [error]
