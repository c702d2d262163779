"""The whole path, from files to a served model."""

import json
import shutil

import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from tests.support import ROOT, SAMPLE, json_lines, read_json, succeeds, tfkit_command
from tfkit.export.saved_model import in_new_process

QUICKSTART = ROOT / "recipes/srl/quickstart.yaml"
SENTENCE = "The girl [sent] a photo to her uncle on Monday."
ROLES = {
    "ARG0": "The girl",
    "V": "sent",
    "ARG1": "a photo",
    "ARG2": "to her uncle",
    "ARGM-TMP": "on Monday",
}
TINY = ["--set", "model.layers=1", "--set", "model.units=8", "--set", "model.embedding_size=4"]


@pytest.fixture(scope="module")
def run(trained, tmp_path_factory):
    return trained.copy("srl", tmp_path_factory.mktemp("srl"))


def test_training_prints_only_its_own_lines(trained):
    done = trained.output("srl")
    assert "best dev f1" in done.stdout
    ours = (
        "train",
        "dev",
        "test",
        "model",
        "precision",
        "batches",
        "LSTM kernel",
        "epoch",
        "  read as",
        "  first",
    )
    assert [line for line in done.stderr.splitlines() if not line.startswith(ours)] == []


def test_the_run_folder(run):
    facts, epochs = read_json(run / "run.json"), json_lines((run / "metrics.jsonl").read_text())
    assert (facts["status"], facts["format_version"], facts["skipped_steps"]) == ("finished", 2, 0)
    assert facts["best"]["val_f1"] == max(epoch["val_f1"] for epoch in epochs)
    best, last, _, newest = sorted(path.name for path in run.glob("checkpoints/[!.]*"))
    assert (best, last) == ("best.weights.h5", "last.weights.h5")
    assert newest == f"step-{epochs[-1]['steps']:09}.npz"


def test_vocabularies_come_from_train_alone(run):
    features = read_json(run / "vocabularies.json")["features"]
    words = {f.removeprefix("word:") for f in features if f.startswith("word:")}
    assert len(words) > 50
    assert words <= set((SAMPLE / "train.conll").read_text().lower().split())


def test_evaluate_scores_test_and_repeats_the_best_dev_score(run, cli):
    test = json.loads(succeeds(cli("evaluate", run, "--json")))
    assert set(test) == {"examples", "f1", "precision", "recall", "predicate_f1", "end_to_end_f1"}
    assert test["examples"] == (SAMPLE / "test.conll").read_text().count("(V*")
    assert test["f1"] > 70
    assert read_json(run / "eval/test.json")["f1"] == test["f1"]
    table = succeeds(cli("evaluate", run, "--data", SAMPLE / "dev.conll"))
    assert f"f1 {read_json(run / 'run.json')['best']['val_f1']:.2f}" in table
    assert "ARG0" in table


def test_a_role_that_train_never_had_counts_as_missed(run, cli, tmp_path):
    (tmp_path / "new.conll").write_text("She - (ARG9*)\nleft leave (V*)\n")
    scores = json.loads(succeeds(cli("evaluate", run, "--json", "--data", tmp_path / "new.conll")))
    assert (scores["examples"], scores["recall"]) == (1, 0)


def test_predict_takes_sentences_and_files(run, cli, tmp_path):
    (tmp_path / "typed.txt").write_text(f"{SENTENCE}\n\nShe [ate] and [left].\n")
    inputs = [SENTENCE, tmp_path / "typed.txt", SAMPLE / "dev.conll"]
    typed, from_file, *others = json_lines(succeeds(cli("predict", run, *inputs, "--json")))
    assert {role["role"]: role["text"] for role in typed["roles"]} == ROLES
    assert from_file["tags"] == typed["tags"]
    assert [other["predicate"] for other in others[:2]] == [1, 3]
    assert len(others) == 2 + 17


def test_predict_shows_a_confidence_for_each_role(run, cli):
    inputs = [SENTENCE, "zq [zq] on zq to zq"]
    plain = json_lines(succeeds(cli("predict", run, *inputs, "--json")))
    sure, unsure = json_lines(succeeds(cli("predict", run, *inputs, "--json", "--confidence")))
    assert "confidence" not in plain[0] | plain[0]["roles"][0]
    assert [sure["tags"], unsure["tags"]] == [x["tags"] for x in plain]
    least = [min(role["confidence"] for role in x["roles"]) for x in (unsure, sure)]
    assert 0 < least[0] < least[1] <= 1
    row = f"  ARG2      {sure['roles'][3]['confidence']:.2f}  to her uncle\n"
    assert row in succeeds(cli("predict", run, SENTENCE, "--confidence"))


def test_predict_shows_text_as_text(run, cli):
    shown = succeeds(cli("predict", run, SENTENCE, "She [rang] \x1b \x07 :bell:"))
    assert "  ARG2      to her uncle\n" in shown
    assert "She [rang] \\u001b \\u0007 : bell :" in shown
    unmarked = SENTENCE.replace("[", "").replace("]", "")
    assert cli("predict", run, unmarked).stdout == cli("predict", run, SENTENCE).stdout


def test_the_export_serves_any_shape_without_tfkit(run, cli, trained):
    folder = trained.export("srl")
    expected = json.loads(succeeds(cli("predict", run, SENTENCE, "--json")))
    words, tags = expected["words"], expected["tags"]
    batches = [
        {"words": [words], "predicate": [2]},
        {"words": [[*words, ""], ["", *words], [""] * 12], "predicate": [2, 3, 0]},
        {"words": [words] * 257, "predicate": [2] * 257},
        {"words": [words * 100], "predicate": [2]},
        {"words": [[]], "predicate": [0]},
    ]
    calls = [("serving_default", batch) for batch in batches]
    alone, padded, wide, long, empty = in_new_process(folder, calls)
    assert alone["tags"] == [tags]
    assert padded["tags"] == [[*tags, ""], ["", *tags], [""] * 12]
    assert wide["tags"] == [tags] * 257
    assert len(long["tags"][0]) == 1100
    assert empty["tags"] == [[]]

    graph = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    functions = graph.meta_graphs[0].graph_def.library.function
    assert not any(f.attr["_XlaMustCompile"].b for f in functions)
    assert not [n.op for f in functions for n in f.node_def if "PyFunc" in n.op or "Cudnn" in n.op]

    served = tf.saved_model.load(folder)
    with pytest.raises(tf.errors.InvalidArgumentError, match="where there is no word"):
        served.signatures["serving_default"](
            words=tf.constant([["a", ""]]), predicate=tf.constant([1])
        )
    assert cli("export", run, "--out", folder).returncode == 2


def test_a_damaged_run_is_explained(run, cli, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    (copy / "checkpoints/best.weights.h5").write_bytes(b"half a file")
    done = cli("evaluate", copy)
    assert done.returncode == 1
    assert "best.weights.h5 is damaged" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("replicas", [pytest.param(2, marks=pytest.mark.endurance), 6])
def test_founding_case_one_dev_example_on_several_replicas(replicas, cli, tmp_path):
    dev, out = tmp_path / "dev.conll", tmp_path / "run"
    dev.write_text("The - (ARG0*\nbaker - *)\nate eat (V*)\nit - (ARG1*)\n. - *\n")
    succeeds(tfkit_command("train", QUICKSTART, "--dev", dev, "--out", out, "--replicas", replicas))
    best = read_json(out / "run.json")["best"]
    assert (best["val_examples"], best["val_f1"]) == (1, 100)
    assert json.loads(succeeds(cli("evaluate", out, "--json")))["f1"] > 70


@pytest.mark.slow
def test_a_seed_repeats_a_run_on_real_data(shared_data, tmp_path):
    histories = []
    for out in (tmp_path / "a", tmp_path / "b"):
        data = shared_data / "formats/conll2012"
        succeeds(tfkit_command("train", "srl", "--data", data, "--out", out, "--epochs", 2, *TINY))
        rows = json_lines((out / "metrics.jsonl").read_text())
        histories.append([(row["roles_loss"], row["syntax_loss"]) for row in rows])
    assert histories[0] == histories[1]
