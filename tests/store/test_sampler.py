"""The store, its cache and the batches read from it."""

import collections
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfkit.store.buckets import fit_to_sources, halve, membership, plan_buckets
from tfkit.store.cache import cached
from tfkit.store.examples import ExampleStore
from tfkit.store.sampler import Batches

LENGTHS = st.lists(st.integers(0, 12), min_size=1, max_size=40)


def examples(lengths):
    """Each has its number, counted from 1, in every place of fields of several kinds."""
    for number, length in enumerate(lengths, start=1):
        yield {
            "x": np.full((length, 2), number, np.float16),
            "number": np.array(number, np.int8),
            "letters": np.full((length // 2, number % 3), number),
        }


def batches_of(lengths, seed=0, **options):
    store = ExampleStore.temporary(examples(lengths))
    sizes = store.shapes["x"][:, :1]
    buckets = plan_buckets(sizes, list(store.shapes.values()), batch_size=3)
    return Batches(store, sizes, buckets, seed, **options)


@given(LENGTHS, st.integers(0, 3), st.sampled_from([None, {"x": [2, 7, 12], "letters": [1, 6]}]))
def test_an_epoch_has_each_example_once_and_whole(lengths, epoch, trims):
    batches, expected, seen = batches_of(lengths, trims=trims), list(examples(lengths)), []
    for step in range(epoch * batches.steps, (epoch + 1) * batches.steps):
        batch, positions = batches.read(step), batches.examples_at(step)
        seen += positions
        assert len(batch["number"]) == 3
        for name, field in batch.items():
            assert not field[len(positions) :].any()
            for row, position in enumerate(positions):
                example = expected[position][name]
                np.testing.assert_array_equal(field[(row, *map(slice, example.shape))], example)
                assert field[row].sum() == example.sum()
    assert sorted(seen) == list(range(len(lengths)))


def test_trimmed_batches_hold_no_padding_that_grouping_can_avoid():
    lengths = np.array([3, 9] * 30)
    store = ExampleStore.temporary(examples(lengths))
    shapes = list(store.shapes.values())
    buckets = plan_buckets(lengths[:, None], shapes, batch_size=3, boundaries=[9])
    batches = Batches(store, lengths[:, None], buckets, 0, trims={"x": halve(lengths, [9], 3)})
    assert sum(batches.read(step)["x"][..., 0].size for step in range(20)) == lengths.sum()


def test_buckets_by_source_part_only_outliers_by_their_targets():
    random = np.random.default_rng(0)
    sources = random.integers(3, 30, 20_000)
    lengths = np.stack([sources, sources + random.binomial(12, 0.3, len(sources))], axis=1)
    lengths[0] = 4, 900
    cells = fit_to_sources(lengths, rows=32)
    found, by_source = membership(lengths, cells), membership(lengths * [1, 0], cells)
    assert len(cells) > 3
    assert 0 < np.mean(found != by_source) <= 0.01
    assert found[0] == found.max() == len(cells) - 1
    assert np.mean(found == found[0]) <= 0.01  # Few are padded to the longest target.


def test_the_order_depends_on_the_seed_and_the_step_alone():
    def order(batches, steps):
        return {step: batches.examples_at(step) for step in steps}

    first = order(batches_of([4] * 30), range(30))
    assert order(batches_of([4] * 30), reversed(range(30))) == first
    assert order(batches_of([4] * 30, seed=1), range(30)) != first
    assert [first[step] for step in range(10)] != [first[step] for step in range(10, 20)]


def test_only_the_first_epoch_goes_from_short_to_long():
    lengths = np.random.default_rng(0).integers(1, 30, 90)
    batches = batches_of(lengths, shortest_first=True)
    first, second = (
        [lengths[i] for step in range(batches.steps) for i in batches.examples_at(start + step)]
        for start in (0, batches.steps)
    )
    assert first == sorted(lengths) != second


def test_uneven_shares_add_up_to_the_batch():
    batches = batches_of([2] * 4)
    for step in range(batches.steps):
        ours, theirs = (batches.read(step, lambda _, r=r: r)["x"] for r in (range(2), range(2, 3)))
        assert not ours[2:].any()
        np.testing.assert_array_equal(ours + theirs, batches.read(step)["x"])


def test_the_cache_encodes_once_for_each_content_and_again_after_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("TFKIT_CACHE", str(tmp_path))
    made = collections.Counter()

    def size_of(lengths):
        return len(cached(lengths, lambda: made.update([len(lengths)]) or examples(lengths)))

    assert [size_of([5, 6]), size_of([5, 6])] == [2, 2]
    (old,) = tmp_path.glob("*.examples")
    for damaged in (old.read_bytes()[:-20], old.read_bytes()[4:], b""):
        old.write_bytes(damaged)
        assert size_of([5, 6]) == 2
    (tmp_path / "mine.examples").touch()
    for path in tmp_path.iterdir():
        os.utime(path, (0, 0))
    assert size_of([5, 6, 7]) == 3
    assert made == {2: 4, 3: 1}
    assert not old.exists()
    assert (tmp_path / "mine.examples").exists()


def test_a_cache_that_cannot_be_written_says_how_to_move_it(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TFKIT_CACHE", str(tmp_path / "file"))
    with pytest.raises(OSError, match="Set TFKIT_CACHE"):
        cached([], lambda: examples([1]))


@given(st.lists(st.integers(0, 12), min_size=30, max_size=40))
def test_a_pools_examples_take_turns_beside_all_the_others(lengths):
    batches = batches_of(lengths, pool=range(5, 25), from_pool=5)
    epochs = [
        [x for step in range(batches.steps) for x in batches.examples_at(n * batches.steps + step)]
        for n in range(4)
    ]
    for epoch in epochs:
        assert len(epoch) == len(set(epoch)) < len(lengths)
        assert set(epoch) - set(range(5, 25)) == {*range(5), *range(25, len(lengths))}
    assert set().union(*epochs) == set(range(len(lengths)))
