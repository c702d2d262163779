"""Keeps tf.data's autotuner out of the passes that tfkit makes."""

import tensorflow as tf


def untuned(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Freeing an iterator can wait for the autotuner to wake, which takes up to a minute."""
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)
