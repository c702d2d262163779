import numpy as np
import pytest
import tensorflow as tf

import tfkit
from tfkit.pipelines import bucket, verify_splits


def rows(start, stop):
    return tf.data.Dataset.range(start, stop).map(lambda n: (tf.fill([n % 5 + 1], n + 1), n % 2))


@pytest.mark.filterwarnings("error::tfkit.DataWarning")
def test_distinct_splits_pass_and_are_counted_in_examples():
    splits = {"dev": rows(40, 50).padded_batch(4), "train": rows(0, 40)}
    assert verify_splits(splits) == {"train": 40, "dev": 10}


@pytest.mark.parametrize(
    ("dev", "cause"),
    [
        (rows(40, 80).filter(lambda x, y: y > 1).padded_batch(2), r"all 40 removed by filter\(\)"),
        (
            rows(40, 49).padded_batch(10, drop_remainder=True),
            "all 9 removed by drop_remainder=True",
        ),
        (rows(40, 49).skip(9).shuffle(2), r"all 9 removed by skip\(\)"),
        (rows(0, 0), "its source has no elements"),
        ([], "it has no examples"),
    ],
)
def test_founding_case_an_empty_split_says_what_emptied_it(dev, cause):
    with pytest.raises(tfkit.DataError, match=f"The dev split is empty: {cause}"):
        verify_splits({"train": rows(0, 40), "dev": dev})


@pytest.mark.parametrize(
    "test",
    [
        rows(0, 40).shuffle(40),
        rows(0, 10).padded_batch(3),
        bucket(rows(0, 10), lambda x, y: tf.size(x), batch_size=4),
    ],
    ids=["shuffled", "padded", "bucketed"],
)
def test_founding_case_a_split_that_repeats_train_is_refused(test):
    with pytest.raises(
        tfkit.DataError, match=r"(\d+) of the \1 examples in test are also in train"
    ):
        verify_splits({"train": rows(0, 40), "test": test})


def test_a_few_repeats_are_a_warning_with_their_count():
    with pytest.warns(tfkit.DataWarning, match="3 of the 23 examples in dev"):
        verify_splits({"train": rows(0, 40), "dev": rows(37, 60)})


def test_every_bad_split_is_reported_at_once():
    with pytest.raises(tfkit.DataError, match=r"(?s)dev split is empty.*test split never ends"):
        verify_splits({"train": rows(0, 4), "dev": rows(0, 0), "test": rows(4, 8).repeat()})


def test_python_examples_are_compared_by_value():
    train = [{"words": ["a", "b"], "x": np.ones(2)}, {"words": ["c"], "x": np.ones(2)}]
    with pytest.raises(tfkit.DataError, match="1 of the 1"):
        verify_splits({"train": train, "dev": [{"x": np.ones(2), "words": ["c", ""]}]})
    assert (
        verify_splits({"train": train, "dev": [{"words": ["c"], "x": np.arange(2.0)}]})["dev"] == 1
    )
