"""What every public layer must do."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tfkit
from tests.support import MASKS, normal, randomise
from tfkit.layers import CRF, CTC, LSTM, BiLSTM, Embedding
from tfkit.layers.head import loss_of
from tfkit.ops.kernels import portable

LAYERS = {
    "LSTM": lambda **kw: LSTM(4, cell_clip=0.7, peepholes=True, return_sequences=True, **kw),
    "BiLSTM": lambda **kw: BiLSTM(4, cell_clip=0.7, **kw),
    "CRF": lambda **kw: CRF(tags=["O", "B-X", "I-X"], **kw),
    "CTC": lambda **kw: CTC(3, **kw),
    "Embedding": lambda **kw: Embedding(9, 4, mask_zero=True, **kw),
}
IDS = np.where(MASKS, np.random.default_rng(0).integers(1, 9, MASKS.shape), 0).astype("int32")
FEATURES = np.where(MASKS[..., None], normal(5, 5, 3), 0).astype("float32")

every_layer = pytest.mark.parametrize("name", LAYERS)


def inputs_for(name):
    return IDS if name == "Embedding" else FEATURES


def model_of(name, dtype="float32"):
    """The layer behind an input whose zeros are padding, with random weights."""
    if name == "Embedding":
        inputs = masked = keras.Input((None,), dtype="int32")
    else:
        inputs = keras.Input((None, 3), dtype="float64" if dtype == "float64" else "float32")
        masked = keras.layers.Masking(dtype=inputs.dtype)(inputs)
    return randomise(tfkit.Model(inputs, LAYERS[name](dtype=dtype)(masked)))


def loss(model, x):
    outputs = model(x)
    if head_loss := loss_of(outputs):
        rows = head_loss(tf.cast(IDS % 2, tf.int32))
        return tf.reduce_sum(tf.where(rows.counted, rows.values, 0))
    outputs = tf.cast(outputs, model.weights[0].dtype)
    return tf.reduce_sum(outputs * normal(*outputs.shape).astype(model.weights[0].dtype))


def loss_and_gradients(model, x):
    with tf.GradientTape() as tape:
        value = loss(model, x)
    return [value, *map(tf.convert_to_tensor, tape.gradient(value, model.trainable_weights))]


def test_every_public_layer_is_covered():
    assert set(LAYERS) == set(tfkit.layers.__all__)


@pytest.mark.masks
@every_layer
@pytest.mark.parametrize("reloaded", [False, True])
def test_padding_changes_nothing_and_the_mask_is_passed_on(name, reloaded, tmp_path):
    model, x = model_of(name), inputs_for(name)
    padded = model(x)
    if reloaded:
        model.save(tmp_path / "model.keras")
        model = keras.models.load_model(tmp_path / "model.keras")
        expected, padded = padded, model(x)
        np.testing.assert_array_equal(padded, expected)
    places = MASKS
    if name == "CTC":  # Labels come first in their row, and have no mask.
        places = np.sort(MASKS)[:, ::-1]
        assert getattr(padded, "_keras_mask", None) is None
        assert padded.numpy().any()
    else:
        np.testing.assert_array_equal(padded._keras_mask, MASKS)
    with portable():
        for row in np.flatnonzero(MASKS.any(axis=1)):
            alone = model(x[row, MASKS[row]][None])
            np.testing.assert_allclose(padded.numpy()[row, places[row]], alone[0], atol=1e-6)


@pytest.mark.masks
@every_layer
def test_what_padding_holds_reaches_no_gradient(name):
    layer, x = model_of(name).layers[-1], inputs_for(name)
    if name == "Embedding":
        with tf.GradientTape() as tape:
            vectors = layer(x)
            total = tf.boolean_mask(vectors, vectors._keras_mask)
        assert not tf.convert_to_tensor(tape.gradient(total, layer.embeddings))[0].numpy().any()
        return

    class Masked:
        weights = trainable_weights = layer.weights

        def __call__(self, x):
            return layer(x, mask=tf.constant(MASKS))

    poisoned = loss_and_gradients(Masked(), np.where(MASKS[..., None], x, np.nan))
    for got, expected in zip(poisoned, loss_and_gradients(Masked(), x), strict=True):
        np.testing.assert_array_equal(got, expected)


@every_layer
def test_config_round_trips(name):
    config = LAYERS[name](name="mine", dtype="mixed_bfloat16", trainable=False).get_config()
    assert getattr(tfkit.layers, name).from_config(config).get_config() == config


@every_layer
def test_gradients_equal_finite_differences(name):
    model, x = model_of(name, "float64"), inputs_for(name)
    with portable():
        _, *gradients = loss_and_gradients(model, x)
        for i, (weight, gradient) in enumerate(
            zip(model.trainable_weights, gradients, strict=True)
        ):
            direction, before = normal(*weight.shape, seed=i).astype(float), weight.numpy()
            ends = []
            for step in (1e-6, -1e-6, 0):
                weight.assign(before + step * direction)
                ends.append(float(loss(model, x)))
            slope = (ends[0] - ends[1]) / 2e-6
            np.testing.assert_allclose(np.sum(gradient * direction), slope, rtol=1e-5, atol=1e-7)


@every_layer
@pytest.mark.parametrize(("half", "tolerance"), [("float16", 0.01), ("bfloat16", 0.08)])
def test_mixed_precision_is_close_to_float32(name, half, tolerance):
    model, x = model_of(name, f"mixed_{half}"), inputs_for(name)
    assert model(x).dtype == ("int32" if name in ("CRF", "CTC") else half)
    expected = loss_and_gradients(model_of(name), x)
    for got, wanted in zip(loss_and_gradients(model, x), expected, strict=True):
        assert got.dtype == tf.float32
        np.testing.assert_allclose(got, wanted, atol=tolerance * max(1, np.abs(wanted).max()))


@every_layer
@pytest.mark.parametrize("jit_compile", [False, True])
def test_graph_and_xla_equal_eager(name, jit_compile):
    model, x = model_of(name), inputs_for(name)

    def run(x):
        return [model(x), *loss_and_gradients(model, x)]

    traced = tf.function(run, jit_compile=jit_compile)
    for got, expected in zip(traced(x), run(x), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-5)
