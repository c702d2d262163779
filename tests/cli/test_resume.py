"""`train --resume` after every way in which a run can end, against a run that was left alone."""

import json
import shutil
import signal

import numpy as np
import pytest

from tests import processes
from tests.fixtures import make
from tests.processes import results, stop_after
from tests.support import json_lines, read_json, succeeds, tfkit_command

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")
    make.write_corpora(folder)
    return folder


def command(corpora, recipe, out, *more):
    settings = [f"model.{setting}" for setting in make.SETTINGS[recipe].split()]
    settings += ["data.batch_size=4", "training.checkpoint_steps=7", "training.patience=null"]
    options = ["--data", corpora / recipe, "--out", out, "--epochs=4"]
    return ["train", recipe, *options, *(f"--set={setting}" for setting in settings), *more]


@pytest.fixture(scope="module")
def whole(corpora, tmp_path_factory):
    out = tmp_path_factory.mktemp("whole") / "run"
    succeeds(tfkit_command(*command(corpora, "srl", out)))
    return out


@pytest.fixture(scope="module")
def _killed(corpora, tmp_path_factory):
    out = tmp_path_factory.mktemp("killed") / "run"
    assert stop_after(42, signal.SIGKILL, out, command(corpora, "srl", out)).returncode == -9
    return out


@pytest.fixture
def killed(_killed, tmp_path):
    return shutil.copytree(_killed, tmp_path / "run")


def test_a_killed_run_with_a_damaged_checkpoint_ends_bit_for_bit(cli, whole, killed):
    """The run's own settings need not be given again."""
    assert processes.newest_step(killed) < processes.newest_step(whole)
    max(killed.glob("checkpoints/step-*.npz")).write_bytes(b"PK")
    done = cli("train", "srl", "--out", killed, "--resume")
    succeeds(done)
    assert "is damaged, so training goes on from step-" in done.stderr
    np.testing.assert_equal(results(killed), results(whole))
    assert read_json(killed / "run.json")["status"] == "finished"


@pytest.mark.parametrize("recipe", [x for x in make.SETTINGS if x != "srl"])  # That is `killed`.
def test_every_other_recipe_killed_ends_bit_for_bit(corpora, recipe, tmp_path):
    whole, out = tmp_path / "whole", tmp_path / "killed"
    succeeds(tfkit_command(*command(corpora, recipe, whole)))
    steps, arguments = processes.newest_step(whole), command(corpora, recipe, out, "--resume")
    assert stop_after(steps // 3, signal.SIGKILL, out, arguments).returncode == -9
    assert processes.newest_step(out) < steps
    succeeds(tfkit_command(*arguments))
    np.testing.assert_equal(results(out), results(whole))


def test_ctrl_c_and_sigterm_save_and_leave(corpora, whole, tmp_path):
    out = tmp_path / "run"
    arguments = command(corpora, "srl", out, "--resume")
    for step, number in [(14, signal.SIGINT), (56, signal.SIGTERM)]:
        done = stop_after(step, number, out, arguments)
        assert done.returncode == 128 + number
        assert f"Stopped after step {processes.newest_step(out)}, which is saved" in done.stderr
        assert "Traceback" not in done.stderr
        assert read_json(out / "run.json")["status"] == "interrupted"
    succeeds(tfkit_command(*arguments))
    np.testing.assert_equal(results(out), results(whole))


def test_another_replica_count_takes_the_same_steps(corpora, tmp_path):
    whole, out = tmp_path / "whole", tmp_path / "moved"
    succeeds(tfkit_command(*command(corpora, "srl", whole, *make.NO_DROPOUT)))
    stop_after(70, signal.SIGKILL, out, command(corpora, "srl", out, *make.NO_DROPOUT))
    done = tfkit_command(*command(corpora, "srl", out, "--resume", "--replicas=2"))
    succeeds(done)
    assert "on 2 replicas" in done.stderr
    assert processes.largest_difference(*map(processes.final_variables, (out, whole))) < 1e-4


def contents(run):
    return {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ([], "already exists, and is left as it is. Add --resume"),
        (["--resume", "--set=model.units=9"], "model.units was 8, and is 9"),
        (["--resume", "--seed=5"], "training.seed was 0, and is 5"),
    ],
)
def test_other_settings_are_refused_and_named(cli, corpora, killed, options, said):
    before = contents(killed)
    done = cli(*command(corpora, "srl", killed, *options))
    assert done.returncode == 2
    assert said in done.stderr
    assert contents(killed) == before


def test_data_may_move_but_not_change(cli, corpora, whole, tmp_path):
    run = shutil.copytree(whole, tmp_path / "run")
    train = shutil.copytree(corpora / "srl", tmp_path / "srl") / "train.conll"
    original = train.read_text()
    train.write_text(original.replace("girl", "lass"))
    done = cli(*command(tmp_path, "srl", run, "--resume"))
    assert done.returncode == 1
    assert (
        f"its data has changed.\n  train: {corpora}/srl/train.conll is not given now" in done.stderr
    )
    assert "--start-from" in done.stderr
    train.write_text(original)
    assert "best dev f1" in succeeds(cli(*command(tmp_path, "srl", run, "--resume")))
    np.testing.assert_equal(results(run), results(whole))


def test_a_second_writer_is_turned_away(cli, corpora, tmp_path):
    out = tmp_path / "run"
    arguments = command(corpora, "srl", out, "--resume", "--epochs=9999")
    with processes.started("-m", "tfkit", *arguments) as first:
        processes.wait_for_step(first, out, 0)
        done = cli(*arguments)
    assert done.returncode == 2
    assert f"Another process is writing {out}" in done.stderr


def test_a_newer_run_is_refused(cli, killed):
    record = killed / "run.json"
    record.write_text(json.dumps(read_json(record) | {"format_version": 99}))
    for arguments in [("train", "srl", "--out", killed, "--resume"), ("evaluate", killed)]:
        done = cli(*arguments)
        assert done.returncode == 1
        assert "has format version 99, and this tfkit reads up to version 2. Upgrade" in done.stderr


def test_a_config_runs_no_code(cli, killed, tmp_path):
    trap = f"!!python/object/apply:os.mkdir ['{tmp_path}/ran']"
    config = killed / "config.yaml"
    config.write_text(f"recipe: srl\nmodel: {trap}\n")
    for arguments in [
        ("train", config, "--out", tmp_path / "new"),
        ("train", "srl", "--out", tmp_path / "new", f"--set=model.units={trap}"),
        ("train", "srl", "--out", killed, "--resume"),
        ("predict", killed, "She [left]."),
    ]:
        assert cli(*arguments).returncode == 2
    assert not (tmp_path / "ran").exists()


def test_divergence_exits_with_3_and_the_run_goes_on_at_a_lower_rate(cli, corpora, tmp_path):
    arguments = command(corpora, "srl", tmp_path, "--epochs=2")
    done = cli(*arguments, "--set=training.learning_rate=1e6")
    assert done.returncode == 3
    assert "is too high: the largest weight grew" in done.stderr
    assert read_json(tmp_path / "run.json")["status"] == "diverged"
    assert read_json(tmp_path / "failure.json")["cause"] == "learning-rate"

    succeeds(cli(*arguments, "--resume", "--set=training.learning_rate=0.02"))
    first, second = json_lines((tmp_path / "metrics.jsonl").read_text())
    assert second["loss"] < first["loss"] < 50


def test_a_run_rolls_back_by_itself(cli, corpora, tmp_path):
    settings = ["learning_rate=1e6", "rollbacks=3", "rollback_factor=1e-8"]
    succeeds(cli(*command(corpora, "srl", tmp_path, *(f"--set=training.{s}" for s in settings))))
    facts = read_json(tmp_path / "run.json")
    assert (facts["status"], facts["rollbacks"]) == ("finished", 1)
    assert facts["best"]["loss"] < 15


@pytest.mark.parametrize("replicas", [pytest.param(1, marks=pytest.mark.endurance), 2])
def test_a_nan_feature_is_traced_to_its_file_and_line(corpora, tmp_path, replicas):
    options = [f"--replicas={replicas}", "--epochs=20", "--set=data.batch_size=16"]
    arguments = command(corpora, "asr", tmp_path / "run", *options)
    cache = {"TFKIT_CACHE": str(tmp_path / "cache")}  # No other run must find the NaN there.
    with processes.started("-m", "tests.cli.planting", *arguments, **cache) as process:
        done = processes.ended(process)
    assert done.returncode == 3, done.stderr
    failure = read_json(tmp_path / "run/failure.json")
    assert failure["cause"] == "data"
    (example,) = failure["examples"]
    assert f"{corpora}/asr/train.jsonl:3" in example
    assert f"fails: {example}" in done.stderr
