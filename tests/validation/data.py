"""Clean data for each kind of task, in which a test can plant one fault."""

import numpy as np
import tensorflow as tf

TAGS = ["O", "B-X", "I-X"]
WORDS = 50


def tagged(count, seed=0, lengths=(6, 10)):
    random, examples = np.random.default_rng(seed), []
    for _ in range(count):
        size = random.integers(*lengths)
        tags, start = np.zeros(size, np.int64), random.integers(size - 1)
        tags[start : start + 2] = 1, 2
        examples.append((random.integers(1, WORDS, size), tags))
    return examples


def spoken(count, seed=0):
    """Frames of 3 features, and labels from 1 to 4."""
    random = np.random.default_rng(seed)
    return [
        (random.normal(size=(random.integers(24, 30), 3)), random.integers(1, 5, 1 + i % 4))
        for i in range(count)
    ]


def classified(count, seed=0, classes=(0, 1, 2)):
    random = np.random.default_rng(seed)
    return [(ids, np.int64(random.choice(classes))) for ids, _ in tagged(count, seed)]


def dataset(examples):
    """Tuples or dicts of arrays, whose first axes vary."""

    def stacked(*values):
        if np.ndim(values[0]) == 0:
            return np.array(values)
        return tf.RaggedTensor.from_row_lengths(np.concatenate(values), list(map(len, values)))

    fields = tf.nest.map_structure(stacked, *examples)
    return tf.data.Dataset.range(len(examples)).map(
        lambda i: tf.nest.map_structure(lambda field: tf.gather(field, i), fields)
    )


def replaced(examples, position, example):
    return [*examples[:position], example, *examples[position + 1 :]]


def only(report, code):
    """The one finding of the report, which has this code."""
    assert [found.code for found in report.findings] == [code], str(report)
    return report.findings[0]
