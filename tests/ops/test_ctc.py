import itertools

import numpy as np
import pytest
import tensorflow as tf

from tests.oracles import ctc as oracle
from tests.support import normal
from tfkit import DataError
from tfkit.inference.speech.alignment import align
from tfkit.ops import ctc_decode, ctc_loss


def with_gradient(function, logits, *arguments, **options):
    logits = tf.constant(logits)
    with tf.GradientTape() as tape:
        tape.watch(logits)
        loss = function(logits, *arguments, **options)
        weighted = loss * tf.range(1, len(logits) + 1, dtype=loss.dtype)
    return loss.numpy(), tape.gradient(weighted, logits).numpy()


def tensorflow_loss(logits, labels, frames, lengths):
    sparse = tf.RaggedTensor.from_tensor(labels.astype("int32"), lengths).to_sparse()
    frames = frames.astype("int32")
    return tf.nn.ctc_loss(sparse, logits, None, frames, logits_time_major=False, blank_index=0)


@pytest.mark.parametrize("blank", [0, 1, -1])
@pytest.mark.parametrize("scale", [1, 1e4])
def test_loss_equals_enumeration_for_every_label_and_length(blank, scale):
    logits = normal(5, 3, scale=scale)
    symbols = [c for c in range(3) if c != blank % 3]
    texts = [text for n in range(5) for text in itertools.product(symbols, repeat=n)]
    cases = list(itertools.product(range(6), texts))
    totals = [oracle.labellings(logits[:frames], blank % 3) for frames in range(6)]
    got = ctc_loss(
        np.tile(logits, (len(cases), 1, 1)),
        [[*text, *[-7] * (4 - len(text))] for _, text in cases],
        [frames for frames, _ in cases],
        [len(text) for _, text in cases],
        blank=blank,
    )
    expected = [-totals[frames][text] for frames, text in cases]
    assert 0 < np.isinf(expected).sum() < len(cases)
    np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("steps", "classes", "longest"), [(200, 29, 60), (150, 4300, 20)])
def test_loss_and_gradient_equal_tensorflows(steps, classes, longest):
    random = np.random.default_rng(0)
    arguments = (
        random.integers(1, classes, (4, longest)),
        random.integers(2 * longest, steps + 1, 4),
        random.integers(1, longest + 1, 4),
    )
    logits = normal(4, steps, classes, scale=2)
    loss, gradient = with_gradient(ctc_loss, logits, *arguments)
    expected = with_gradient(tensorflow_loss, logits.astype(float), *arguments)
    np.testing.assert_allclose(loss, expected[0], rtol=1e-5)
    np.testing.assert_allclose(gradient, expected[1], atol=2e-4)


@pytest.mark.long_rows
def test_5000_frames_stay_accurate():
    arguments = np.random.default_rng(0).integers(1, 6, (1, 300)), np.r_[5000], np.r_[300]
    logits = normal(1, 5000, 6, scale=3)
    loss, gradient = with_gradient(ctc_loss, logits, *arguments)
    expected = with_gradient(tensorflow_loss, logits.astype(float), *arguments)
    np.testing.assert_allclose(loss, expected[0], rtol=1e-5)
    np.testing.assert_allclose(gradient, expected[1], atol=5e-3)


@pytest.mark.masks
def test_an_utterance_has_the_same_loss_alone_and_padded_with_nan():
    logits = normal(2, 9, 4)
    logits[0, 5:] = np.nan
    loss, gradient = with_gradient(ctc_loss, logits, [[1, 2, 99], [3, 3, 1]], [5, 9], [2, 3])
    alone = with_gradient(ctc_loss, logits[:1, :5], [[1, 2]], [5], [2])
    np.testing.assert_allclose(loss[0], alone[0][0], rtol=1e-6)
    np.testing.assert_allclose(gradient[0], np.pad(alone[1][0], [(0, 4), (0, 0)]), atol=1e-6)


def test_an_impossible_label_has_infinite_loss_and_zero_gradient():
    loss, gradient = with_gradient(ctc_loss, normal(2, 2, 3), [[1, 1], [1, 2]], [2, 2], [2, 2])
    assert loss[0] == np.inf
    assert not gradient[0].any()
    assert np.isfinite(loss[1])
    assert gradient[1].all()


def test_a_forbidden_class_leaves_the_gradient_finite():
    logits = normal(1, 4, 3)
    logits[0, 1, 1] = logits[0, 2, 0] = -np.inf
    loss, gradient = with_gradient(ctc_loss, logits, [[1, 2]], [4], [2])
    np.testing.assert_allclose(loss, -oracle.labellings(logits[0])[1, 2], rtol=1e-5)
    assert np.isfinite(gradient).all()


def test_nan_in_a_real_frame_is_not_hidden():
    logits = normal(1, 4, 3)
    logits[0, 1, 2] = np.nan
    assert np.isnan(ctc_loss(logits, [[1]], [4], [1]))


@pytest.mark.parametrize(("rows", "steps", "longest"), [(0, 3, 2), (2, 0, 0), (2, 3, 0)])
def test_empty_axes(rows, steps, longest):
    logits, frames = np.zeros((rows, steps, 3), "float32"), np.full(rows, steps)
    loss = ctc_loss(logits, np.ones((rows, longest), int), frames, 0 * frames)
    np.testing.assert_allclose(loss, frames * np.log(3), rtol=1e-6)
    for width in (1, 3):
        assert ctc_decode(logits, frames, beam_width=width)[0].shape == (rows, steps)


@pytest.mark.parametrize(
    ("labels", "frames", "lengths", "message"),
    [
        ([[1, 3]], [4], [2], "Label 3 is not one of the 3 CTC classes"),
        ([[0, 1]], [4], [2], "Label 0 .* or is the blank"),
        ([[-1, 1]], [4], [2], "Label -1"),
        ([[1, 2]], [5], [2], "logit_lengths holds 5, and the padded length is 4"),
        ([[1, 2]], [4], [3], "label_lengths holds 3"),
    ],
)
def test_bad_labels_and_lengths_are_refused(labels, frames, lengths, message):
    arguments = [tf.constant(x) for x in (normal(1, 4, 3), labels, frames, lengths)]
    with pytest.raises(DataError, match=message):
        ctc_loss(*arguments)


def test_under_bare_xla_a_bad_label_gives_nan():
    compiled = tf.function(ctc_loss, jit_compile=True)
    loss = compiled(normal(2, 4, 3), np.array([[1, 3], [1, 2]]), np.r_[4, 4], np.r_[2, 2])
    np.testing.assert_array_equal(np.isnan(loss), [True, False])


@pytest.mark.parametrize("blank", [0, 1, -1])
def test_greedy_reads_the_best_path_and_a_wide_beam_equals_exhaustive_search(blank):
    logits, frames = normal(24, 5, 3), np.arange(24) % 6
    rows = [row[:n] for row, n in zip(logits, frames, strict=True)]
    padded = np.where((np.arange(5) < np.c_[frames])[..., None], logits, np.nan)
    totals = [oracle.labellings(row, blank % 3) for row in rows]
    expected = {
        1: [oracle.collapse(row.argmax(axis=1), blank % 3) for row in rows],
        100: [max(total, key=total.get) for total in totals],
    }
    assert expected[1] != expected[100]
    for width, texts in expected.items():
        labels, lengths = ctc_decode(padded, frames, blank=blank, beam_width=width)
        assert lengths.numpy().tolist() == list(map(len, texts))
        assert labels.numpy().tolist() == [[*t, *[blank % 3] * (5 - len(t))] for t in texts]


@pytest.mark.parametrize("labels", [(), (1,), (1, 1), (2, 1, 2), (1, 1, 2, 2)])
@pytest.mark.parametrize("seed", range(3))
def test_alignment_is_the_best_path_that_spells_the_labels(labels, seed):
    logits = normal(6, 3, seed=seed)
    spelling = {path: p for path, p in oracle.paths(logits) if oracle.collapse(path) == labels}
    path = np.zeros(6, int)
    for label, frames in zip(labels, align(oracle.log_softmax(logits), labels), strict=True):
        path[frames] = label
    assert tuple(path) == max(spelling, key=spelling.get)


def test_aligning_an_impossible_label_is_an_error():
    with pytest.raises(ValueError, match="No path of 2 frames"):
        align(oracle.log_softmax(normal(2, 3)), [1, 1])
