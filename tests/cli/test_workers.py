"""Two workers on loopback, against one device."""

import json

import pytest

from tests import processes
from tests.fixtures import make
from tests.support import SAMPLE, json_lines, read_json, succeeds, tfkit_command


def command(out, *more):
    """Batches of 5 rows, so that the shares are uneven."""
    settings = [f"model.{setting}" for setting in make.SETTINGS["srl"].split()]
    settings += ["data.batch_size=5", "training.checkpoint_steps=7"]
    options = ["--data", SAMPLE, "--out", out, "--epochs=3", *make.NO_DROPOUT]
    return ["train", "srl", *options, *(f"--set={setting}" for setting in settings), *more]


def two_workers(folder, *more):
    """Each has a folder of its own, as on two machines."""
    names = ("chief", "other")
    return processes.cluster(*(["-m", "tfkit", *command(folder / name, *more)] for name in names))


@pytest.fixture(scope="module")
def one_device(tmp_path_factory):
    out = tmp_path_factory.mktemp("one") / "run"
    succeeds(tfkit_command(*command(out)))
    return out


@pytest.mark.slow
def test_when_either_is_killed_the_other_stops_and_both_resume(one_device, tmp_path):
    run = tmp_path / "chief"
    for victim, step, options in [(0, 14, []), (1, 42, ["--resume"])]:
        with two_workers(tmp_path, *options) as workers:
            processes.wait_for_step(workers[0], run, step)
            workers[victim].kill()
            done = processes.ended(workers[1 - victim], timeout=60)
        assert done.returncode == 1
        assert "Another worker has stopped" in done.stderr
        assert "Traceback" not in done.stderr
        assert processes.newest_step(run) < processes.newest_step(one_device)

    with two_workers(tmp_path, "--resume") as workers:
        chief, other = (succeeds(processes.ended(worker)) for worker in workers)
    assert ("best dev f1" in chief, other) == (True, "")
    assert not (tmp_path / "other").exists()
    assert processes.largest_difference(*map(processes.final_variables, (run, one_device))) < 1e-4
    assert read_json(run / "eval/dev.json") == read_json(one_device / "eval/dev.json")
    ours, theirs = (json_lines((x / "metrics.jsonl").read_text()) for x in (run, one_device))
    assert [row["loss"] for row in ours] == pytest.approx([row["loss"] for row in theirs], 1e-4)


@pytest.mark.slow
def test_workers_with_other_settings_both_say_so(tmp_path):
    commands = (["-m", "tfkit", *command(tmp_path / "run", f"--seed={seed}")] for seed in (0, 1))
    with processes.cluster(*commands) as workers:
        chief, other = map(processes.ended, workers)
    assert (chief.returncode, other.returncode) == (1, 1)
    assert "The workers differ" in chief.stderr
    assert "training.seed was 0, and is 1" in other.stderr


WORKERS = {"worker": ["127.0.0.1:1", "127.0.0.1:2"]}


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ("{", "Invalid JSON"),
        ({"cluster": WORKERS}, "TF_CONFIG.task: Field required"),
        ({"cluster": WORKERS, "task": {"type": "worker", "index": 2}}, "has no worker 2"),
        ({"cluster": {"worker": ["127.0.0.1"]}, "task": {"type": "worker"}}, "cluster.worker.0"),
        ({"cluster": {"ps": ["127.0.0.1:1"]}, "task": {"type": "worker"}}, "'chief' or 'worker'"),
    ],
)
def test_a_bad_tf_config_is_explained(cli, monkeypatch, tmp_path, config, said):
    monkeypatch.setenv("TF_CONFIG", config if isinstance(config, str) else json.dumps(config))
    done = cli(*command(tmp_path / "run"))
    assert done.returncode == 2
    assert said in done.stderr
