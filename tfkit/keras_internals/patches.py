"""Ways to replace a method or an attribute of a Keras object."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any


def override(cls: Any, name: str, method: Callable[..., Any]) -> None:
    """Run `method(layer, overridden, ...)` in place of the class's method."""
    own = vars(cls).get(name)

    def overriding(layer: Any, /, *args: Any, **kwargs: Any) -> Any:
        overridden = own.__get__(layer) if own else getattr(super(cls, layer), name)
        return method(layer, overridden, *args, **kwargs)

    setattr(cls, name, overriding)


@contextlib.contextmanager
def patched(target: Any, name: str, value: Any) -> Iterator[None]:
    """Set an attribute for a while, unseen by Keras' tracking of attributes."""
    own = vars(target)
    before = {name: own[name]} if name in own else {}
    own[name] = value
    try:
        yield
    finally:
        del own[name]
        own.update(before)


@contextlib.contextmanager
def wrapping_calls(layers: Iterable[Any], wrapper: Callable[..., Any]) -> Iterator[None]:
    """Run `wrapper(layer, call, *args, **kwargs)` in place of each layer's `call`.

    Keras has no hooks with which to see or change what passes between the layers of a model.
    """
    with contextlib.ExitStack() as stack:
        for layer in {id(layer): layer for layer in layers}.values():
            call = functools.wraps(layer.call)(functools.partial(wrapper, layer, layer.call))
            stack.enter_context(patched(layer, "call", call))
        yield
