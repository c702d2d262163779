"""Keras' random generators and other global state."""

import contextlib
from collections.abc import Iterator

import keras
from keras.src.backend.common.global_state import get_global_attribute, set_global_attribute
from keras.src.random.seed_generator import global_seed_generator

from tfkit.keras_internals.layers import all_layers


def seeds_of(model: keras.Model) -> list[keras.Variable]:
    """The states of its layers' random generators, and of Keras' own."""
    generators = [g for layer in all_layers(model) for g in layer._seed_generators]
    return [g.state for g in dict.fromkeys([*generators, global_seed_generator()])]


@contextlib.contextmanager
def global_state_kept() -> Iterator[None]:
    """Put back this thread's Keras seed, seed generator and dtype policy after the block."""
    names = ("global_random_seed", "global_seed_generator", "dtype_policy")
    before = {name: get_global_attribute(name) for name in names}
    try:
        yield
    finally:
        for name, value in before.items():
            set_global_attribute(name, value)
