"""SRL and the tagger on a pretrained encoder, from files to a served model."""

import json
import os
import shutil
import signal
import sys

import numpy as np
import pytest
import sentencepiece

import tfkit
from tests import processes
from tests.encoders import hub
from tests.encoders.test_tokenizer import sentence_piece, unigram, written
from tests.fixtures import make, make_encoder
from tests.support import ROOT, SAMPLE, json_lines, read_json, succeeds, tfkit_command
from tfkit.corpora.srl import read_propositions
from tfkit.export.saved_model import in_new_process
from tfkit.pretrained.text.files import locate
from tfkit.store.examples import ExampleStore

TAGGED = ROOT / "recipes/tagger/sample"


def command(recipe, encoder, out, *settings, epochs=3):
    settings = [*(f"model.{x}" for x in make.SETTINGS[recipe].split()), *settings]
    settings += [f"model.encoder={encoder}", "data.batch_size=10", "data.boundaries=[99]"]
    options = ["--data", SAMPLE if recipe == "srl" else TAGGED, "--out", out, f"--epochs={epochs}"]
    return ["train", recipe, *options, *(f"--set={setting}" for setting in settings)]


def test_without_the_extra_the_setting_says_what_to_install(cli, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    done = cli(*command("tagger", hub.SMALLEST, tmp_path / "run"))
    assert done.returncode == 2
    assert "pip install --editable '.[encoders]'" in done.stderr
    assert not (tmp_path / "run").exists()


@pytest.fixture(scope="module")
def offline(tmp_path_factory):
    return os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path_factory.mktemp("empty"))}


@pytest.fixture(scope="module")
def srl(tmp_path_factory):
    """With the default layers, all frozen. It is moved once trained."""
    folder = tmp_path_factory.mktemp("srl")
    settings = "model.units=32", "training.learning_rate=0.01"
    arguments = command("srl", hub.SMALLEST, folder / "run", *settings, epochs=12)
    succeeds(tfkit_command(*arguments, env=os.environ | {"TFKIT_CACHE": str(folder / "cache")}))
    return (folder / "run").rename(folder / "moved")


@pytest.mark.encoders
def test_frozen_layers_are_stored_once_a_sentence_and_once_a_run(srl):
    records = list(read_propositions(SAMPLE / "train.conll"))
    stores = [ExampleStore(path.open("rb")) for path in srl.parent.glob("cache/*.examples")]
    sizes = {"vectors" in store.shapes: len(store) for store in stores}
    assert sizes == {True: len({x.words for x in records}), False: len(records)}
    assert sizes[True] < sizes[False]
    kept = (srl / "encoder/model.safetensors").stat().st_size
    assert all(path.stat().st_size < kept / 10 for path in (srl / "checkpoints").iterdir())


@pytest.mark.encoders
def test_a_run_evaluates_and_exports_with_no_hub(srl, offline, tmp_path):
    scores = json.loads(succeeds(tfkit_command("evaluate", srl, "--json", env=offline)))
    assert scores["f1"] > 70
    succeeds(tfkit_command("export", srl, "--out", tmp_path / "served", env=offline))
    scored = json_lines((srl / "eval/test.predictions.jsonl").read_text())
    odd = [hub.ODD_WORDS, ["\u200b"], ["unheard"] * 900, [""]]
    batches = [
        {"words": hub.padded([x["words"] for x in scored])},
        {"words": hub.padded(odd), "predicate": [0] * 4},
        {"words": [[]], "predicate": [0]},
    ]
    batches[0]["predicate"] = [x["predicate"] for x in scored]
    calls = [("serving_default", batch) for batch in batches]
    usual, unusual, empty = in_new_process(tmp_path / "served", calls)
    assert usual["tags"] == hub.padded([x["tags"] for x in scored])
    assert [sum(map(bool, tags)) for tags in unusual["tags"]] == [len(odd[0]), 1, 900, 0]
    assert empty["tags"] == [[]]
    words, predicates = [x["words"] for x in scored], [[x["predicate"]] for x in scored]
    for path in (srl, tmp_path / "served"):
        results = tfkit.load(path).predict(words=words, predicates=predicates)
        assert [list(x.frames[0].tags) for x in results] == [x["tags"] for x in scored]
    oracle = hub.Oracle(srl / "encoder/tokenizer.json")
    assert [x for x in unusual["subword_ids"][0] if x >= 0] == oracle.of_sentence(odd[0])


@pytest.mark.encoders
def test_a_run_starts_from_one_with_an_encoder_and_finds_the_same_frames(srl, tmp_path):
    records = [
        {"words": ["Spin", x], "predicate": 0, "tags": ["B-V", "B-ARG9"]} for x in "abcdefgh"
    ]
    run = tfkit.train("srl", train=records, out=tmp_path / "run", start_from=srl, epochs=0)
    texts = ["The girl sent a photo to her uncle, and the boy sent a letter.", "Zoë left."]
    before, after = (
        [[y.tags for y in x.frames] for x in r.predict(texts)] for r in (tfkit.load(srl), run)
    )
    assert before[0]
    assert after == before


@pytest.mark.encoders
def test_a_changed_copy_of_the_encoder_is_refused(srl, cli, tmp_path):
    run = shutil.copytree(srl, tmp_path / "run")
    with (run / "encoder/tokenizer.json").open("a") as file:
        file.write(" ")
    done = cli("predict", run, "She [left].")
    assert done.returncode == 1
    assert "tokenizer.json is not the file that the run began with" in done.stderr


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The smallest model with no dropout, which replicas would each draw for themselves."""
    copy = shutil.copytree(locate(hub.SMALLEST).folder, tmp_path_factory.mktemp("local") / "model")
    config = read_json(copy / "config.json")
    config |= {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    (copy / "config.json").write_text(json.dumps(config))
    return copy


def tuning(encoder, out, *settings):
    layers = "model.encoder_layers=[1,2]", "model.frozen_layers=1", "training.checkpoint_steps=5"
    return command("tagger", encoder, out, *layers, *settings)


@pytest.mark.encoders
@pytest.mark.endurance
def test_tuned_layers_killed_and_resumed_with_no_hub_end_bit_for_bit(offline, tmp_path):
    whole, out = tmp_path / "whole", tmp_path / "killed"
    succeeds(tfkit_command(*tuning(hub.SMALLEST, whole)))
    with processes.started("-m", "tfkit", *tuning(hub.SMALLEST, out)) as process:
        processes.wait_for_step(process, out, 10)
        process.send_signal(signal.SIGKILL)
        processes.ended(process)
    assert processes.newest_step(out) < processes.newest_step(whole)
    succeeds(tfkit_command("train", "tagger", "--out", out, "--resume", env=offline))
    np.testing.assert_equal(processes.results(out), processes.results(whole))
    succeeds(tfkit_command("export", out, "--out", tmp_path / "served", env=offline))


@pytest.mark.encoders
def test_replicas_tune_as_one_device_does_and_at_the_encoders_rate(folder, tmp_path):
    import safetensors.numpy

    found, settings = [], ["model.encoder_dropout=0", "training.precision=float32"]
    for replicas in (1, 3):
        arguments = tuning(folder, out := tmp_path / str(replicas), *settings)
        succeeds(tfkit_command(*arguments, *make.NO_DROPOUT, "--epochs=1", "--replicas", replicas))
        found.append(processes.final_variables(out))
    assert processes.largest_difference(*found) < 1e-4

    before = safetensors.numpy.load_file(folder / "model.safetensors")
    after = next(x for x in found[1] if x.shape == (384, 1536))
    moved = np.abs(after.T - before["encoder.layer.1.intermediate.dense.weight"]).max()
    assert 5e-5 < moved < 8 * 5e-5  # Adam's 8 steps move a weight by at most its rate each.


@pytest.mark.encoders
def test_a_divergence_with_nothing_frozen_is_diagnosed(folder, tmp_path):
    rates = "training.encoder_learning_rate=1e12", "training.warmup_steps=0"
    layers = "model.encoder_layers=[1]", "model.frozen_layers=0"
    done = tfkit_command(*command("tagger", folder, tmp_path / "run", *layers, *rates))
    assert done.returncode == 3, done.stderr
    assert read_json(tmp_path / "run/failure.json")["cause"] == "learning-rate"
    assert all(np.isfinite(x).all() for x in processes.final_variables(tmp_path / "run"))


@pytest.mark.encoders
@pytest.mark.parametrize(
    ("config", "setting", "message"),
    [
        ({}, "model.encoder_layers=[2,7]", "model.encoder_layers has 7, and"),
        ({}, "model.frozen_layers=7", "Give at most 6."),
        ({}, "model.encoder=./nowhere", "The model ./nowhere is not a folder."),
        ({}, "model.encoder=no name", "the hub did not give its config.json"),
        ({"model_type": "gpt2"}, "model.units=8", "has model_type='gpt2' in its config.json"),
        ({"hidden_act": "relu"}, "model.units=8", "has hidden_act='relu'"),
        ({"auto_map": {"AutoModel": "code.Model"}}, "model.units=8", "has auto_map="),
        (None, "model.units=8", "has no model.safetensors"),
    ],
)
def test_validate_checks_the_encoder(cli, folder, tmp_path, config, setting, message):
    (tmp_path / "tokenizer.json").symlink_to(folder / "tokenizer.json")
    weights = tmp_path / ("pytorch_model.bin" if config is None else "model.safetensors")
    weights.symlink_to(folder / "model.safetensors")
    (tmp_path / "config.json").write_text(
        json.dumps(read_json(folder / "config.json") | (config or {}))
    )
    arguments = ["validate", "tagger", "--data", TAGGED]
    succeeds(cli(*arguments, f"--set=model.encoder={folder}"))
    done = cli(*arguments, f"--set=model.encoder={tmp_path}", f"--set={setting}")
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("model.safetensors", lambda x: x[:-100], "model.safetensors is damaged"),
        ("tokenizer.json", lambda x: x[:-100], "tokenizer.json is not a JSON object"),
        ("tokenizer.json", lambda x: x.replace(b"BertPreTokenizer", b"Metaspace"), "is neither"),
    ],
)
def test_validate_opens_the_encoders_files(cli, tmp_path, file, change, message):
    make_encoder.write_encoder(encoder := tmp_path / "encoder")
    arguments = ["validate", "tagger", "--data", TAGGED, f"--set=model.encoder={encoder}"]
    succeeds(cli(*arguments))
    (encoder / file).write_bytes(change((encoder / file).read_bytes()))
    done = cli(*arguments)
    assert done.returncode in (1, 2)
    assert message in done.stdout + done.stderr


@pytest.mark.slow
def test_tuned_layers_over_a_unigram_tokenizer_export_with_no_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    make_encoder.write_encoder(encoder := tmp_path / "encoder")
    written(encoder, unigram())
    settings = {"encoder": str(encoder), "frozen_layers": 1, "units": 8}
    settings = {f"model.{key}": x for key, x in settings.items()} | {"data.boundaries": [99]}
    run = tfkit.train("tagger", data=TAGGED, out=tmp_path / "run", epochs=1, settings=settings)
    run.export(tmp_path / "served")
    batches = [{"words": [hub.ODD_WORDS]}, {"words": [["Zoë", "ﬁn"]]}, {"words": [[]]}]
    calls = [("serving_default", batch) for batch in batches]
    odd, short, empty = in_new_process(tmp_path / "served", calls)
    assert odd["tags"] == [list(run.predict(words=hub.ODD_WORDS).tags)]
    oracle = sentencepiece.SentencePieceProcessor(model_proto=sentence_piece())
    assert short["subword_ids"] == [oracle.encode("Zoë ﬁn", add_bos=True, add_eos=True)]
    assert empty["tags"] == [[]]
