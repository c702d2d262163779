"""Many runs, for the faults that strike one in dozens."""

import random
import time

import numpy as np
import pytest

from tests import processes
from tests.support import SAMPLE, json_lines, python, succeeds, tfkit_command
from tfkit.files import PARTIAL

pytestmark = [pytest.mark.endurance, pytest.mark.timeout(3600)]
TRAIN = ["train", "srl", "--data", SAMPLE, "--set=model.layers=1", "--set=model.units=8"]
KILLS = 20


def half_written(run):
    return [path.name for path in run.glob(f"checkpoints/{PARTIAL}*")]


def test_twenty_kills_lose_nothing(tmp_path):
    """A fifth fall as the process starts, and the rest while it trains or in a save, by turns."""
    settings = ["data.batch_size=4", "training.checkpoint_steps=5", "training.patience=null"]
    train = [*TRAIN, "--epochs=40", "--resume", *(f"--set={setting}" for setting in settings)]
    whole, run, draw = tmp_path / "whole", tmp_path / "killed", random.Random(0)
    succeeds(tfkit_command(*train, "--out", whole))
    saved, in_a_save = -1, 0
    for kill in range(KILLS):
        with processes.started("-m", "tfkit", *train, "--out", run) as process:
            if kill % 5 == 0:
                time.sleep(draw.uniform(0, 10))
            else:
                processes.wait_for_step(process, run, saved + draw.randrange(6, 40))
                time.sleep(draw.uniform(0, 0.2))
                while kill % 2 and not half_written(run) and process.poll() is None:
                    pass
            process.kill()
            done = processes.ended(process)
        assert (done.returncode, "damaged" in done.stderr) == (-9, False), done.stderr
        assert processes.newest_step(run) >= saved
        saved = processes.newest_step(run)
        in_a_save += bool(kill % 5 and half_written(run))
        print(f"kill {kill + 1}: step {saved} is saved; half written: {half_written(run)}")
    succeeds(tfkit_command(*train, "--out", run))
    assert in_a_save >= 3
    assert not half_written(run)
    np.testing.assert_equal(processes.results(run), processes.results(whole))


SHORT_FIT = """
import tensorflow as tf
from tests.training.scenarios import *

with make_strategy(4).scope():
    ids, x = embedded()
    model = tfkit.Model(ids, keras.layers.Dense(3)(x))
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
data = tf.data.Dataset.from_tensor_slices((IDS, TAGS)).shuffle(7).batch(3).prefetch(2)
callbacks = [tfkit.callbacks.TerminateOnNaN(), tfkit.callbacks.SafeEvaluation(data)]
model.fit(data, epochs=20, callbacks=callbacks, shuffle=False, verbose=0)
print(model.optimizer.iterations.numpy())
"""


@pytest.mark.parametrize("seed", range(50))
def test_a_short_run_on_four_replicas_never_stalls(tmp_path, seed):
    """Every fifth is the command, which spends most of its time compiling."""
    if seed % 5:
        assert succeeds(python("-c", SHORT_FIT, timeout=120)) == "60\n"
    else:
        options = ["--out", tmp_path, "--replicas=4", "--epochs=5", f"--seed={seed}"]
        succeeds(tfkit_command(*TRAIN, *options, timeout=240))
        assert len(json_lines((tmp_path / "metrics.jsonl").read_text())) == 5
