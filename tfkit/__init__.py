"""A TensorFlow and Keras 3 toolkit for sequence models.

Importing TensorFlow takes seconds, so what needs it is imported on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from tfkit import _lookups, _registration
from tfkit._version import __version__ as __version__
from tfkit.errors import (
    CheckError,
    DataError,
    DataWarning,
    DivergenceError,
    InputError,
    UsageError,
    WorkerError,
)
from tfkit.process import configure_process

if TYPE_CHECKING:
    from tfkit import addons, callbacks, layers, metrics, ops, pipelines, results
    from tfkit.api.compare import compare
    from tfkit.api.corpus import read_splits, validate_corpus
    from tfkit.api.run import Run, load
    from tfkit.api.training import train
    from tfkit.corpora.readers import register_reader
    from tfkit.inference.generation.conversation import Conversation
    from tfkit.recipes import register_recipe
    from tfkit.recipes.custom.base import CustomRecipe
    from tfkit.server.running import serve
    from tfkit.training.model import Model
    from tfkit.validation.datasets import validate
    from tfkit.validation.findings import Finding, Report

__all__ = [
    "CheckError",
    "Conversation",
    "CustomRecipe",
    "DataError",
    "DataWarning",
    "DivergenceError",
    "Finding",
    "InputError",
    "Model",
    "Report",
    "Run",
    "UsageError",
    "WorkerError",
    "addons",
    "callbacks",
    "compare",
    "configure_process",
    "layers",
    "load",
    "metrics",
    "ops",
    "pipelines",
    "read_splits",
    "register_reader",
    "register_recipe",
    "results",
    "serve",
    "train",
    "validate",
    "validate_corpus",
]
_HOMES = {
    "Conversation": "tfkit.inference.generation.conversation",
    "CustomRecipe": "tfkit.recipes.custom.base",
    "Finding": "tfkit.validation.findings",
    "Model": "tfkit.training.model",
    "Report": "tfkit.validation.findings",
    "Run": "tfkit.api.run",
    "compare": "tfkit.api.compare",
    "load": "tfkit.api.run",
    "read_splits": "tfkit.api.corpus",
    "register_reader": "tfkit.corpora.readers",
    "register_recipe": "tfkit.recipes",
    "serve": "tfkit.server.running",
    "train": "tfkit.api.training",
    "validate": "tfkit.validation.datasets",
    "validate_corpus": "tfkit.api.corpus",
}

_registration.announce_to_keras()


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    if name == "addons" and not _lookups.is_spelled_out():
        # Importing it changes Keras, which help(), hasattr() and `import *` must not do.
        return _lookups.UnusedModule("tfkit.addons", "TensorFlow Addons' names, for Keras 3.")
    if name in __all__:
        return importlib.import_module(f"tfkit.{name}")
    raise AttributeError(f"module 'tfkit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
