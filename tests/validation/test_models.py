import keras
import numpy as np
import pytest
import tensorflow as tf

import tfkit
from tests.validation.data import TAGS, WORDS, classified, dataset, only, replaced, spoken, tagged
from tfkit import validate

TRAIN = tagged(100)


def tagger(mask_zero=True):
    ids = keras.Input((None,), dtype="int64")
    x = tfkit.layers.BiLSTM(4)(tfkit.layers.Embedding(WORDS, 4, mask_zero, name="words")(ids))
    return tfkit.Model(ids, tfkit.layers.CRF(tags=TAGS)(x))


def stock_classifier(mask_zero=True):
    embedding = keras.layers.Embedding(WORDS, 4, mask_zero=mask_zero, name="words")
    return keras.Sequential([embedding, keras.layers.GRU(4), keras.layers.Dense(3)])


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.words = keras.layers.Embedding(WORDS, 4, name="words")
        self.kinds = keras.layers.Embedding(2, 4, name="kinds")

    def call(self, inputs):
        return self.words(inputs["ids"]) + self.kinds(inputs["kind"])[:, None]


def recogniser(head):
    frames = keras.Input((None, 3))
    x = keras.layers.Conv1D(4, 1, strides=3)(frames)
    if head:
        return tfkit.Model(frames, tfkit.layers.CTC(5)(x))
    model = keras.Model(frames, keras.layers.Dense(5)(x))
    model.compile("adam", keras.losses.CTC())
    return model


def test_clean_data_passes_and_the_model_is_left_as_it_was():
    model = tagger()
    before = model.get_weights()
    for data in (TRAIN, dataset(TRAIN), dataset(TRAIN).padded_batch(8)):
        assert validate(data, model=model).findings == []
    for old, new in zip(before, model.get_weights(), strict=True):
        np.testing.assert_array_equal(old, new)
    with pytest.raises(tfkit.DataError):
        model(np.array([[WORDS]]))


@pytest.mark.parametrize(("position", "bad"), [(0, -1), (77, 4294967295), (99, WORDS)])
@pytest.mark.parametrize(("build", "make"), [(tagger, tagged), (stock_classifier, classified)])
def test_founding_case_a_bad_id(build, make, position, bad):
    data = make(100)
    data[position][0][2] = bad
    found = only(validate(dataset(data).padded_batch(8), model=build()), "id-out-of-range")
    assert found.examples == (f"position {position}: {bad}",)
    assert "table 'words', which has 50 rows" in found.message


def test_each_field_is_held_to_its_own_table():
    data = [{"ids": x, "kind": np.int64(i % 2 + (i == 61))} for i, (x, _) in enumerate(TRAIN)]
    found = only(validate(dataset(data), model=Subclassed()), "id-out-of-range")
    assert (found.examples, "'kinds'" in found.message) == (("position 61: 2",), True)


def test_a_bad_id_in_a_sparse_bag():
    bags = tf.ragged.constant([[1, 2], [3], [4, 50]], tf.int64).to_sparse()
    ids = keras.Input((None,), dtype="int64", sparse=True)
    model = tfkit.Model(ids, tfkit.layers.Embedding(WORDS, 2)(ids))
    found = only(validate(tf.data.Dataset.from_tensor_slices(bags), model=model), "id-out-of-range")
    assert found.examples == ("position 2: 50",)


def test_labels_against_the_classes_and_the_heads_scheme():
    def with_tags(*tags):
        return dataset(replaced(TRAIN, 50, (np.arange(1, 7), np.array([*tags, 0, 0, 0, 0]))))

    found = only(validate(with_tags(0, 3), model=tagger()), "label-out-of-range")
    assert found.examples == ("position 50: 3",)
    only(validate(with_tags(0, 2), model=tagger()), "illegal-tags")
    assert only(validate(with_tags(0), model=tagger()), "length-mismatch").severity == "error"
    data = replaced(classified(100), 4, (np.arange(1, 7), np.int64(3)))
    only(validate(dataset(data), model=stock_classifier()), "label-out-of-range")


@pytest.mark.parametrize("head", [True, False])
def test_frames_left_after_striding(head):
    def with_frames(count):
        data = replaced(spoken(40), 30, (np.ones((count, 3)), np.array([1, 1, 2])))
        return dataset(data).map(lambda x, y: (tf.cast(x, tf.float32), y)).padded_batch(8)

    assert validate(with_frames(10), model=recogniser(head)).findings == []
    found = only(validate(with_frames(9), model=recogniser(head)), "ctc-infeasible")
    assert found.examples == ("position 30: 3 frames, and 4 are needed",)


def test_dtypes_and_shapes_against_the_inputs():
    floats = dataset(TRAIN).map(lambda x, y: (tf.cast(x, tf.float32) / 2, y))
    assert "'x' is float32" in only(validate(floats, model=tagger()), "model-input").examples[0]
    narrow = dataset([(x[:, :2], y) for x, y in spoken(20)])
    assert (
        "(None, None, 3)"
        in only(validate(narrow, model=recogniser(True)), "model-input").examples[0]
    )
    wrong_keys = dataset([{"words": x} for x, _ in TRAIN])
    found = only(validate(wrong_keys, model=Subclassed()), "model-input")
    assert found.examples == (
        "KeyError: Exception encountered when calling Subclassed.call(). ids",
    )


def test_a_sequence_too_long_for_a_fixed_input():
    model = keras.Sequential([keras.Input((9,), dtype="int64"), keras.layers.Embedding(WORDS, 2)])
    rows = [x for x, _ in TRAIN]
    assert validate(rows, model=model).findings == []
    found = only(validate(replaced(rows, 40, np.arange(1, 12)), model=model), "model-input")
    assert found.examples == ("position 40: 11 steps",)


@pytest.mark.parametrize(("build", "make"), [(tagger, tagged), (stock_classifier, classified)])
def test_padding_that_changes_the_output(build, make):
    assert validate(dataset(make(50)), model=build()).findings == []
    only(validate(dataset(make(50)), model=build(mask_zero=False)), "padding-leak")


def test_a_leak_that_zero_biases_would_hide():
    frames = keras.Input((None, 3))
    model = keras.Model(
        frames, keras.layers.GRU(4, return_sequences=True, go_backwards=True)(frames)[:, ::-1]
    )
    x = np.ones((1, 2, 3))
    np.testing.assert_allclose(
        model(x), model(np.pad(x, [(0, 0), (0, 3), (0, 0)]))[:, :2], atol=1e-6
    )
    only(validate([x for x, _ in spoken(20)], model=model), "padding-leak")
