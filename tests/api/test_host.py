import pytest

from tests.support import python, succeeds


@pytest.mark.slow
def test_the_calling_program_is_left_as_it_was(tmp_path):
    done = python("-m", "tests.api.host_program", tmp_path / "run", fresh=True)
    assert "Call tfkit.configure_process(logical_cpus=2) before" in succeeds(done)
    shown, _, hidden = done.stderr.partition("quiet from here")
    assert shown.count("epoch 1: loss") == 1
    assert "epoch" not in hidden


@pytest.mark.slow
def test_replicas_work_after_tensorflow_has_started(tmp_path):
    done = python("-m", "tests.api.two_replicas", tmp_path, 2, 1, 3, 2, fresh=True)
    assert succeeds(done) == "3\n" * 4
    assert done.stderr.count("on 2 replicas") == 2


@pytest.mark.slow
def test_the_collector_passes_over_tensorflow_and_still_frees_later_garbage():
    program = """
import gc, weakref, tfkit
tfkit.configure_process()
import tensorflow as tf
assert not any(x is vars(tf) for x in gc.get_objects())
def cycle(): pass
cycle.own, alive = cycle, weakref.ref(cycle)
del cycle
kept = [[] for _ in range(100_000)]
assert alive() is None
"""
    succeeds(python("-c", program))
