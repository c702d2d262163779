import keras
import numpy as np
import pytest
import tensorflow as tf

import tfkit
from tests.support import normal, python, randomise, succeeds
from tests.training.scenarios import IDS, TAGS, WEIGHTS, dense, embedded
from tfkit.layers import CRF, BiLSTM, Embedding
from tfkit.ops.kernels import portable

X, Y = normal(8, 3), normal(8, 1, seed=1)


def state_of(model):
    return [v.numpy() for v in (*model.weights, *model.optimizer.variables)]


def cross_entropy(**options):
    return keras.losses.SparseCategoricalCrossentropy(from_logits=True, **options)


@pytest.mark.masks
@pytest.mark.parametrize(
    ("loss", "weights"),
    [
        (cross_entropy(), None),
        (cross_entropy(ignore_class=1), WEIGHTS),
        (cross_entropy(reduction="sum"), WEIGHTS),
        (cross_entropy(reduction="mean_with_sample_weight"), np.abs(normal(7, 6))),
        (lambda y, logits: keras.ops.mean((logits - y[..., None]) ** 2, axis=-1), None),
    ],
)
def test_on_one_device_the_update_is_that_of_keras(loss, weights):
    results = []
    for kind in (tfkit.Model, keras.Model):
        ids, x = embedded()
        model = randomise(kind(ids, keras.layers.Dense(3, activity_regularizer="l2")(x)))
        model.compile(keras.optimizers.SGD(0.1), loss)
        results.append([model.train_on_batch(IDS, TAGS, weights), *model.get_weights()])
        if weights is WEIGHTS:  # Keras needs to be told that they are by row.
            weights = np.tile(WEIGHTS[:, None], 6)
    for got, expected in zip(*results, strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-6)


def test_a_large_models_compiled_update_is_that_of_keras():
    results = []
    for kind in (tfkit.Model, keras.Model):
        inputs = keras.Input((3,))
        model = randomise(kind(inputs, keras.layers.Dense(60_000)(inputs)))
        model.compile(keras.optimizers.AdamW(0.1, global_clipnorm=0.01, epsilon=1e-4), "mse")
        model.fit(X, normal(8, 60_000), epochs=3, shuffle=False, verbose=0)
        results.append(model.get_weights()[0])
    np.testing.assert_allclose(*results, atol=1e-5)


def test_a_head_trains_on_the_mean_over_rows_that_are_not_empty_however_they_are_batched():
    ids, x = embedded()
    model = randomise(tfkit.Model(ids, CRF(3, name="crf")(x)))
    model.compile("adam")
    with portable():
        each = model.get_layer("crf").log_likelihood(model.layers[1](IDS), TAGS).numpy()
        for size in (2, 7):
            got = model.evaluate(IDS, TAGS, batch_size=size, verbose=0)
            np.testing.assert_allclose(got, -each.sum() / 6, rtol=1e-6)


@tf.custom_gradient
def spoil_gradient(x, poison):
    return tf.identity(x), lambda upstream: (upstream * poison, None)


class Spoiler(keras.layers.Layer):
    """The loss stays finite, and the gradient is multiplied by `poison`."""

    def __init__(self):
        super().__init__()
        self.poison = tf.Variable(1.0, trainable=False)

    def call(self, x):
        return spoil_gradient(x, tf.where(tf.reduce_max(x) > 100, self.poison, 1.0))


@pytest.fixture(scope="module", params=[False, True], ids=["graph", "XLA"])
def spoilable(request):
    spoiler = Spoiler()
    model = dense(1, keras.layers.Dense(3), spoiler, keras.layers.BatchNormalization())
    optimizer = keras.optimizers.AdamW(use_ema=True)
    model.compile(optimizer, "mse", metrics=["mae"], jit_compile=request.param)
    return model, spoiler


@pytest.mark.parametrize("poison", [None, np.nan, 1e30], ids=["loss", "gradient", "its square"])
def test_a_bad_step_changes_no_weight_slot_or_statistic_and_is_counted(spoilable, poison):
    model, spoiler = spoilable
    randomise(model).skipped_steps = 0
    spoiler.poison.assign(poison or 1.0)
    bad = X * (1e4 if poison else np.nan)
    model.train_on_batch(X, Y)
    before = state_of(model)
    assert model.train_on_batch(bad, Y, return_dict=True)["skipped_steps"] == 1
    np.testing.assert_equal(state_of(model), before)

    expected = model.train_on_batch(X, Y, return_dict=True)
    for variable, value in zip((*model.weights, *model.optimizer.variables), before, strict=True):
        variable.assign(value)
    epoch = model.fit(np.r_[X, bad], np.r_[Y, Y], batch_size=8, shuffle=False, verbose=0).history
    assert epoch == {"loss": [expected["loss"]], "mae": [expected["mae"]], "skipped_steps": [2]}


def test_float16_overflow_lowers_the_scale_and_is_no_failure():
    ids, x = embedded()
    model = tfkit.Model(ids, CRF(3, dtype="mixed_float16")(BiLSTM(3, dtype="mixed_float16")(x)))
    model.compile(keras.optimizers.LossScaleOptimizer(keras.optimizers.Adam(0.05), 2.0**22))
    history = model.fit(IDS, TAGS, epochs=20, verbose=0).history
    assert model.optimizer.dynamic_scale.numpy() < 2.0**22
    assert history["skipped_steps"][-1] == 0
    assert history["loss"][-1] < history["loss"][0]


def test_gradient_accumulation_on_one_device_equals_one_large_batch():
    weights = []
    for steps, size in [(2, 4), (None, 8)]:
        model = randomise(dense())
        model.compile(keras.optimizers.SGD(0.1, gradient_accumulation_steps=steps), "mse")
        model.fit(X, Y, batch_size=size, shuffle=False, verbose=0)
        weights.append(model.get_weights()[0])
    np.testing.assert_allclose(*weights, atol=1e-6)


class Subclassed(tfkit.Model):
    def __init__(self):
        super().__init__()
        self.embedding, self.crf = Embedding(9, 4, mask_zero=True), CRF(3)

    def call(self, ids):
        return self.crf(self.embedding(ids))


class Wired(tfkit.Model):
    def __init__(self):
        ids, x = embedded()
        super().__init__(ids, CRF(3)(x))


class OwnLoss(Subclassed):
    def compute_loss(self, x, y, y_pred, sample_weight):
        return 2 * super().compute_loss(x, y, y_pred, sample_weight)


@pytest.mark.parametrize("run_eagerly", [False, True])
def test_every_way_to_make_a_model_trains_in_one_process(run_eagerly):
    for kind in (Wired, Subclassed, OwnLoss):
        model = kind()
        model.compile(keras.optimizers.Adam(0.1), run_eagerly=run_eagerly)
        losses = model.fit(IDS, TAGS, epochs=3, verbose=0).history["loss"]
        assert losses[-1] < losses[0]
        np.testing.assert_allclose(
            losses[0], np.log(3) * 23 / 6 * (1 + (kind is OwnLoss)), rtol=0.05
        )
        assert hasattr(model, "output_names") == (kind is Wired)


@pytest.mark.slow
def test_a_tagger_fits_saves_loads_in_a_new_process_and_fits_again(tmp_path):
    ids, x = embedded()
    model = tfkit.Model(ids, CRF(3)(BiLSTM(3)(x)))
    model.compile("adam", metrics=[tfkit.metrics.SpanF1(["O", "B-A", "I-A"])])
    model.train_on_batch(IDS, TAGS)
    model.save(tmp_path / "tagger.keras")
    expected = np.transpose([model.train_on_batch(IDS, TAGS) for _ in range(2)]).ravel()
    script = f"""
import tfkit, keras, numpy as np
model = keras.models.load_model({str(tmp_path / "tagger.keras")!r})
assert isinstance(model, tfkit.Model)
x, y = np.array({IDS.tolist()}), np.array({TAGS.tolist()})
history = model.fit(x, y, epochs=2, verbose=0).history
print(*history["loss"], *history["span_f1"])
"""
    got = list(map(float, succeeds(python("-c", script)).split()))
    np.testing.assert_allclose(got, expected, rtol=1e-5)


def test_a_dataset_of_many_shapes_and_two_losses_is_traced_once():
    traces = []

    class Counting(tfkit.Model):
        def train_step(self, data):
            traces.append(data)
            return super().train_step(data)

    inputs = keras.Input((None, 1))
    model = Counting(inputs, [keras.layers.Dense(1)(inputs) for _ in range(2)])
    model.compile("sgd", "mse")
    data = tf.data.Dataset.range(1, 6).map(lambda n: tf.ones((n, n, 1))).map(lambda x: (x, (x, x)))
    model.fit(data, shuffle=False, verbose=0)
    assert len(traces) == 1


@pytest.mark.parametrize(
    ("head", "loss", "message"),
    [
        (True, "mse", "has its own loss"),
        (False, None, "There is no loss"),
        (False, {"x": "mse"}, "keys"),
    ],
)
def test_a_wrong_loss_is_explained(head, loss, message):
    ids, x = embedded()
    model = tfkit.Model(ids, CRF(3)(x) if head else x)
    model.compile("sgd", loss)
    with pytest.raises(ValueError, match=message):
        model.fit(IDS, TAGS, verbose=0)


def test_empty_data_is_refused_before_a_step():
    model = dense()
    model.compile("sgd", "mse")
    empty = tf.data.Dataset.from_tensor_slices((X, Y)).batch(9, drop_remainder=True)
    with pytest.raises(tfkit.DataError, match="validation data is empty: all 8 removed by drop_"):
        model.fit(X, Y, validation_data=empty, verbose=0)
    with pytest.raises(tfkit.DataError, match="training data is empty"):
        model.fit(X[:0], Y[:0], verbose=0)
    assert model.optimizer.iterations.numpy() == 0
