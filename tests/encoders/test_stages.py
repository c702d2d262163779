"""Each family's layers against `transformers`, and the two stages against one."""

import json
import shutil
import subprocess

import numpy as np
import pytest
import tensorflow as tf

from tests.encoders import hub
from tests.support import ROOT, succeeds
from tfkit.errors import DataError
from tfkit.inference.slots import FIRST_WORD
from tfkit.pretrained.stage import Stage
from tfkit.pretrained.text.files import locate
from tfkit.pretrained.text.stages import load_backbone, load_stages
from tfkit.pretrained.text.tokenizer import Tokenizer
from tfkit.tasks.tagging.config import TaggingModel
from tfkit.tasks.tagging.encoded import encoder_of
from tfkit.tasks.tagging.pretrained import record_of

pytestmark = pytest.mark.encoders
SENTENCES = [["Zoë", "left", "Reykjavík", "\u200b", "for", "北京", "🙂", "."], ["Go"], ["ha"] * 90]


def ask_transformers(jobs, scratch):
    """Map each job's `folder` to the states [layers, S, D] of each sentence."""
    asked = []
    for number, job in enumerate(jobs):
        oracle = hub.Oracle(job.get("tokenizer", job["folder"] / "tokenizer.json"))
        ids = [oracle.of_sentence(words) for words in SENTENCES]
        asked.append(
            job | {"vocabulary": oracle.size, "ids": ids, "out": scratch / f"{number}.npz"}
        )
    command = [ROOT / "build/torch/bin/python", "-P", ROOT / "tests/oracles/hub_models.py"]
    text = json.dumps(asked, default=str)
    succeeds(subprocess.run(command, input=text, capture_output=True, text=True))
    return {job["folder"]: list(np.load(job["out"]).values()) for job in asked}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """MiniLM, a small random model of each family, and RoBERTas with other padding ids."""
    scratch = tmp_path_factory.mktemp("encoders")
    jobs = {family: {"tiny": family} for family in hub.TINY}
    jobs |= {f"pad-{n}": {"tiny": "roberta", "padding": n} for n in (0, 3)}
    for key, job in jobs.items():
        job["folder"] = scratch / key
        job["folder"].mkdir()
        shutil.copy(hub.download(hub.TINY[job["tiny"]], "tokenizer.json"), job["folder"])
    jobs["minilm"] = {"folder": locate(hub.SMALLEST).folder}
    states = ask_transformers(jobs.values(), scratch)
    return {key: (job["folder"], states[job["folder"]]) for key, job in jobs.items()}


def assert_equals_transformers(folder, expected, tokenizer=None):
    files = locate(str(folder))
    depth, window = files.architecture.depth, files.architecture.window
    backbone = load_backbone(files, depth)
    words = tf.constant(hub.padded(SENTENCES))
    ids, slots = Tokenizer(files.preprocessor, window)(words)
    top, (first, _) = Stage(backbone, 0, depth, [1, 2])(ids, slots, tf.shape(words)[1])
    oracle, worst = hub.Oracle(tokenizer or files.preprocessor), 0
    for row, states in enumerate(expected):
        worst = max(worst, np.abs(top[row, : states.shape[1]] - states[-1]).max())
        ends = 1 + np.cumsum([0, *(len(oracle.of_word(word)) for word in SENTENCES[row])])
        means = [x.sum(0) / max(len(x), 1) for x in np.split(states[1], ends)[1:-1]]
        np.testing.assert_allclose(first[row, : len(means)], means, rtol=0, atol=1e-4)
    print(f"{folder}: {worst:.1e}")
    assert worst < 1e-4


@pytest.mark.parametrize("family", ["minilm", *hub.TINY])
def test_outputs_are_those_of_transformers(small, family):
    assert_equals_transformers(*small[family])


def test_roberta_counts_positions_from_its_pad_token_id(small, tmp_path):
    """0 is also the id of `<s>`, which then takes the padding's position."""
    assert_equals_transformers(*small["pad-0"])
    assert_equals_transformers(*small["pad-3"])
    folder = shutil.copytree(small["roberta"][0], tmp_path / "encoder")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"pad_token_id": 3}))

    def vectors(folder, *keys):
        config = TaggingModel(encoder=str(folder))
        stored = {key: record_of(config)[key] for key in keys}
        return encoder_of(config, stored).frozen(tf.constant(SENTENCES[:1]))[0]["vectors"]

    usual = vectors(small["roberta"][0], "encoder", "encoder_padding")
    np.testing.assert_array_equal(vectors(folder, "encoder"), usual)  # As in a stored run.
    assert not np.allclose(vectors(folder, "encoder", "encoder_padding"), usual)


@pytest.mark.large
def test_full_sized_models_too(tmp_path):
    jobs = [{"folder": locate(name).folder} for name in hub.LARGE]
    # It was trained from bert-base-cased, whose tokenizer is therefore the oracle.
    tokenizer = hub.download("google-bert/bert-base-cased", "tokenizer.json")
    jobs.append({"folder": locate(hub.VOCABULARY_ONLY).folder, "tokenizer": tokenizer})
    states = ask_transformers(jobs, tmp_path)
    for job in jobs:
        assert_equals_transformers(job["folder"], states[job["folder"]], job.get("tokenizer"))


def read_layers(folder, frozen, sentences):
    lower, upper = load_stages(locate(str(folder)), [1, 3], frozen, size=4, dropout=0)
    words = tf.constant(hub.padded(sentences))
    found, _ = lower(words)
    parts = [tf.cast(found["vectors"], tf.float32)] if "vectors" in found else []
    if upper.tuned:
        parts += upper.tuned(found["states"], found["slots"], tf.shape(words)[1])[1]
    return tf.concat(parts, axis=2).numpy()


@pytest.mark.parametrize("frozen", [1, 2, 3])
def test_freezing_only_rounds_and_a_row_ignores_its_batch(small, frozen):
    folder, sentences = small["bert"][0], [[*SENTENCES[0]] * 40, SENTENCES[0]]
    whole = read_layers(folder, 0, sentences)
    np.testing.assert_allclose(read_layers(folder, frozen, sentences), whole, atol=1e-2)
    np.testing.assert_allclose(read_layers(folder, 0, sentences[1:]), whole[1:, :8], atol=1e-5)


def test_a_window_of_a_long_sentence_is_encoded_as_a_sentence(small):
    folder = small["distilbert"][0]
    words = np.random.default_rng(0).choice(["one", "two", "cat", "ran", "far"], 400).tolist()
    _, slots = Tokenizer(folder / "tokenizer.json", 130)(tf.constant([words]))
    second = slots[0, 130:260].numpy()
    assert (second[second >= FIRST_WORD] - FIRST_WORD).tolist() == list(range(112, 208))
    long, alone = (read_layers(folder, 0, [x])[0] for x in (words, words[96:224]))
    np.testing.assert_allclose(long[112:208], alone[16:112], atol=1e-5)


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("model.safetensors", lambda x: x[:-100], "model.safetensors is damaged"),
        ("config.json", lambda x: x.replace(b": 24", b": 32"), "does not fit its config.json"),
        ("config.json", lambda x: x[:-9], "config.json is not a JSON object"),
    ],
)
def test_damaged_files_are_named(small, tmp_path, file, change, message):
    folder = shutil.copytree(small["bert"][0], tmp_path / "encoder")
    (folder / file).write_bytes(change((folder / file).read_bytes()))
    with pytest.raises(DataError, match=message):
        read_layers(folder, 3, SENTENCES)
