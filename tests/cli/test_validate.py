import json
import shutil
import sys

import keras
import pytest
import tensorflow as tf

from tests import sounds
from tests.support import SAMPLE, succeeds, tfkit_command
from tfkit import validate
from tfkit.corpora.text import blocks, read_lines


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])


def findings(done):
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["ok"] else 1)
    return {found["code"]: found for found in report["findings"]}


def test_a_recipe_and_its_training_find_the_same_faults(cli, tmp_path):
    shutil.copytree(SAMPLE, "data")
    shutil.copy("data/train.conll", "data/test.conll")
    (tmp_path / "data/dev.conll").write_text("Hello -\n")
    options = ["srl", "--data", "data", "--set", "data.boundaries=[1,6]"]
    found = findings(cli("validate", *options, "--json"))
    assert set(found) == {"empty-split", "split-overlap", "empty-bucket", "too-long"}
    assert found["split-overlap"]["examples"][0].startswith(f"{tmp_path}/data/test.conll:")
    trained = cli("train", *options, "--out", "run")
    assert trained.returncode == 1
    assert all(finding["message"] in trained.stderr for finding in found.values())


def test_a_malformed_file_does_not_hide_the_other_faults(cli, tmp_path):
    (tmp_path / "train.txt").write_text("a\nb\nc\nd\ne\n")
    (tmp_path / "dev.txt").write_text("a\nb\n")
    (tmp_path / "test.csv").write_text("prompt,reply\nx,\ny,z\n")
    found = findings(cli("validate", "chatbot", "--data", ".", "--json"))
    assert {"malformed", "scan-incomplete", "empty-sequence"} <= set(found)
    assert "train.txt:5: this prompt has no reply" in found["malformed"]["examples"][0]


def test_a_file_that_cannot_be_read_is_not_also_called_empty(cli, tmp_path):
    (tmp_path / "a.csv").write_text("prompt,reply\ncafé,thé\n", encoding="cp1252")
    found = findings(cli("validate", "chatbot", "--data", "a.csv", "--json"))
    assert set(found) == {"malformed", "scan-incomplete"}


def test_a_workbook_and_an_unknown_header_are_named(cli, tmp_path):
    (tmp_path / "a.csv").write_text("promt,reply\n" + "".join(f"{n},{n} it is\n" for n in range(9)))
    for name in ("a.xlsx", "b.xlsx"):
        (tmp_path / name).write_bytes(b"PK\x03\x04\xff")
    done = cli("validate", "chatbot", "--data", ".")
    assert "a.csv:1: 'promt,reply' is read as an example" in done.stdout
    assert "b.xlsx: it is a spreadsheet. Save each sheet as CSV" in done.stdout
    assert "0 errors, 1 warning" in done.stdout
    assert "a.xlsx" not in done.stdout + done.stderr
    done = cli("validate", "chatbot", "--data", "b.xlsx")
    assert (done.returncode, "Save each sheet as CSV" in done.stderr) == (1, True)


def test_each_fault_of_a_speech_corpus(cli, tmp_path):
    sounds.write_corpus(tmp_path)
    assert findings(cli("validate", "asr", "--data", ".", "--json")) == {}
    audio = tmp_path / "audio"
    (audio / "train-0.wav").write_text("no")
    sounds.soundfile.write(audio / "train-1.wav", sounds.tone(0, 1), sounds.RATE)
    sounds.soundfile.write(audio / "train-2.wav", sounds.tone(400, 0.11), sounds.RATE)
    sounds.soundfile.write(audio / "train-3.wav", sounds.tone(400, 9), sounds.RATE)
    sounds.soundfile.write(audio / "train-4.wav", sounds.tone(400, 0.05), sounds.RATE)
    sounds.write_manifest(tmp_path / "test.jsonl", ["ab 我"], seed=9)
    limits = ["--set=data.max_seconds=8", "--set=data.min_seconds=0.1"]
    found = findings(cli("validate", "asr", "--data", ".", "--json", *limits))
    codes = ["unreadable", "silent", "ctc-infeasible", "too-long", "too-short"]
    assert set(found) == {*codes, "unseen-labels"}
    for number, code in enumerate(codes):
        (example,) = found[code]["examples"]
        assert f"train-{number}.wav ({tmp_path}/train.jsonl:{number + 1})" in example


def test_a_function_with_a_saved_model(cli, tmp_path):
    (tmp_path / "my_data.py").write_text(
        "import tensorflow as tf\n"
        "def load():\n    print('loading')\n"
        "    return {'train': tf.data.Dataset.from_tensor_slices([[1, 2], [3, 9]])}\n"
        "def broken():\n    return 1 / 0\n"
        "def wrong():\n    return 7\n"
    )
    keras.Sequential([keras.Input((2,)), keras.layers.Embedding(5, 2)]).save("m.keras")
    found = findings(cli("validate", "my_data:load", "--model", "m.keras", "--json"))
    assert found["id-out-of-range"]["examples"] == ["position 1: 9"]
    assert "train: 2 examples" in succeeds(cli("validate", "my_data.py:load"))
    for source, code, message in [
        ("my_data:broken", 1, "my_data.py:6: ZeroDivisionError"),
        ("my_data:wrong", 2, "got int"),
        ("my_data:absent", 2, "no function absent"),
        ("nowhere:load", 2, "No module named 'nowhere'"),
    ]:
        done = cli("validate", source)
        assert (done.returncode, message in done.stderr) == (code, True), done.stderr


def write_records(path, rows, sequences=False):
    with tf.io.TFRecordWriter(str(path), "GZIP" if path.suffix == ".gz" else "") as writer:
        for values in rows:
            example = tf.train.SequenceExample() if sequences else tf.train.Example()
            features = example.context if sequences else example.features
            features.feature["label"].int64_list.value.append(1)
            for value in values:
                steps = example.feature_lists.feature_list["x"] if sequences else None
                feature = steps.feature.add() if sequences else features.feature["x"]
                feature.float_list.value.extend([value] * (1 + sequences))
            writer.write(example.SerializeToString())


@pytest.mark.parametrize("sequences", [False, True])
def test_tfrecords_by_file_and_record(sequences, cli, tmp_path):
    write_records(tmp_path / "train-0.tfrecord", [[1, 2], [3]], sequences)
    write_records(tmp_path / "train-1.tfrecord.gz", [[4], [5, float("nan")]], sequences)
    write_records(tmp_path / "dev.tfrecord", [[3], [6], [7]], sequences)
    found = findings(cli("validate", ".", "--json"))
    assert {code: finding["examples"] for code, finding in found.items()} == {
        "non-finite": ["train-1.tfrecord.gz, record 1: nan"],
        "split-overlap": ["dev.tfrecord, record 0"],
    }


def test_damaged_tfrecords(cli, tmp_path):
    path = tmp_path / "a.tfrecord"
    write_records(path, [[1], [2], [3]])
    path.write_bytes(path.read_bytes()[:-6])
    found = findings(cli("validate", path, "--json"))
    assert set(found) == {"unreadable", "scan-incomplete"}
    assert found["unreadable"]["examples"][0].startswith(f"{path}, record 2")
    path.write_text("This is only text, and long enough for a header.")
    assert "is not a TFRecord file" in cli("validate", path).stderr


def test_text_stays_text_in_the_terminal_and_no_file_is_lost(cli, tmp_path):
    (tmp_path / "train\x1b[2J.txt").write_text("a\nb\nc\n")
    done = cli("validate", "chatbot", "--data", ".")
    assert "train\\u001b[2J.txt:3" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr
    assert cli("validate", "chatbot", "--data", ".", "--html", "train.txt").returncode == 2


@pytest.mark.slow
def test_a_recipe_in_capitals_and_text_that_the_locale_lacks(tmp_path, monkeypatch):
    (tmp_path / "c.yaml").write_text("recipe: Chatbot\n")
    (tmp_path / "train.txt").write_text("".join(f"{n}\n语\n" for n in range(30)))
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = tfkit_command("validate", "c.yaml", "--data", ".", "--json", cwd=tmp_path)
    assert "语" in succeeds(done)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "corpus", "warnings"),
    [
        ("srl", "propbank-ewt", {"split-overlap", "conflicting-labels", "unseen-labels"}),
        ("srl", "up-english-ewt", {"no-train", "conflicting-labels"}),
        ("asr", "an4", set()),
        ("asr", "fsdd", {"ctc-infeasible", "group-overlap"}),
        ("asr", "aishell-samples", {"unseen-labels"}),
        ("chatbot", "self-dialogue", {"split-overlap"}),
        ("chatbot", "topical-chat", {"no-train"}),
    ],
)
def test_real_corpora_have_no_error(recipe, corpus, warnings, shared_data, cli):
    done = cli("validate", recipe, "--data", shared_data / corpus, "--json")
    graver = {f["code"] for f in json.loads(succeeds(done))["findings"] if f["severity"] != "info"}
    assert graver == warnings


def test_wnut17_as_lists_of_words_and_tags(shared_data):
    def sentences(pattern):
        (path,) = (shared_data / "wnut17").glob(pattern)
        rows = ([line.fields() for line in block] for block in blocks(read_lines(path)))
        return [tuple(map(list, zip(*fields, strict=True))) for fields in rows]

    report = validate({name: sentences(f"*{name}*") for name in ("train", "dev", "test")})
    assert [split["examples"] for split in report.splits.values()] == [3394, 1009, 1287]
    assert report.ok, str(report)
