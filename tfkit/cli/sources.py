"""What `tfkit validate` takes besides a recipe: a function of the user's, or TFRecord files."""

import importlib
import re
import runpy
import sys
import traceback
from pathlib import Path
from typing import Any

from tfkit.corpora.discovery import files_under, find_splits
from tfkit.errors import DataError, UsageError

_FUNCTION = re.compile(r"([\w.]+|.+\.py):(\w+)")
_TFRECORD = re.compile(r"\.tfrec(ords?)?(-\d+(-of-\d+)?)?(\.gz)?$", re.I)


def is_function(source: str) -> bool:
    return bool(_FUNCTION.fullmatch(source))


def is_tfrecord(path: Path) -> bool:
    return bool(_TFRECORD.search(path.name))


def call(source: str) -> Any:
    """The result of `module:function` or `file.py:function`, found from the working folder."""
    module, _, name = source.rpartition(":")
    sys.path.insert(0, str(Path(module).parent if module.endswith(".py") else Path()))
    try:
        is_file = module.endswith(".py")
        names = runpy.run_path(module) if is_file else vars(importlib.import_module(module))
        if callable(function := names.get(name)):
            return function()
    except Exception as error:  # The user's code may raise anything.
        frames = traceback.extract_tb(error.__traceback__)[1:]
        own = [f for f in frames if not f.filename.startswith(("<", sys.prefix, sys.base_prefix))]
        place = f"{own[-1].filename}:{own[-1].lineno}" if own else source
        kind = DataError if own else UsageError
        raise kind(f"{place}: {type(error).__name__}: {error}. Correct it.") from error
    raise UsageError(f"{module} has no function {name}. Check the name.")


def tfrecord_splits(source: Path, named: dict[str, Path | None]) -> dict[str, list[Path]]:
    """A file is train, and a folder's files are split by their names."""
    given = {name: files_under(path, is_tfrecord) for name, path in named.items() if path}
    return find_splits(source, is_tfrecord) | given


def load_model(source: str) -> Any:
    import keras

    if is_function(source):
        model = call(source)
    else:
        try:
            model = keras.models.load_model(source, compile=False)
        except (OSError, TypeError, ValueError) as error:
            raise UsageError(
                f"--model {source} cannot be loaded. Give a .keras file of stock and tfkit layers, "
                "or a module:function that returns the model."
            ) from error
    if not isinstance(model, keras.Model):
        raise UsageError(f"{source} returned {type(model).__name__}. Return a Keras model.")
    return model
