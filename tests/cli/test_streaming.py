"""`predict` through pipes, and past bad inputs."""

import json
import socket
import subprocess
import sys

import pytest

from tests.support import ROOT, json_lines, popen


@pytest.mark.slow
def test_each_line_is_answered_before_the_next_is_sent(trained):
    """Over a socket, as Node.js gives its children."""
    ours, theirs = socket.socketpair()
    command = [sys.executable, "-m", "tfkit", "predict", trained.export("tagger"), "-", "--json"]
    pipes = {"stdin": theirs, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, **pipes) as process, ours, theirs:

        def answer(line):
            ours.sendall(line + b"\n")
            return json.loads(process.stdout.readline())

        assert answer(b" Anna Berg left.")["spans"][0]["start_char"] == 1
        assert "not UTF-8" in answer(b"\n\xff")["error"]
        assert answer(b"Oslo")["source"] == "/dev/stdin:4"
        ours.shutdown(socket.SHUT_WR)
        assert process.wait(60) == 1
        assert process.stderr.read().startswith(b"error: /dev/stdin:3: this is not UTF-8")


def test_bad_arguments_are_reported_and_the_others_answered(cli, trained, tmp_path):
    (empty := tmp_path / "empty.txt").touch()
    inputs = ["Anna left.", " ", "absent.conll", empty, "Omar left."]
    done = cli("predict", trained("tagger"), *inputs, "--json")
    assert done.returncode == 1
    assert [(x["source"], "error" in x) for x in json_lines(done.stdout)] == [
        *[("input:1", False), ("input:2", True), ("absent.conll", True)],
        *[(str(empty), True), ("input:5", False)],
    ]
    assert [line.split(":")[0] for line in done.stderr.splitlines()] == ["error"] * 3


@pytest.mark.parametrize(("recipe", "key"), [("tagger", "spans"), ("srl", "roles")])
@pytest.mark.slow
def test_a_file_can_be_one_document(cli, trained, tmp_path, recipe, key):
    text = (
        "Anna Berg sent a photo to\r\nNew York.\r\n\r\n" * 2 + " " * 200_000 + "Omar sent a photo."
    )
    (path := tmp_path / "letter.txt").write_bytes(text.encode())
    done = cli("predict", trained(recipe), path, tmp_path / "absent", "--documents", "--json")
    *lines, error = json_lines(done.stdout)
    spans = [span for line in lines for span in line[key]]
    assert [text[x["start_char"] : x["end_char"]].replace("\r\n", " ").split() for x in spans] == [
        x["text"].split() for x in spans
    ]
    assert spans[-1]["start_char"] > 200_000
    assert len(done.stdout) < 1.1 * len(text)
    assert "no such file" in error["error"]


@pytest.mark.slow
def test_a_closed_pipe_ends_the_command_quietly(trained, tmp_path):
    (path := tmp_path / "lines.txt").write_text("Anna Berg left.\n" * 5000)
    with popen("-m", "tfkit", "predict", trained("tagger"), path, "--json") as process:
        assert "Anna" in process.stdout.readline()
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (141, "")
