import numpy as np
import pytest
import soundfile
import tensorflow as tf

from tests import sounds
from tests.support import normal, randomise
from tfkit.corpora.speech.utterance import Clip, Utterance
from tfkit.features.log_mel import LogMel
from tfkit.inference.speech.cutting import Cutting, cut
from tfkit.layers.head import loss_of
from tfkit.ops.kernels import portable
from tfkit.recipes.asr import examples, scoring
from tfkit.recipes.asr.config import AsrAugmentation, AsrModel
from tfkit.recipes.asr.hearing import varied_copies
from tfkit.recipes.asr.model import AsrNetwork
from tfkit.recipes.asr.screening import least_frames


def network(strides):
    return randomise(AsrNetwork(AsrModel(strides=strides, channels=3, units=4), 8, 5))


def test_errors_are_counted_by_kind_over_the_whole_corpus():
    metrics, _ = scoring.score(["go to b", "stop", "我国"], ["go two b now", "", "我果"])
    kinds = ("substitutions", "insertions", "deletions")
    assert [metrics[f"word_{kind}"] for kind in kinds] == [2, 1, 1]
    assert [metrics[f"character_{kind}"] for kind in kinds] == [1, 5, 4]
    assert (metrics["wer"], metrics["cer"]) == pytest.approx((100 * 4 / 6, 100 * 10 / 13))


def test_aligned_errors_show_only_the_wrong_utterances():
    (shown,) = scoring.aligned_errors(["a.wav", "b.wav"], ["go", "go left"], ["go", "no left"])
    assert shown.splitlines()[:4] == ["b.wav", "REF: go left", "HYP: no left", "      S"]


@pytest.mark.masks
@pytest.mark.parametrize("strides", [(3,), (2, 2), (1, 3)])
def test_an_utterance_scores_the_same_alone_and_padded(strides):
    model, features, frames = network(strides), normal(4, 23, 8), [1, 6, 17, 23]
    with portable():
        padded, steps = model.log_probs(tf.constant(features), tf.constant(frames))
        for row, count in enumerate(frames):
            alone, _ = model.log_probs(tf.constant(features[[row], :count]), tf.constant([count]))
            np.testing.assert_allclose(padded[row, : steps[row]], alone[0], atol=1e-5)


@pytest.mark.parametrize("strides", [(3,), (2, 2)])
def test_least_frames_is_the_least_that_the_model_can_spell_from(strides):
    least = least_frames("three", int(np.prod(strides)))
    with portable():
        _, steps = network(strides).log_probs(tf.zeros([2, 30, 8]), tf.constant([least, least - 1]))
    assert steps.numpy().tolist() == [6, 5]


@pytest.mark.parametrize("tail", [0, 1e-3])
def test_training_hears_a_clip_with_the_ends_that_prediction_gives_it(tail, tmp_path):
    samples = np.r_[sounds.spoken("cab"), tail * normal(2 * sounds.RATE)]
    soundfile.write(tmp_path / "a.wav", samples, sounds.RATE, "FLOAT")
    utterance, plain = (
        Utterance(None, Clip(tmp_path / "a.wav")),
        AsrAugmentation(silence=0, noise=0),
    )
    for cutting in (Cutting(uncut_seconds=0), Cutting()):
        (piece,) = cut([samples.astype(np.float32)], sounds.RATE, cutting)
        (heard,) = varied_copies(utterance, 1, LogMel(sounds.RATE, 8), plain, cutting)
        np.testing.assert_array_equal(heard, piece.samples)
        assert (len(heard) < len(samples) / 2) == (cutting.uncut_seconds == 0)


def test_the_loss_mixes_those_of_the_guesses_and_of_the_last_layer():
    model, labels = network((2,)), tf.constant([[1, 2, 2]])
    inputs = {"features": tf.constant(normal(1, 12, 8)), "frames": tf.constant([12])}
    with portable():
        readings, _ = model._encode(**inputs, training=False)
        got = loss_of(model(inputs))(labels).values
    first, second, last = (
        tf.nn.ctc_loss(labels, x @ model.ctc.kernel + model.ctc.bias, [3], [6], False)
        for x in readings
    )
    np.testing.assert_allclose(got, 0.2 * first + 0.2 * second + 0.6 * last, rtol=1e-4)


def test_augmentation_never_makes_a_label_impossible_or_fills_an_empty_row():
    frames, least = np.tile([40, 50, 0], 100), np.tile([39, 1, 0], 100)
    inputs = {
        "features": tf.ones([300, 50, 1, 8]),
        "frames": tf.constant(frames[:, None], tf.int32),
        "least_frames": tf.constant(least, tf.int32),
        "labels": None,
    }
    changed, _ = examples.augment(AsrAugmentation(), LogMel(16000, 8), inputs, [1, 2])
    new = changed["frames"].numpy().reshape(100, 3)
    assert (new[:, 0].min(), new[:, 1].max(), new[:, 2].max()) == (39, 50, 0)
    assert new[:, 0].max() > 40
    assert new[:, 1].min() < 50


def test_each_row_of_a_batch_is_one_of_its_clips_copies():
    inputs = {
        "features": tf.ones([300, 9, 3, 8]) * [[1.0], [2.0], [3.0]],
        "frames": tf.constant([[7, 8, 9]] * 300),
        "least_frames": tf.ones([300], tf.int32),
        "labels": None,
    }
    plain = AsrAugmentation(speed=0, tempo=0, tone=0, band_masks=0, time_masks=0)
    changed, _ = examples.augment(plain, LogMel(16000, 8), inputs, [1, 2])
    np.testing.assert_allclose(changed["features"][:, 0, 0] + 6, changed["frames"], atol=1e-4)
    assert np.bincount(changed["frames"])[7:].min() > 70
