"""A chatbot on GPT-2, against `transformers` and `tokenizers`."""

import json
import shutil
import subprocess

import numpy as np
import pytest
import tensorflow as tf
import tokenizers

import tfkit
from tests import conversations
from tests.encoders import hub
from tests.support import ROOT, succeeds
from tfkit.ops.kernels import portable
from tfkit.pretrained.text.byte_pairs import alphabet
from tfkit.recipes.chatbot import RECIPE, pretrained
from tfkit.recipes.chatbot.config import ChatConfig
from tfkit.recipes.chatbot.pretrained import Gpt2Speller
from tfkit.recipes.chatbot.spelling import learn, pretrained_files

pytestmark = pytest.mark.encoders
DISTILGPT2 = "distilbert/distilgpt2"
PAIRS = [
    ("Do you like jazz?", "No, it's  not for Zoë 🙂"),
    ("Hi\nHello.\nso so", "It is hot."),
    ("", "Hm"),
]


def ask_transformers(**job):
    command = [ROOT / "build/torch/bin/python", "-P", ROOT / "tests/oracles/language_models.py"]
    text = json.dumps([job], default=str)
    return json.loads(
        succeeds(subprocess.run(command, input=text, capture_output=True, text=True))
    )[0]


def expected_log_probs(folder, encode, mark, tiny=None):
    """The mark opens the text and closes each turn."""
    turns = [[*filter(None, prompt.split("\n")), reply] for prompt, reply in PAIRS]
    ids = [[mark, *(i for turn in each for i in [*encode(turn), mark])] for each in turns]
    found = ask_transformers(folder=folder, ids=ids, tiny=tiny)
    return [sum(x[-len(encode(reply)) - 1 :]) for x, (_, reply) in zip(found, PAIRS, strict=True)]


def task_on(name, model=(), **decoding):
    model = dict(model, pretrained=str(name))
    config = ChatConfig(recipe="chatbot", model=model, decoding=decoding)
    return RECIPE.task(config, learn([], config) | {"buckets": []})


def log_probs(task, pairs):
    prompts, replies = (side.to_tensor() for side in task.spelling.encode(pairs))
    return task.model({"prompt": prompts, "reply": replies}).numpy()


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A model with DialoGPT's files, whose tokens are bytes, and its log probabilities."""
    folder = tmp_path_factory.mktemp("tiny")
    tokens = [*alphabet(), "\u0100\u0100", "<|endoftext|>"]
    (folder / "vocab.json").write_text(json.dumps({x: i for i, x in enumerate(tokens)}))
    (folder / "merges.txt").write_text("#version: 0.2\n\u0100 \u0100\n")
    config = {"n_embd": 32, "n_layer": 3, "n_head": 2, "n_positions": 64, "vocab_size": 258}
    config |= {"bos_token_id": 257, "eos_token_id": 257}
    expected = expected_log_probs(folder, lambda text: list(text.encode()), 257, config)
    stored = json.loads((folder / "config.json").read_text())
    stored["task_specific_params"] = {"conversational": {}}
    (folder / "config.json").write_text(json.dumps(stored))
    return folder, expected


def test_log_probabilities_are_those_of_transformers(tiny):
    np.testing.assert_allclose(log_probs(task_on(tiny[0]), PAIRS), tiny[1], atol=1e-3, rtol=0)


@pytest.mark.large
def test_distilgpt2_has_the_log_probabilities_of_transformers():
    oracle = tokenizers.Tokenizer.from_file(hub.download(DISTILGPT2, "tokenizer.json")).compile()
    expected = expected_log_probs(DISTILGPT2, lambda text: oracle.encode(text).ids, 198)
    found = log_probs(task_on(DISTILGPT2), PAIRS)
    print("largest difference", np.abs(found - expected).max())
    np.testing.assert_allclose(found, expected, atol=1e-3, rtol=0)


def test_turns_are_spelt_as_gpt2s_tokenizer_spells_them(tiny, tmp_path):
    for file in ("config.json", "tokenizer.json"):
        shutil.copy(hub.download(DISTILGPT2, file), tmp_path)
    shutil.copy(tiny[0] / "model.safetensors", tmp_path)
    config = ChatConfig(recipe="chatbot", model={"pretrained": str(tmp_path)})
    speller = Gpt2Speller(pretrained_files(config))
    oracle = tokenizers.Tokenizer.from_file(tmp_path / "tokenizer.json").compile()
    texts = [f"{word} I'm  {word}" for word in hub.ODD_WORDS if "\n" not in word]
    ids = speller.encode(tf.constant(texts))
    assert [speller.order[x - 1].tolist() for x in ids.numpy()] == [
        [*oracle.encode(text).ids, 198] for text in texts
    ]
    assert [x.decode() for x in speller.decode(ids.to_tensor()).numpy()] == texts


def test_the_search_with_its_cache_scores_as_the_whole_model_does(tiny):
    task = task_on(tiny[0], anti_lm_weight=0, length_reward=0, max_length=6)
    with portable():
        found = task.write(tf.constant([prompt for prompt, _ in PAIRS]), task.decoding)
    for beam in range(5):
        whole = task.model({"prompt": found.source_ids, "reply": found.ids[:, beam]})
        np.testing.assert_allclose(found.scores[:, beam], whole, atol=1e-3)


def test_training_estimates_the_softmax_from_the_commonest_subwords(tiny, monkeypatch):
    monkeypatch.setattr(pretrained, "_RARE_DRAWN", 100)
    task = task_on(tiny[0], {"shortlist": 30})
    prompts, replies = task.spelling.encode(PAIRS)
    task.model.adapt({"reply": reply} for reply in replies.numpy())
    batch = {"prompt": prompts.to_tensor(), "reply": replies.to_tensor()}
    estimates = [task.model(batch, training=True) for _ in range(20)]
    assert np.std(estimates, axis=0).min() > 0
    np.testing.assert_allclose(np.mean(estimates, axis=0), tiny[1], rtol=0.02)
    np.testing.assert_allclose(task.model(batch), tiny[1], atol=1e-3, rtol=0)


def test_a_tuned_run_and_its_export_need_no_original(tiny, tmp_path):
    model = {"pretrained": shutil.copytree(tiny[0], tmp_path / "model"), "frozen_layers": 1}
    settings = {"model": model | {"prompt_weight": 0.2}, "training.learning_rate": 0.01}
    settings |= {
        "decoding.anti_lm_weight": 0.1,
        "decoding.length_reward": 0,
        "training.keep": "last",
    }
    pairs = [(prompt.split()[-1], reply) for prompt, reply in conversations.PAIRS]
    data = {"train": pairs, "dev": [("so fog", "No idea.")], "epochs": 12}
    run = tfkit.train("chatbot", out=tmp_path / "run", settings=settings, **data)
    untuned = task_on(tiny[0]).model
    for layer, (ours, theirs) in enumerate(zip(run.model.decoders, untuned.decoders, strict=True)):
        assert np.array_equal(ours.weights[0], theirs.weights[0]) == (layer == 0)
    shutil.rmtree(tmp_path / "model")
    run, prompts = tfkit.load(run.path), ["sun", "rain", "fog", "x " * 99]
    results = run.predict(prompts)
    assert [x.text for x in results[:3]] == ["It is hot.", "Wet 🙂", "No idea."]
    assert tfkit.load(run.export(tmp_path / "export")).predict(prompts) == results
