"""What a layer holds, and how it is called."""

import itertools
import warnings
from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf
from keras.src.backend.common.global_state import get_global_attribute
from keras.src.models.functional import Functional

_ITEMS_SEARCHED = 100  # A layer's attribute may be a vocabulary.


def all_layers(model: keras.Model) -> list[keras.layers.Layer]:
    return list(model._flatten_layers())


def all_operations(model: keras.Model) -> list[keras.Operation]:
    """Return its layers, and the bare ops between those of a functional model."""
    layers = all_layers(model)
    return layers + [op for x in layers if isinstance(x, Functional) for op in x.operations]


def mask_of(tensor: Any) -> tf.Tensor | None:
    return getattr(tensor, "_keras_mask", None)


def warn_of_bare_variables(model: keras.layers.Layer) -> None:
    """Name each trainable `tf.Variable` that a layer holds, and that Keras 3 does not list."""

    def variables_in(value: Any, depth: int = 3) -> Iterator[tf.Variable]:
        if isinstance(value, tf.Variable):
            yield value
        elif isinstance(value, tf.Module):
            yield from value.variables
        elif depth and isinstance(value, list | tuple | dict):
            items = value.values() if isinstance(value, dict) else value
            for item in itertools.islice(items, _ITEMS_SEARCHED):
                yield from variables_in(item, depth - 1)

    for layer in all_layers(model):
        is_stock = type(layer).__module__.startswith(("keras.", "tfkit."))
        if not layer.trainable or (is_stock and not isinstance(layer, keras.Model)):
            continue
        for name, value in list(vars(layer).items()):
            for variable in () if name.startswith("_self_") else variables_in(value):
                if variable.trainable and all(w._value is not variable for w in model.weights):
                    warnings.warn(
                        f"{type(layer).__name__}.{name} holds the tf.Variable "
                        f"'{variable.name.removesuffix(':0')}', which Keras 3 leaves out of "
                        "trainable_variables and of saved weights, so it will not train. Make it "
                        "with self.add_weight or keras.Variable.",
                        stacklevel=1,  # From one place, so that each is shown once.
                    )


def training_by_name(
    layer: keras.layers.Layer, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return a call's arguments with `training` as a keyword, and None as the caller's mode.

    Keras 3 fails on it by position, and takes None to end training mode for the layers after.
    """
    parameters = layer._call_signature.parameters if hasattr(layer, "_call_signature") else {}
    names = [name for name, x in parameters.items() if x.kind is x.POSITIONAL_OR_KEYWORD]
    if "training" in names[: len(args)] and len(args) <= len(names):
        first = names.index("training")
        moved = dict(zip(names[first:], args[first:], strict=False))
        if moved.keys().isdisjoint(kwargs):
            args, kwargs = args[:first], kwargs | moved
    if kwargs.get("training") is None and ("training" in kwargs or "training" in names):
        caller = get_global_attribute("current_call_ctx")
        if caller is not None and (training := caller.get_value("training")) is not None:
            kwargs = kwargs | {"training": training}
    return args, kwargs
