"""The parts of a model that a train step of our own needs."""

from typing import Any

import keras
import tensorflow as tf


def make_functional(subclass: type, base: type, functional_base: type) -> None:
    """Put `functional_base` in the place of `base` among the ancestors of `subclass`.

    Keras does this to a subclass that is given inputs and outputs, but it would rebase `base`
    itself, and with it every other subclassed model.
    """
    for cls in subclass.__mro__:
        if base in cls.__bases__ and cls is not functional_base:
            cls.__bases__ = tuple(functional_base if b is base else b for b in cls.__bases__)


def without_optionals(batch: Any) -> Any:
    """Keras sends an absent optional input through tf.data as an empty `Optional`."""
    absent = (tf.experimental.Optional, tf.OptionalSpec)
    return tf.nest.map_structure(lambda x: None if isinstance(x, absent) else x, batch)


def forward(model: keras.Model, x: Any, *, training: bool) -> Any:
    return model(x, training=training) if model._call_has_training_arg else model(x)


def call_compute_loss(model: keras.Model, *arguments: Any, training: bool) -> tf.Tensor:
    """Call `compute_loss`, whose overrides may or may not take `training`."""
    return model._compute_loss(*arguments, training=training)


def loss_tracker(model: keras.Model) -> keras.metrics.Mean:
    return model._loss_tracker
