"""Whisper's encoder and wav2vec2 against `transformers`, and the recogniser on them."""

import json
import shutil
import string
import subprocess

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

import tfkit
from tests import sounds
from tests.support import ROOT, json_lines, randomise, read_json, succeeds, tfkit_command
from tfkit.corpora.speech import audio
from tfkit.corpora.speech.utterance import Clip
from tfkit.errors import UsageError
from tfkit.export.onnx.graph import Graph
from tfkit.pretrained.speech.files import head_of, locate
from tfkit.pretrained.speech.stages import load_stages
from tfkit.recipes import get_recipe

pytestmark = pytest.mark.encoders
WHISPER = {"model_type": "whisper", "d_model": 16, "encoder_layers": 3, "decoder_layers": 1}
WHISPER |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "num_mel_bins": 128}
WHISPER |= {"encoder_ffn_dim": 24, "decoder_ffn_dim": 4, "max_source_positions": 200}
WAV2VEC2 = {"model_type": "wav2vec2", "hidden_size": 16, "num_hidden_layers": 3, "vocab_size": 7}
WAV2VEC2 |= {"num_attention_heads": 2, "intermediate_size": 24, "conv_dim": [8] * 7}
WAV2VEC2 |= {"num_conv_pos_embeddings": 6, "num_conv_pos_embedding_groups": 2}
LARGE_KIND = {"do_stable_layer_norm": True, "feat_extract_norm": "layer", "conv_bias": True}
TINY = {"whisper": WHISPER, "wav2vec2": WAV2VEC2, "wav2vec2-stable": WAV2VEC2 | LARGE_KIND}
LABELS = {"<unk>": 0, "A": 1, "|": 2, "B": 3, "<pad>": 4, "Z": 5, "C": 6}
# Whole steps, since the oracle's Whisper can take no other length.
CLIPS = {text: sounds.spoken(text)[: 320 * n] for text, n in [("cab a", 55), ("b", 20), ("c", 2)]}


def ask_transformers(jobs, clips, scratch):
    np.savez(scratch / "clips.npz", **{name: x.astype("float32") for name, x in clips.items()})
    asked = [
        job | {"clips": scratch / "clips.npz", "out": scratch / f"{number}.npz"}
        for number, job in enumerate(jobs)
    ]
    command = [ROOT / "build/torch/bin/python", "-P", ROOT / "tests/oracles/speech_models.py"]
    text = json.dumps(asked, default=str)
    succeeds(subprocess.run(command, input=text, capture_output=True, text=True))
    return [(job["folder"], dict(np.load(job["out"]))) for job in asked]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("speech")
    jobs = [{"folder": scratch / name, "tiny": settings} for name, settings in TINY.items()]
    found = dict(zip(TINY, ask_transformers(jobs, CLIPS, scratch), strict=True))
    (scratch / "wav2vec2/vocab.json").write_text(json.dumps(LABELS))
    return found


def as_batch(clips):
    batch = np.full((len(clips), max(map(len, clips)) + 9), np.nan, "float32")
    for row, clip in zip(batch, clips, strict=True):
        row[: len(clip)] = clip
    return tf.constant(batch), tf.constant(list(map(len, clips)))


def first_and_last_layers(folder, frozen, stride=1):
    files = locate(str(folder))
    read = [1, files.architecture.depth]
    lower, upper = load_stages(files, read, frozen or read[1], stride=stride, size=4, dropout=0)

    def of(clips):
        features, frames = lower(*as_batch(clips))
        return [x[:n] for x, n in zip(upper(features, frames)[1].numpy(), frames, strict=True)]

    return of


def assert_equals_transformers(folder, expected, clips, frozen=None):
    layers, worst = first_and_last_layers(folder, frozen), 0
    for name, in_batch in zip(clips, layers(list(clips.values())), strict=True):
        for found in (in_batch, *layers([clips[name]])):
            assert found.shape == expected[name].shape
            worst = max(worst, np.abs(found - expected[name]).max())
    print(f"{folder}: {worst:.1e}")
    assert worst < 1e-3


@pytest.mark.parametrize("frozen", [None, 1])
@pytest.mark.parametrize("name", TINY)
def test_outputs_are_those_of_transformers_alone_and_in_a_batch(small, name, frozen):
    assert_equals_transformers(*small[name], CLIPS, frozen)


@pytest.mark.large
def test_full_sized_models_too(shared_data, tmp_path):
    files = sorted((shared_data / "an4").rglob("*.flac"))[::300]
    speech = {path.stem: audio.load(Clip(path), 16000) for path in files}
    clips = {name: x[: len(x) // 320 * 320] for name, x in speech.items()}
    names = ["openai/whisper-tiny", "openai/whisper-base", "facebook/wav2vec2-base-960h"]
    jobs = [{"folder": locate(name).folder} for name in names]
    for folder, expected in ask_transformers(jobs, clips, tmp_path):
        assert_equals_transformers(folder, expected, clips)


@pytest.mark.parametrize("frozen", [None, 2])
def test_a_frame_is_the_mean_of_its_steps(small, frozen):
    folder, expected = small["whisper"]
    (found,) = first_and_last_layers(folder, frozen, stride=4)([CLIPS["b"]])
    np.testing.assert_allclose(found, expected["b"].reshape(5, 4, -1).mean(axis=1), atol=1e-3)


@pytest.mark.parametrize("name", ["whisper", "wav2vec2"])
def test_any_length_has_a_frame_and_no_sound_has_none(small, name):
    noise = np.random.default_rng(0).normal(size=5 * 16000)  # Longer than this Whisper's window.
    found = first_and_last_layers(small[name][0], 1, stride=2)([noise[:1], noise[:0], noise])
    assert [len(x) for x in found] == [1, 0, 125 if name == "whisper" else 124]
    assert all(np.isfinite(x).all() for x in found)


def test_a_run_starts_as_the_head_and_never_says_what_the_head_lacks(small):
    folder, expected = small["wav2vec2"]
    recipe = get_recipe("asr")
    config = recipe.config_type(recipe="asr", model={"encoder": str(folder), "units": 4})
    train = [type("Utterance", (), {"text": "cab é"})]
    vocabularies = recipe.vocabularies(train, config)
    assert vocabularies["characters"] == ["", " ", "a", "b", "c", "z", "é"]
    serving = recipe.task(config, vocabularies).serving()
    found = serving.predict(*as_batch([CLIPS["cab a"]]))["log_probs"][0].numpy()
    logits = expected["cab a logits"][:, [LABELS[x] for x in ("<pad>", *"|ABCZ")]]
    np.testing.assert_allclose(found[:, :6] - found[:, :1], logits - logits[:, :1], atol=0.01)
    assert (found.argmax(axis=1) < 6).all()


@pytest.mark.parametrize(
    ("name", "settings", "text", "message"),
    [
        ("whisper", {}, "ab", "it has none"),
        ("wav2vec2", {"encoder_layers": [2]}, "ab", "leaves out the last layer"),
        ("wav2vec2", {"encoder_stride": 2}, "ab", "encoder_stride is not 1"),
        ("wav2vec2", {}, string.digits, "only 0 of train's 10 characters"),
    ],
)
def test_a_head_that_does_not_fit_is_left_out_or_if_needed_refused(
    small, name, settings, text, message
):
    recipe, model = get_recipe("asr"), {"encoder": str(small[name][0]), **settings}
    train = [type("Utterance", (), {"text": text})]
    config = recipe.config_type(recipe="asr", model=model)
    assert recipe.vocabularies(train, config)["characters"] == ["", *text]
    with pytest.raises(UsageError, match=message):
        recipe.vocabularies(
            train, recipe.config_type(recipe="asr", model=model, training={"epochs": 0})
        )


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("whisper", {"frozen_layers": 1, "encoder_stride": 3}),
        ("wav2vec2", {"layers": 2}),
        ("wav2vec2-stable", {"frozen_layers": 0}),
    ],
)
def test_an_onnx_graph_hears_what_the_model_does(small, name, settings):
    recipe, model = get_recipe("asr"), {"encoder": str(small[name][0]), "units": 4, "layers": 1}
    config = recipe.config_type(recipe="asr", model=model | settings)
    task = recipe.task(
        config, recipe.vocabularies([type("Utterance", (), {"text": "cab"})], config)
    )
    randomise(task.model.ctc)
    written = (graph := Graph()).model(task.onnx().outputs_of(graph)).SerializeToString()
    noise = np.random.default_rng(0).normal(size=5 * 16000)  # Longer than this Whisper's window.
    batch = as_batch([noise[:0], CLIPS["cab a"], noise, noise[:1]])
    inputs = {key: x.numpy() for key, x in zip(["audio", "lengths"], batch, strict=True)}
    log_probs, steps = onnxruntime.InferenceSession(written).run(None, inputs)
    expected = task.serving().backend()(inputs)
    assert steps.tolist() == expected["steps"].tolist()
    for found, due, count in zip(log_probs, expected["log_probs"], steps, strict=True):
        np.testing.assert_allclose(found[:count], due[:count], atol=5e-3)


def test_a_head_keeps_its_case_where_transcripts_do(small):
    head = head_of(locate(str(small["wav2vec2"][0])), lower_case=False)
    assert head.classes == {"": 4, " ": 2, "A": 1, "B": 3, "C": 6, "Z": 5}


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("config.json", {"model_type": "bert"}, "model_type='bert'.*Whisper or wav2vec2"),
        ("config.json", {"adapter_attn_dim": 16}, "adapter_attn_dim=16"),
        ("config.json", {"conv_stride": [2] * 7}, "conv_stride"),
        ("preprocessor_config.json", {"sampling_rate": 8000}, "sampling_rate=8000"),
    ],
)
def test_a_model_that_would_compute_something_else_is_refused(
    small, tmp_path, file, change, message
):
    folder = shutil.copytree(small["wav2vec2"][0], tmp_path / "encoder")
    (folder / file).write_text(json.dumps(read_json(folder / file) | change))
    with pytest.raises(UsageError, match=message):
        locate(str(folder))


def test_upper_layers_learn_and_the_run_and_its_export_need_no_original(small, tmp_path):
    folder = shutil.copytree(small["whisper"][0], tmp_path / "encoder")
    (tmp_path / "data").mkdir()
    model = {"encoder": str(folder), "frozen_layers": 2, "layers": 1, "units": 24}
    model["encoder_stride"] = 2
    settings = {"model": model | {"encoder_dropout": 0}, "augmentation.copies": 2}
    settings |= {"data.batch_size": 8, "data.boundaries": [999], "training.learning_rate": 0.02}
    data = sounds.write_corpus(tmp_path / "data")
    tfkit.train("asr", data=data, out=tmp_path / "run", epochs=30, settings=settings)
    before = load_stages(locate(str(folder)), [3], 2, stride=2, size=4, dropout=0)[1].tuned
    shutil.rmtree(folder)

    run = tfkit.load(tmp_path / "run")
    kernels = (x.blocks[0].parts()["inner"].kernel for x in (before, run.model.pretrained.tuned))
    assert 0 < np.abs(np.subtract(*kernels)).max() < 0.02  # At the encoder's own learning rate.
    evaluation = run.evaluate()
    assert evaluation.scores["cer"] < 20
    run.export(tmp_path / "export")
    shutil.rmtree(tmp_path / "run")
    heard = tfkit.load(tmp_path / "export").predict([x["audio"] for x in evaluation.predictions])
    assert [x.text for x in heard] == [x["text"] for x in evaluation.predictions]


@pytest.mark.large
def test_mandarin_on_six_replicas_with_one_dev_clip(shared_data, tmp_path):
    data = shared_data / "aishell-samples"
    settings = ["model.encoder=openai/whisper-tiny", "model.frozen_layers=3", "model.layers=1"]
    settings += ["augmentation.copies=1", "training.keep=last", "data.boundaries=[9999]"]
    run, options = tmp_path / "run", [f"--set={setting}" for setting in settings]
    options += ["--data", data, "--out", run, "--replicas=6", "--epochs=60"]
    trained = tfkit_command("train", "asr", *options)
    succeeds(trained)
    assert "dev: 1 example " in trained.stderr
    assert "on 6 replicas" in trained.stderr
    succeeds(tfkit_command("export", run, "--out", tmp_path / "export"))
    heard = succeeds(tfkit_command("predict", tmp_path / "export", data / "wav", "--json"))
    said = {line.split()[1] for line in (data / "text").read_text().splitlines()}
    assert len(said & {row["text"] for row in json_lines(heard)}) >= 7
