import asyncio

from tfkit.server.batching import Batcher


class Doubler:
    def __init__(self):
        self.batches = []

    def predict(self, inputs, errors):
        self.batches.append(inputs)
        return [2 * x for x in inputs]


def answers(run, requests):
    async def ask():
        batcher = Batcher(run)
        waiting = (batcher.answer(lambda x=x: x) for x in requests)
        return await asyncio.gather(*waiting, return_exceptions=True)

    return asyncio.run(ask())


def test_requests_that_wait_together_are_one_batch():
    assert answers(run := Doubler(), [[1], [], [2, 3]]) == [[2], [], [4, 6]]
    assert run.batches == [[1, 2, 3]]


def test_a_request_that_breaks_the_model_fails_alone():
    first, broken, last = answers(Doubler(), [[1], [None], [3]])
    assert (first, type(broken), last) == ([2], TypeError, [6])
