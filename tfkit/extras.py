"""Errors that say how to install what is missing."""

import contextlib
import importlib.util
import sys
from collections.abc import Iterator

from tfkit.errors import UsageError


def has_tensorflow() -> bool:
    """The distribution in `runtime` comes without it."""
    return bool(sys.modules.get("tensorflow") or importlib.util.find_spec("tensorflow"))


def require_tensorflow(what: str) -> None:
    if not has_tensorflow():
        raise UsageError(
            f"{what} needs TensorFlow, which is not installed. Without it, tfkit only predicts "
            "with an export that was made with --format onnx. For all of tfkit, make another "
            "environment, and run this in the clone: pip install ."
        )


def how_to_install(extra: str) -> str:
    target = f"--editable '.[{extra}]'" if has_tensorflow() else f"'./runtime[{extra}]'"
    return f"Run this in the clone: pip install {target}"


@contextlib.contextmanager
def needing(extra: str, what: str) -> Iterator[None]:
    """Explain an import in the block that fails for lack of the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f"{what} needs {error.name}, which is not installed. {how_to_install(extra)}"
        ) from None
