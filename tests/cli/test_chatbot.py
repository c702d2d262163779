"""The whole path, from conversations to a served model."""

import itertools
import json
import os
import pty
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

import tfkit
from tests.conversations import CLASSIC, PAIRS, TINY, write
from tests.support import json_lines, read_json, succeeds, tfkit_command
from tests.trained import served_answers
from tfkit.features.spellers import END_ID
from tfkit.features.subwords import Subwords


@pytest.fixture(scope="module")
def run(trained, tmp_path_factory):
    return trained.copy("chatbot", tmp_path_factory.mktemp("chatbot"))


def test_founding_case_empty_buckets_and_pairs_too_long_for_the_last(run, trained):
    done = trained.output("chatbot")
    assert "2 of the 5 buckets of train are empty" in done.stderr
    assert "  lengths up to (10, 15)\n  lengths up to (20, 25)\n" in done.stderr
    assert "1 of the 222 examples in train is too long for every bucket" in done.stderr
    assert read_json(run / "run.json")["data"]["train"]["examples"] == 222
    table = read_json(run / "eval/dev.json")["by_bucket"]
    assert [row["pairs"] for row in table.values()] == [10, 0, 0, 0]
    assert table["(5, 10)"]["perplexity"] < 1.1
    assert ["(40,", "50)", "0", "empty"] in map(str.split, done.stdout.splitlines())


def test_founding_case_a_dev_set_that_is_the_first_lines_of_train(cli, tmp_path):
    write(tmp_path / "train.txt", PAIRS)
    write(tmp_path / "dev.txt", PAIRS[:20])
    done = cli("train", "chatbot", "--data", tmp_path, "--out", tmp_path / "run", CLASSIC)
    assert done.returncode == 1
    assert "20 of the 20 examples in dev are also in train" in done.stderr


def test_evaluate_scores_every_test_pair_whole(run, cli):
    scores = json.loads(succeeds(cli("evaluate", run, "--json")))
    assert list(scores) == [
        *("examples", "bits_per_char", "perplexity", "bleu", "distinct_1", "distinct_2")
    ]
    rows = json_lines((run / "eval/test.predictions.jsonl").read_text())
    assert scores["examples"] == len(rows) == 16
    assert [row["reply"] for row in rows[:15]] == [reply for _, reply in PAIRS[10:25]]
    assert rows[-1]["bits"] > 4000
    characters = sum(len(row["reference"]) + 1 for row in rows)
    bits = sum(row["bits"] for row in rows)
    assert scores["bits_per_char"] == pytest.approx(bits / characters, rel=1e-4)
    dev = json.loads(succeeds(cli("evaluate", run, "--json", "--split", "dev")))
    best = read_json(run / "run.json")["best"]["val_bits_per_char"]
    assert dev["bits_per_char"] == pytest.approx(best, rel=1e-4)


def test_with_no_prompt_the_model_is_a_language_model_of_the_replies(run):
    subwords = Subwords(read_json(run / "vocabularies.json")["subwords"])
    replies = subwords.encode(tf.constant(["No idea.", "It is hot.", "Wet 🙂"])).to_tensor()
    model = tfkit.Run(run).model
    # The best epoch may be any, and until the rate has decayed the shares follow the last batches.
    model.load_weights(run / "checkpoints/last.weights.h5")
    log_probs = model({"prompt": tf.fill([3, 1], END_ID), "reply": replies})
    np.testing.assert_allclose(np.exp(log_probs), [0.6, 0.2, 0.2], atol=0.12)


@pytest.mark.slow
def test_chat_reads_a_pipe_and_shows_the_best_replies(run):
    text = succeeds(tfkit_command("chat", run, "--best", 3, "--json", input="so so sun\n\nhm rain"))
    first, second = json_lines(text)
    assert (first["reply"], second["reply"]) == ("It is hot.", "Wet 🙂")
    scores = [row["score"] for row in first["best"]]
    assert len(scores) == 3
    assert scores == sorted(scores, reverse=True)


@pytest.mark.slow
def test_chat_prompts_at_a_terminal(run):
    ours, theirs = pty.openpty()
    os.write(ours, b"so so sun\n\x04")
    command = [sys.executable, "-m", "tfkit", "chat", run]
    done = subprocess.run(command, stdin=theirs, capture_output=True, text=True, timeout=120)
    assert succeeds(done) == "> It is hot.\n> "


def test_a_misspelt_file_of_prompts_is_not_taken_for_a_prompt(run, cli):
    done = cli("predict", run, "promts.txt")
    assert (done.returncode, done.stdout) == (1, "")
    assert "promts.txt: there is no such file" in done.stderr


@pytest.mark.slow
def test_sampling_varies_in_a_conversation_and_repeats_under_a_seed_in_the_export_too(
    run, tmp_path
):
    def replies(model, seed=None):
        conversation = model.conversation(seed=seed)
        said = [conversation.say("hm").text for _ in range(4)]
        assert conversation.turns[1::2] == said
        return said

    settings = {"decoding": {"method": "sample", "temperature": 3, "top_p": 1, "seed": 1}}
    model = tfkit.load(run, settings)
    first, other = replies(model), replies(model, 2)
    assert len({*first, *other}) == 8
    assert replies(model, 1) == first
    assert [x.text for x in model.predict(["oh", "hm", {"text": "hm", "seed": 2}])[1:]] == [
        first[0],
        other[0],
    ]
    export = model.export(tmp_path / "export")
    assert replies(tfkit.load(export, {"decoding.seed": 2})) == other
    signatures, text = tf.saved_model.load(export).signatures, tf.constant(["hm", "hm"])
    seeded = signatures["sample"](text=text, seed=tf.constant([1, 2], tf.int64))["reply"]
    assert [x.decode() for x in seeded.numpy()] == [first[0], other[0]]
    assert signatures["serving_default"](text=text)["reply"][0] == first[0]


def test_the_export_gives_the_ids_and_replies_of_the_trained_model(run, cli, trained):
    assert "a beam of 5" in trained.output("chatbot-export").stdout
    prompts = ["oh oh sun", "so " * 40 + "rain", "Ünseen 語\n🙂", "fog"]
    expected = [p["reply"] for p in json_lines(succeeds(cli("predict", run, *prompts, "--json")))]
    batches = [{"text": prompts}, {"text": []}, *({"text": [prompt]} for prompt in prompts)]
    together, none, *alone = served_answers(trained.export("chatbot"), batches)
    assert together["reply"] == [answer["reply"][0] for answer in alone] == expected
    assert none["reply"] == []
    subwords = Subwords(read_json(run / "vocabularies.json")["subwords"])
    ids = subwords.encode(tf.constant(prompts)).to_tensor()
    assert together["prompt_ids"] == ids.numpy().tolist()
    assert [replies[0] for replies in together["replies"]] == expected


def test_an_export_gives_as_many_of_its_beam_as_are_asked_for(run, trained):
    export, settings = trained.export("chatbot"), {"decoding.n_best": 3}
    ours, theirs = (tfkit.load(path, settings).predict("oh sun") for path in (export, run))
    assert len(ours.best) == 3
    assert ours == theirs
    with pytest.raises(tfkit.UsageError, match="beam has 5, so it cannot give 6"):
        tfkit.load(export, {"decoding.n_best": 6})
    with pytest.raises(tfkit.InputError, match="takes no seed"):
        tfkit.load(export).conversation(seed=1)


@pytest.mark.slow
def test_a_dev_set_of_one_pair_evaluates_on_two_replicas_with_context(tmp_path):
    write(tmp_path / "train.txt", itertools.pairwise(prompt for prompt, _ in PAIRS[:40]))
    write(tmp_path / "dev.txt", PAIRS[-1:])
    out, options = tmp_path / "run", ["--replicas=2", "--epochs=2", "--set=data.context=3", *TINY]
    succeeds(tfkit_command("train", "chatbot", "--data", tmp_path, "--out", out, *options))
    first, last = json_lines((out / "metrics.jsonl").read_text())
    assert (last["val_examples"], last["skipped_steps"]) == (1, 0)
    assert last["loss"] < first["loss"]
    found = json_lines(succeeds(tfkit_command("chat", out, "--json", input="a\nb\n\nc\n")))
    assert [p["prompt"] for p in found] == ["a", f"a\n{found[0]['reply'].strip()}\nb", "c"]
