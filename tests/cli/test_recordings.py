"""Subtitles, pipes and alignment from the command line, with a trained model and its export."""

import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import srt
import webvtt

import tfkit
from tests import sounds
from tests.support import ROOT, json_lines, succeeds

TEXTS = ["cab ab", "bc ca", "ab ab"]


@pytest.fixture(scope="module")
def opened(trained):
    return tfkit.load(trained("asr"))._predictor()


@pytest.fixture
def asr(trained, opened, monkeypatch):
    """The run's folder. Its model is built once, and not for each command."""
    monkeypatch.setattr(tfkit.Run, "_open", lambda _: opened)
    return trained("asr")


@pytest.fixture
def talk(tmp_path):
    soundfile.write(tmp_path / "talk.wav", sounds.conversation(TEXTS)[0], sounds.RATE)
    return tmp_path / "talk.wav"


def test_subtitles_go_to_standard_output_or_to_a_file_for_each_recording(cli, asr, talk, tmp_path):
    printed = succeeds(cli("predict", asr, talk, "--format", "srt"))
    assert [cue.content for cue in srt.parse(printed)] == TEXTS
    assert succeeds(cli("listen", asr, talk, "--format", "srt")) == printed

    left, right = (np.pad(sounds.spoken("ab ca"), x) for x in [(32000, 0), (0, 32000)])
    soundfile.write(call := tmp_path / "call.wav", np.c_[left, right], sounds.RATE)
    command = ["predict", asr, talk, call, "--format=vtt", "--channel=each"]
    assert "Give --out FOLDER" in cli(*command).stderr
    succeeds(cli(*command, "--out", tmp_path / "out"))
    assert [x.voice for x in webvtt.read(tmp_path / "out/call.vtt")] == ["Channel 1", "Channel 0"]
    assert [x.text for x in webvtt.read(tmp_path / "out/talk.vtt")] == TEXTS
    assert "talk.vtt exists" in cli(*command, "--out", tmp_path / "out").stderr
    (line,) = json_lines(succeeds(cli("predict", asr, call, "--channel=0", "--json")))
    assert (line["channel"], line["segments"][0]["start"]) == (0, 2)


def test_align_prints_times_and_writes_a_manifest_that_scores_no_errors(cli, asr, talk, tmp_path):
    (text := tmp_path / "talk.txt").write_text("Cab, ab!\nBC ca.\nAb 12")
    done = cli("align", asr, talk, text, "--json", "--manifest", manifest := tmp_path / "m.jsonl")
    found = json.loads(succeeds(done))
    assert [x["word"] for x in found["words"]] == text.read_text().split()
    assert found["unspellable"] == ["12"]
    assert "cannot spell 1 word" in done.stderr
    assert "Wrote 2 utterances" in done.stderr
    assert [
        x["text"] for x in json_lines(succeeds(cli("predict", asr, manifest, "--json")))
    ] == TEXTS[:2]
    assert f"{found['words'][2]['start']:.2f}-" in succeeds(cli("align", asr, talk, text))
    assert cli("align", asr, talk, text, "--manifest", manifest).returncode == 2
    assert "gone.txt: No such file" in cli("align", asr, talk, tmp_path / "gone.txt").stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--format=srt", "--json"], "cannot be combined with --json"),
        (["--format=conll"], "is for tagger"),
        (["--out=x"], "Give --format srt"),
        (["--channel=left"], "counted from 0"),
    ],
)
def test_options_that_would_do_nothing_are_refused(cli, asr, talk, options, message):
    done = cli("predict", asr, talk, *options)
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.slow
def test_an_export_gives_each_utterance_of_a_pipe_before_the_next_is_sent(trained):
    command = [
        sys.executable,
        "-m",
        "tfkit",
        "listen",
        trained.export("asr"),
        "--rate=22050",
        "--json",
    ]
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        for text in TEXTS:
            samples, _ = sounds.conversation([text], 22050, pause=1.5)
            process.stdin.write((32767 * samples).astype("<i2").tobytes())
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["text"] == text
        process.stdin.close()
        assert process.wait(60) == 0


@pytest.mark.slow
def test_an_export_gives_what_its_run_gives(trained, talk):
    run, served = tfkit.load(trained("asr")), tfkit.load(trained.export("asr"))
    assert served.predict(talk).to_srt() == run.predict(talk).to_srt()
    assert (
        served.align(talk, " ".join(TEXTS).upper()).to_records()
        == run.align(talk, " ".join(TEXTS).upper()).to_records()
    )
