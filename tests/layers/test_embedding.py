from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest
import tensorflow as tf

import tfkit
from tfkit.layers import Embedding

TABLE = np.arange(10, dtype="float32").reshape(5, 2)
BAGS = tf.ragged.constant([[1, 2, 2], [], [4]])
bad_ids = pytest.mark.parametrize("bad", [-1, 5, 4294967295, 4294967296])


def table(**options):
    layer = Embedding(5, 2, name="words", **options)
    layer.build()
    layer.set_weights([TABLE])
    return layer


def model_of(layer, kind=tfkit.Model, **input_options):
    ids = keras.Input((None,), dtype="int64", **input_options)
    return kind(ids, layer(ids))


def message(bad):
    return f"Id {bad} is outside the embedding table 'words', which has 5 rows"


@bad_ids
@pytest.mark.parametrize("form", [tf.identity, tf.RaggedTensor.from_tensor, tf.sparse.from_dense])
def test_founding_case_a_bad_id_is_an_error_with_the_id_and_the_size(bad, form):
    with pytest.raises(tfkit.DataError, match=message(bad)):
        table()(form(tf.constant([[1, bad]], tf.int64)))


@bad_ids
@pytest.mark.parametrize("jit_compile", [False, True])
def test_the_unknown_row_is_read_if_asked(bad, jit_compile):
    layer = table(mask_zero=True, on_invalid="unknown")
    rows = tf.function(layer, jit_compile=jit_compile)(tf.constant([3, bad], tf.int64))
    np.testing.assert_array_equal(rows, TABLE[[3, 1]])


@pytest.mark.parametrize("jit_compile", [False, True])
def test_a_model_reports_a_bad_id_in_every_loop_and_changes_nothing(jit_compile):
    model = model_of(table())
    model.compile("sgd", "mse", jit_compile=jit_compile)
    assert model.jit_compile == jit_compile
    x, y = np.array([[1, 4294967295]]), np.zeros((1, 2, 2))
    for call in (model.fit, model.evaluate, lambda x, y, verbose: model.predict(x, verbose=0)):
        with pytest.raises(tfkit.DataError, match=message(4294967295)):
            call(x, y, verbose=0)
    np.testing.assert_array_equal(model.get_weights()[0], TABLE)


def test_a_stock_model_gives_up_xla_to_keep_the_check():
    model = model_of(table(), keras.Model)
    with pytest.warns(UserWarning, match="jit_compile"):
        model.compile(jit_compile=True)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[7\].*which has 5 rows"):
        model.predict(np.array([[7]]), verbose=0)


def test_bare_xla_which_cannot_raise_gives_nan_and_not_another_row():
    rows = tf.function(table(), jit_compile=True)(tf.constant([3, 7]))
    np.testing.assert_array_equal(rows, [TABLE[3], [np.nan, np.nan]])


@pytest.mark.parametrize(("combiner", "divisor"), [("sum", 1), ("mean", 3), ("sqrtn", 3**0.5)])
@pytest.mark.parametrize("kind", ["ragged", "sparse"])
def test_bags(combiner, divisor, kind):
    model = model_of(table(combiner=combiner), **{kind: True})
    bags = tf.cast(BAGS, tf.int64)
    got = model(bags if kind == "ragged" else bags.to_sparse())
    assert model.output_shape == (None, 2)
    np.testing.assert_allclose(
        got, [TABLE[[1, 2, 2]].sum(0) / divisor, [0, 0], TABLE[4]], rtol=1e-6
    )


@pytest.mark.masks
def test_a_sequence_of_bags_masks_the_empty_ones():
    bags = tf.ragged.constant([[[1, 0, 3], [0]], [[2]]])
    ids = keras.Input((None, None), dtype="int32", ragged=True)
    got = tfkit.Model(ids, table(mask_zero=True)(ids))(bags)
    np.testing.assert_array_equal(got, [[TABLE[[1, 3]].mean(0), [0, 0]], [TABLE[2], [0, 0]]])
    assert got._keras_mask.numpy().tolist() == [[True, False], [True, False]]


@pytest.mark.parametrize("dtype", ["float32", "mixed_float16"])
@pytest.mark.parametrize("ids", [tf.constant([[1, 2, 2, 4]]), BAGS], ids=["dense", "bags"])
def test_the_gradient_is_sparse(ids, dtype):
    layer = table(dtype=dtype)
    with tf.GradientTape() as tape:
        vectors = layer(ids)
    assert tape.gradient(vectors, layer.embeddings).indices.numpy().tolist() == [1, 2, 2, 4]


def test_float_ids_keep_their_value_under_mixed_precision():
    layer = Embedding(5000, 2, dtype="mixed_bfloat16")
    np.testing.assert_array_equal(layer(np.float32([4097])), layer(np.int32([4097])))


def test_founding_case_rows_never_trained_serve_on_ten_threads(tmp_path):
    model = model_of(table())
    model.compile("sgd", "mse")
    model.fit(np.array([[1]]), np.zeros((1, 1, 2)), verbose=0)
    model.export(tmp_path / "served", verbose=False)
    served = tf.saved_model.load(tmp_path / "served")
    ids = [0, 2, 3, 4] * 10
    with ThreadPoolExecutor(10) as pool:
        rows = list(pool.map(lambda i: served.serve(tf.constant([[i]], tf.int64))[0, 0], ids))
    np.testing.assert_array_equal(rows, TABLE[ids])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"4294967295.*5 rows"):
        served.serve(tf.constant([[4294967295]], tf.int64))


def test_pretrained_vectors_fill_the_rows_of_their_words(tmp_path):
    (tmp_path / "glove.txt").write_text("cat 0.5 -1\nemu 7 7\nthe 2 3e-1\n")
    layer = table()
    assert layer.load_vectors(tmp_path / "glove.txt", ["", "?", "the", "dog", "cat"]) == 2
    expected = [TABLE[0], TABLE[1], [2, 0.3], TABLE[3], [0.5, -1]]
    np.testing.assert_allclose(layer(np.arange(5)), expected)
    with pytest.raises(tfkit.DataError, match="none of the vocabulary's words"):
        layer.load_vectors(tmp_path / "glove.txt", list("abcde"))
