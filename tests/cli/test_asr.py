"""The whole path, from recordings to a served model."""

import itertools
import json

import numpy as np
import pytest
import soundfile

from tests import sounds
from tests.support import ROOT, json_lines, read_json, succeeds, tfkit_command
from tests.trained import TINY_ASR, served_answers


@pytest.fixture(scope="module")
def run(trained, tmp_path_factory):
    return trained.copy("asr", tmp_path_factory.mktemp("asr"))


def test_evaluate_scores_test_and_writes_the_aligned_errors(run, cli, tmp_path):
    scores = json.loads(succeeds(cli("evaluate", run, "--json")))
    assert (scores["examples"], scores["wer"], scores["cer"]) == (8, 0, 0)

    sounds.record(tmp_path / "a.wav", "ab ca")
    (tmp_path / "wrong.csv").write_text("path,text\na.wav,AB x!\n")
    scores = json.loads(succeeds(cli("evaluate", run, "--json", "--data", tmp_path / "wrong.csv")))
    assert (scores["wer"], scores["word_substitutions"]) == (50, 1)
    assert "REF: ab  x\nHYP: ab ca" in (run / "eval/on-wrong.csv.errors.txt").read_text()


def test_a_clip_with_no_speech_is_named_and_scored_as_missed(run, cli, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.1, 32000), 16000)
    (tmp_path / "noise.csv").write_text("path,text\na.wav,ab ca\n")
    done = cli("evaluate", run, "--json", "--data", tmp_path / "noise.csv")
    assert json.loads(succeeds(done))["word_deletions"] == 2
    assert f"No speech was found in 1 clip, such as {tmp_path / 'a.wav'}" in done.stderr


def test_predict_takes_any_format_and_gives_word_times(run, cli, tmp_path):
    files = [sounds.record(tmp_path / "a.wav", "cab ab"), tmp_path / "b.mp3"]
    soundfile.write(files[1], np.tile(sounds.spoken("bc ca", 44100), (2, 1)).T, 44100)
    assert succeeds(cli("predict", run, *files)) == f"{files[0]}: cab ab\n{files[1]}: bc ca\n"

    first, _ = json_lines(succeeds(cli("predict", run, tmp_path, "--json")))
    times = [[word["start"], word["end"]] for word in first["words"]]
    expected = sounds.LETTER_SECONDS * np.array([[1, 4], [5, 7]])
    np.testing.assert_allclose(times, expected, atol=1.5 * sounds.LETTER_SECONDS)
    shown = succeeds(cli("predict", run, files[0], "--times"))
    assert f"  {times[1][0]:.2f}-{times[1][1]:.2f}  ab\n" in shown

    done = cli("predict", run, tmp_path / "absent.wav")
    assert (done.returncode, done.stdout) == (1, "")
    assert "absent.wav: there is no such file" in done.stderr


@pytest.mark.slow
def test_a_language_model_is_estimated_and_tuned_once(run, cli):
    first, again = (cli("evaluate", run, "--json", "--set", "decoding.lm=train") for _ in range(2))
    assert json.loads(succeeds(first))["wer"] == json.loads(succeeds(again))["wer"] == 0
    assert "Trying" in first.stderr
    assert "Trying" not in again.stderr
    own = cli("evaluate", run, "--json", f"--set=decoding.lm={run}/decoding/train-3gram.arpa")
    assert succeeds(own) == first.stdout
    assert cli("evaluate", run, "--set", "model.units=3").returncode == 2


def test_an_utterance_gets_one_text_alone_padded_and_from_the_export(run, cli, trained, tmp_path):
    assert "decodes greedily" in trained.output("asr-export").stdout
    texts = ["cab ab", "bc ca", "ab ab"]
    files = [sounds.record(tmp_path / f"{text}.wav", text) for text in texts]
    assert [p["text"] for p in json_lines(succeeds(cli("predict", run, *files, "--json")))] == texts

    clips = [soundfile.read(file)[0].tolist() for file in files]
    *alone, padded = served_answers(
        trained.export("asr"),
        [
            *({"audio": [clip], "lengths": [len(clip)]} for clip in clips),
            {
                "audio": [clip + [np.nan] * (30_000 - len(clip)) for clip in [*clips, []]],
                "lengths": [*map(len, clips), 0],
            },
        ],
    )
    assert [answer["text"][0] for answer in alone] == texts
    assert padded["text"] == [*texts, ""]
    characters = read_json(trained.export("asr") / "assets.extra/tfkit.json")["characters"]
    path = np.argmax(padded["log_probs"][0][: padded["steps"][0]], axis=1)
    assert "".join(characters[label] for label, _ in itertools.groupby(path)).strip() == texts[0]


def test_what_cannot_be_used_is_reported_by_name_before_training(cli, tmp_path):
    rows = {"gone": "a", "broken": "a", "rushed": "ab" * 30, "long": "a", "silent": "?!"}
    for name in ("rushed", "long", "silent"):
        sounds.record(tmp_path / f"{name}.wav", "abc" * 9 if name == "long" else "a")
    (tmp_path / "broken.wav").write_text("no")
    (tmp_path / "m.csv").write_text("path,text\n" + "\n".join(map(",".join, rows.items())))
    dev = sounds.write_manifest(tmp_path / "dev.jsonl", ["a"])
    options = ["--train", tmp_path / "m.csv", "--dev", dev, "--set", "data.max_seconds=3"]
    done = cli("train", "asr", "--out", tmp_path / "run", *options)
    assert done.returncode == 1
    for heading, name in [
        ("Removed 2 examples from train for unreadable audio", "gone"),
        ("Removed 1 example from train by max_seconds=3", "long.wav"),
        ("Removed 1 example from train for labels too long for their frames", "rushed.wav"),
        ("Removed 1 example from train for having no transcript", "silent.wav"),
    ]:
        first_example = done.stderr.partition(f"warning: {heading}.")[2].splitlines()[1]
        assert first_example.startswith(f"  {tmp_path / name} ({tmp_path / 'm.csv'}:")
    assert "The train split is empty: all 5 removed" in done.stderr


def test_founding_case_a_duration_limit_empties_dev_on_six_replicas(tmp_path):
    sounds.write_manifest(tmp_path / "manifest.train", ["我国", "国我"] * 6)
    sounds.write_manifest(tmp_path / "manifest.dev", ["我国" * 8] * 40, seed=1)
    options = ["--replicas", 6, "--set", "data.max_seconds=2"]
    done = tfkit_command("train", "asr", "--data", tmp_path, "--out", tmp_path / "run", *options)
    assert done.returncode == 1
    assert "The dev split is empty: all 40 removed by max_seconds=2. Relax" in done.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_founding_case_4300_classes_and_one_dev_example_on_six_replicas(tmp_path):
    characters = "".join(chr(0x4E00 + i) for i in range(4299))
    rows = []
    for number, start in enumerate([*range(0, 4299, 100), 7]):
        noise = np.random.default_rng(number).normal(scale=0.1, size=5 * 16000)
        soundfile.write(tmp_path / f"{number}.wav", noise, 16000)
        rows.append(f"{number}.wav,{characters[start : start + 100]}\n")
    (tmp_path / "train.csv").write_text("".join(["path,text\n", *rows[:-1]]))
    (tmp_path / "dev.csv").write_text("path,text\n" + rows[-1])
    out, options = tmp_path / "run", ["--replicas", 6, "--epochs", 2, *TINY_ASR]
    succeeds(tfkit_command("train", "asr", "--data", tmp_path, "--out", out, *options))
    assert len(read_json(out / "vocabularies.json")["characters"]) == 4300
    first, last = json_lines((out / "metrics.jsonl").read_text())
    assert last["loss"] < first["loss"]
    assert (last["val_examples"], last["skipped_steps"], last["left_out"]) == (1, 0, 0)


@pytest.mark.slow
@pytest.mark.endurance
def test_it_memorises_the_mandarin_samples(shared_data, tmp_path):
    data, config = shared_data / "aishell-samples", ROOT / "recipes/asr/memorise.yaml"
    succeeds(tfkit_command("train", config, "--train", data, "--dev", data, "--out", tmp_path))
    best = read_json(tmp_path / "run.json")["best"]
    assert (best["val_examples"], best["val_cer"]) == (14, 0)


@pytest.mark.slow
@pytest.mark.endurance
def test_it_learns_spoken_digits_and_names_the_clips_that_are_too_short(shared_data, cli, tmp_path):
    options = ["--data", shared_data / "fsdd", "--out", tmp_path, "--epochs", 15]
    succeeds(tfkit_command("train", ROOT / "recipes/asr/fsdd.yaml", *options))
    removed = json_lines((tmp_path / "removed.jsonl").read_text())
    assert {row["reason"] for row in removed} == {"for labels too long for their frames"}
    scores = json.loads(succeeds(cli("evaluate", tmp_path, "--json")))
    assert scores["examples"] == 300
    assert scores["wer"] < 25
