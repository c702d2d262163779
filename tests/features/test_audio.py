import numpy as np
import pytest
import tensorflow as tf

from tests.sounds import spoken, tone
from tests.support import normal
from tfkit.features import augmentation, silence
from tfkit.features.level import levelled
from tfkit.features.log_mel import LogMel

LOG_MEL = LogMel(16000, 40)


def features_of(sound):
    return LOG_MEL(tf.constant([sound], tf.float32), tf.constant([len(sound)]))[0][0].numpy()


def test_neither_padding_nor_loudness_changes_the_features():
    sound = spoken("abc")[:-37]
    batch = np.full((2, 20000), np.nan, "float32")
    batch[0, : len(sound)], batch[1] = sound / 100, normal(20000)
    features, frames = LOG_MEL(tf.constant(batch), tf.constant([len(sound), 20000]))
    assert frames.numpy().tolist() == [80, 125]
    np.testing.assert_allclose(features[0, :80], features_of(sound), atol=2e-3)
    assert not features[0, 80:].numpy().any()


def test_silence_has_finite_features():
    np.testing.assert_allclose(features_of(np.zeros(800)), 0, atol=1e-4)


@pytest.mark.parametrize("new", [3, 6, 9])
def test_resampling_time_equals_resizing_an_image(new):
    features = normal(1, 10, 2)
    got = augmentation.resample_time(features, tf.constant([6]), tf.constant([new]))
    expected = tf.image.resize(features[:, :6, :, None], (new, 2), "nearest")[..., 0]
    np.testing.assert_allclose(got, np.pad(expected, [(0, 0), (0, 10 - new), (0, 0)]), atol=1e-5)


@pytest.mark.parametrize("factor", [0.8, 1.0, 1.25])
def test_scaling_frequencies_moves_a_tone_to_where_the_scaled_tone_is(factor):
    filters = tf.signal.linear_to_mel_weight_matrix(40, 8001, 16000, 20, 8000).numpy()
    moved = augmentation.scale_frequencies(filters[None, [2000]], tf.constant([factor]), LOG_MEL)
    centre = np.average(np.arange(40), weights=moved[0, 0])
    expected = np.average(np.arange(40), weights=filters[round(2000 * factor)])
    assert centre == pytest.approx(expected, abs=0.1)


def test_a_change_of_tone_is_one_smooth_curve_and_one_factor_a_row():
    levels = tf.ones([2000, 1, 40]) * [[[0.0], [1.0]]]
    changed = augmentation.change_tone(levels, 0.1, [1, 2]).numpy()
    curves, factors = changed[:, 0], changed[:, 1] - changed[:, 0]
    assert np.ptp(factors, axis=1).max() < 1e-5
    assert (factors.min(), factors.max()) == pytest.approx((0.9, 1.1), abs=1e-3)
    assert curves.mean(axis=1).std() == pytest.approx(0.1, rel=0.05)
    assert 0 < np.diff(curves).std() < 0.3 * curves.std()
    np.testing.assert_array_equal(augmentation.change_tone(levels, 0.0, [1, 2]), levels)


def test_a_change_of_pitch_shows_in_its_bands():
    features = features_of(np.r_[tone(500, 0.3), tone(3000, 0.3)] + 0.01 * normal(9600))
    change = features[35:55].mean(axis=0) - features[5:25].mean(axis=0)
    low, high = (np.abs(LOG_MEL.centres() - hertz).argmin() for hertz in (500, 3000))
    assert change[low] < -1.5
    assert change[high] > 1.5


def test_random_spans_keep_to_their_limits_and_counts():
    limits, counts = tf.fill([2000], 60), tf.fill([2000], 0.5)
    hidden = augmentation.random_spans(100, limits, counts, 10, [1, 2]).numpy()
    assert not hidden[:, 60:].any()
    assert hidden.sum(axis=1).max() == 10
    assert hidden.sum(axis=1).mean() == pytest.approx(0.5 * 5, rel=0.1)


@pytest.mark.parametrize("noise", [0, 0.001])
def test_silence_around_speech_leaves_its_features_and_its_level_alone(noise):
    sound = (spoken("abc") + 0.01).astype("float32")
    longer = noise * normal(len(sound) + 160_000)
    longer[80_000:-80_000] = sound
    inside = slice(502, 498 + len(sound) // 160)
    np.testing.assert_allclose(features_of(longer)[inside], features_of(sound)[2:-2], atol=0.02)
    whole_clip = LogMel(16000, 40, "clip")(tf.constant([longer]), tf.constant([len(longer)]))[0]
    assert np.abs(whole_clip[0, inside] - features_of(sound)[2:-2]).mean() > 0.5

    alone, padded = (levelled(x[None], tf.constant([len(x)]), 160)[0] for x in (sound, 99 * longer))
    assert np.std(padded[80_000:-80_000]) == pytest.approx(np.std(alone), rel=0.01)


def test_added_noise_is_as_far_below_the_clip_as_promised_and_silence_is_shared():
    sound, random = spoken("abc").astype("float32"), np.random.default_rng(0)
    starts = [np.flatnonzero(silence.with_silence(sound, 900, False, random))[0] for _ in range(99)]
    assert min(starts) < 100 < 800 < max(starts) <= 900
    added = [silence.with_silence(sound, 0, True, random) - sound for _ in range(99)]
    decibels = [20 * np.log10(sound.std() / x.std()) for x in added if x.any()]
    assert 14 < min(decibels) < 20
    assert 45 < max(decibels) < 51
    seconds = np.array([silence.draw_seconds(0.25, random) for _ in range(4000)])
    assert (seconds.mean(), np.mean(seconds == 0)) == pytest.approx((0.25, 0.5), rel=0.12)
