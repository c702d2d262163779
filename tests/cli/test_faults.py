"""A disk that fills, a signal and damaged files, each met by the command."""

import contextlib
import errno
import io
import json
import os
import resource
import shutil
import signal
import tempfile
import time

import numpy as np
import pytest
import soundfile

import tfkit
from tests import processes
from tests.cli.test_resume import command, contents, corpora
from tests.support import json_lines, succeeds
from tfkit import files
from tfkit.runs.folder import RunFolder
from tfkit.tasks.recipe import Evaluation

__all__ = ["corpora"]


@contextlib.contextmanager
def disk_filling_at(ending, room=10):
    """Once a file with this ending is opened for writing, no file can grow past `room` bytes."""
    limits, opened = resource.getrlimit(resource.RLIMIT_FSIZE), io.open

    def watching(file, mode="r", *rest, **options):
        if "w" in mode and str(file).endswith(ending):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        return opened(file, mode, *rest, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(io, "open", watching)
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def the_error(done):
    assert done.returncode == 1, done.stderr
    assert "Traceback" not in done.stderr
    (error,) = (line for line in done.stderr.splitlines() if line.startswith("error: "))
    return error


def zero_the_middle(path):
    content = bytearray(before := path.read_bytes())
    size = min(16384, len(content) // 4)
    content[len(content) // 2 : len(content) // 2 + size] = bytes(size)
    assert content != before
    path.write_bytes(content)


@pytest.mark.slow
@pytest.mark.endurance
def test_the_disk_fills_at_each_file_of_a_run_which_then_ends_bit_for_bit(
    cli, corpora, tmp_path, monkeypatch
):
    monkeypatch.setenv("TFKIT_CACHE", str(tmp_path / "cache"))
    whole, out = tmp_path / "whole", tmp_path / "run"
    arguments = command(corpora, "srl", out, "--resume", "--epochs=2")
    names = [".examples", "config.yaml", "vocabularies.json", "validation.json", "run.json", ".npz"]
    names += ["last.weights.h5", "metrics.jsonl", "best.weights.h5", "best.weights.h5.sha256"]
    names += ["dev.json", "dev.predictions.jsonl"]
    for name in names:
        with disk_filling_at(name):
            done = cli(*arguments)
        assert f"{name.removesuffix('.sha256')} cannot be written: the disk is full" in the_error(
            done
        )
        assert not list(tmp_path.rglob(f"{files.PARTIAL}*"))
        assert all(map(files.is_intact, contents(out)))
    zero_the_middle(*tmp_path.glob("cache/*.examples"))
    done = cli(*arguments)
    succeeds(done)
    assert ".examples is damaged, so it is made again" in done.stderr
    assert [x for x in contents(out) if x.name[0] != "." and not x.name.endswith((*names,))] == []
    succeeds(cli(*command(corpora, "srl", whole, "--epochs=2")))
    np.testing.assert_equal(processes.results(out), processes.results(whole))


def test_no_room_for_the_run_folder(tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "mkdir", full)
    with pytest.raises(OSError, match="run cannot be written: the disk is full"):
        RunFolder(tmp_path / "run").keep_records("train", [])


@pytest.mark.slow
def test_sigterm_leaves_nothing_of_an_export(trained, tmp_path):
    arguments = "-m", "tfkit", "export", trained("srl"), "--out", tmp_path / "out"
    with processes.started(*arguments) as process:
        while not list(tmp_path.glob(".export-*/*/saved_model.pb")):
            assert process.poll() is None, processes.ended(process).stderr
            time.sleep(0.005)
        process.send_signal(signal.SIGTERM)
        done = processes.ended(process)
    assert (done.returncode, list(tmp_path.iterdir())) == (143, [])
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("name", ["best.weights.h5", "last.weights.h5"])
@pytest.mark.slow
def test_weights_with_a_stretch_of_zeros_are_refused(name, cli, trained, tmp_path):
    run = trained.copy("srl", tmp_path)
    if name == "last.weights.h5":
        (run / "checkpoints/best.weights.h5").unlink()
    zero_the_middle(run / "checkpoints" / name)
    assert f"{name} is damaged" in the_error(cli("predict", run, "She [left]."))


def test_a_checkpoint_with_a_stretch_of_zeros_is_passed_over(trained, tmp_path):
    from tfkit.training.resume.checkpoints import Checkpoints

    checkpoints = Checkpoints(trained.copy("srl", tmp_path) / "checkpoints")
    older, newer = checkpoints.by_step().values()
    zero_the_middle(newer)
    assert checkpoints.newest() == older.read_bytes()


@pytest.mark.slow
def test_each_file_of_an_export_is_checked(trained, tmp_path):
    export = shutil.copytree(trained.export("srl"), tmp_path / "export")
    stored = {path: x for path, x in contents(export).items() if path.name[0] != "."}
    del stored[export / "README.md"]  # Nothing reads it, and its owner may add to it.
    assert {"variables.index", "saved_model.pb", "tfkit.json"} < {path.name for path in stored}
    for path, content in stored.items():
        path.write_bytes(content + b" ")
        with pytest.raises(tfkit.DataError, match=f"{path.name}.* the hash that it was written"):
            tfkit.load(export)
        path.write_bytes(content)


@pytest.mark.parametrize("has_hash", [True, False])
@pytest.mark.parametrize("content", ["{}", "[1]", '{"features": 5, "tags": [], "characters": 5}'])
def test_vocabularies_that_are_not_the_runs(content, has_hash, cli, trained, tmp_path):
    run = trained.copy("srl", tmp_path)
    (run / "vocabularies.json").write_text(content)
    if not has_hash:
        files.hash_file(run / "vocabularies.json").unlink()
    for arguments in [("evaluate", run), ("train", "srl", "--out", run, "--resume")]:
        assert "vocabularies.json" in the_error(cli(*arguments))


@pytest.mark.parametrize("content", ["{}", '{"format_version": 1, "recipe": "srl"}'])
def test_a_record_that_is_not_a_runs(content, cli, tmp_path):
    (tmp_path / "run.json").write_text(content)
    assert "run.json is damaged" in the_error(cli("evaluate", tmp_path))


def test_a_clip_of_one_sample_at_48_khz(trained, tmp_path):
    soundfile.write(tmp_path / "tick.wav", [0.5], 48_000)
    (tmp_path / "test.jsonl").write_text(json.dumps({"audio": "tick.wav", "text": "a"}))
    run = tfkit.Run(trained.copy("asr", tmp_path))
    (scored,) = run.evaluate(tmp_path / "test.jsonl").predictions
    assert run.predict(tmp_path / "tick.wav").text == scored["text"]


def test_an_evaluations_files_hold_no_terminal_escapes(tmp_path):
    text = "a\x1b[2J\x9b\u202eb"
    evaluation = Evaluation({}, {text: {}}, [{"text": text}], {"errors.txt": [f"{text}\n"]})
    run = RunFolder(tmp_path)
    run.write_evaluation("dev", evaluation)
    written = {path.name: x.decode("ascii") for path, x in contents(tmp_path).items()}
    assert written["dev.errors.txt"] == "a\\u001b[2J\\u009b\\u202eb\n"
    assert json_lines(written["dev.predictions.jsonl"]) == [{"text": text}]
    assert list(run.evaluation("dev").breakdown) == [text]


def test_no_room_for_any_temporary_file(cli, trained, tmp_path, monkeypatch):
    run = trained("srl")
    monkeypatch.setattr(tempfile, "tempdir", None)
    with disk_filling_at("first", room=0):
        (tmp_path / "first").write_bytes(b"")
        done = cli("evaluate", run)
    assert "temporary directory" in the_error(done)
    assert "The disk is full or read-only" in done.stderr
