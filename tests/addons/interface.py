"""A description of a package's names and signatures, made alike for Addons and for tfkit."""

import inspect
import types

REPLACED = ["layers", "rnn", "seq2seq", "text"]
EXPLAINED = ["activations", "callbacks", "image", "losses", "metrics", "optimizers"]


def public_names(module):
    return [
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and not isinstance(value, types.ModuleType)
    ]


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [(p.name, p.kind.name, None if p.default is p.empty else repr(p.default)) for p in found]


def describe(thing):
    """Its module and its parameters, and for a class, those of the methods that it defines."""
    if not inspect.isclass(thing):
        return {"module": thing.__module__, "": parameters(thing)}
    if issubclass(thing, tuple):
        return {"module": thing.__module__, "": thing._fields}
    methods = {
        name: parameters(method) if inspect.isfunction(method) else None
        for name, method in vars(thing).items()
        if not name.startswith("_") or name == "__init__"
    }
    return {"module": thing.__module__, **methods}
