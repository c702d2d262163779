"""Restoring a `tf.train.Checkpoint` into Keras 3's layers."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import keras
import tensorflow as tf
from keras.src.backend.common.global_state import get_global_attribute, set_global_attribute
from keras.src.backend.common.variables import initialize_all_variables

from tfkit.keras_internals.patches import override

_Class = TypeVar("_Class", bound=type)


def restorable(cls: _Class) -> _Class:
    """Make `tf.train.Checkpoint` cover all the weights of a class of layers, as in Keras 2.

    Keras 3 leaves out what a layer holds in a list or a dict. And while it builds a model by
    tracing, its variables have no value, so a restore that waits for one fails and is swallowed.
    """
    override(cls, "_handle_deferred_dependencies", _restore_at_once)
    override(cls, "_trackable_children", _children_with_items)
    override(cls, "_post_build", _restore_items)
    return cls


@contextlib.contextmanager
def all_layers_restorable() -> Iterator[None]:
    """Have stock layers too take a restore that waits, during the block."""
    name, cls = "_handle_deferred_dependencies", keras.layers.Layer
    with contextlib.ExitStack() as stack:
        if name not in vars(cls):
            override(cls, name, _restore_at_once)
            stack.callback(delattr, cls, name)
        yield


def _restore_at_once(layer: Any, restore: Callable[..., None], name: str, trackable: Any) -> None:
    if not layer._deferred_dependencies.get(name):
        return restore(name, trackable)
    scopes = {scope: get_global_attribute(scope) for scope in ("stateless_scope", "autocast_scope")}
    try:
        for scope in scopes:
            set_global_attribute(scope, None)
        initialize_all_variables()
        with tf.init_scope():
            return restore(name, trackable)
    finally:
        for scope, value in scopes.items():
            set_global_attribute(scope, value)


def _items_of(layer: Any) -> dict[str, Any]:
    """The layers and variables in its lists and dicts, by path."""
    return {
        ".".join(map(str, (name, *path))): item
        for name in layer._tracked
        if name not in ("_inbound_nodes", "_outbound_nodes")
        for path, item in keras.tree.flatten_with_path(vars(layer).get(name))
        if isinstance(item, keras.layers.Layer | keras.Variable | tf.Variable)
    }


def _children_with_items(
    layer: Any, children: Callable[..., Any], save_type: str = "checkpoint", **kwargs: Any
) -> dict[str, Any]:
    return {
        **children(save_type, **kwargs),
        **(_items_of(layer) if save_type == "checkpoint" else {}),
    }


def _restore_items(layer: Any, post_build: Callable[[], None]) -> None:
    post_build()
    if vars(layer).get("_self_unconditional_deferred_dependencies"):
        for name, item in _items_of(layer).items():
            layer._handle_deferred_dependencies(name, item)
