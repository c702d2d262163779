"""The steps from a raw input to its result, which each kind of model fills in."""

import abc
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from tfkit.corpora.text import Line, Place, lines_or_errors
from tfkit.errors import InputError
from tfkit.inference.backend import Backend, Card
from tfkit.inference.results import Result

_NOT_TEXT = re.compile("[\ud800-\udfff]")

_PATH = re.compile(r"[\w.~+-]*([/\\][\w.+-]*)+")


def looks_like_a_path(argument: str) -> bool:
    return bool(_PATH.fullmatch(argument))


class Given(NamedTuple):
    """An input, with the place that its result or its error names."""

    place: Place
    value: Any

    def error(self, message: str) -> InputError:
        return Line(self.place, "").error(message)

    def text(self, value: Any, expected: str = "text") -> str:
        """Return `value`, a part of this input, if it is text."""
        if not isinstance(value, str):
            raise self.error(f"expected {expected}, and got {type(value).__name__}. Give a str.")
        if _NOT_TEXT.search(value):
            raise self.error("the text holds half of a character. Decode it as UTF-8.")
        return str(value)

    def fields(self, *keys: str) -> Mapping[str, Any]:
        """Return the input as a dict with some of `keys`. Any other value is the first key's."""
        if not isinstance(self.value, Mapping):
            return {keys[0]: self.value}
        if unknown := [key for key in self.value if key not in keys]:
            raise self.error(
                f"the key {unknown[0]!r} is not read. The keys are: {', '.join(keys)}."
            )
        return self.value


class Item(Protocol):
    """An input that has been checked, and is ready for the back end."""

    @property
    def size(self) -> int: ...


ItemT = TypeVar("ItemT", bound=Item)


class Predictor(abc.ABC, Generic[ItemT]):
    """It keeps no state between calls, so several threads may share one."""

    window_size: int  # The total size of the items that are held, to be sorted into batches.
    takes_blank_argument = False  # In a shell, that is mostly a variable that was never set.

    def __init__(self, backend: Backend, card: Card) -> None:
        self.backend, self.card = backend, card

    def is_one_input(self, value: Any) -> bool:
        """Whether `value` is an input itself, and not a collection of them."""
        return isinstance(value, str | bytes | Mapping | Given) or not isinstance(value, Iterable)

    def file_of_inputs(self, value: Any) -> Path | None:
        """The file or folder of inputs that `value` names, if it does."""
        return Path(value) if isinstance(value, os.PathLike) else None

    def names_file(self, argument: str) -> bool:
        """Whether an argument of the command is meant as a path, though it may not exist."""
        return os.path.exists(argument) or looks_like_a_path(argument)

    def read(self, path: Path) -> Iterable[Given | InputError]:
        """The inputs in a file of any format that this kind of model reads."""
        return self.read_lines(path)

    def read_lines(self, path: Path) -> Iterable[Given | InputError]:
        """An input for each line that is not blank, read once and as it comes."""
        for line in lines_or_errors(path, strip=False):
            if isinstance(line, InputError):
                yield line
            elif line.text.strip():
                yield self.typed_or_error(Given(*line))

    def typed(self, given: Given) -> Given:
        """The input that a line of text, or an argument of the command, stands for."""
        return given

    def typed_or_error(self, given: Given) -> Given | InputError:
        try:
            return self.typed(given)
        except InputError as error:
            return error

    def parts(self, given: Given) -> list[Given]:
        """What gets a result of its own in one input, such as each channel of a recording."""
        return [given]

    @abc.abstractmethod
    def prepare(self, given: Given) -> ItemT:
        """Check an input. A bad one raises `DataError`."""

    @abc.abstractmethod
    def answer(self, items: Sequence[ItemT]) -> Sequence[Result | InputError]:
        """Return a result for each item, in order."""
