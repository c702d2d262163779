"""Answering any number of inputs in order, in batches and in constant memory."""

import contextlib
import os
import threading
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tfkit.corpora.text import FROM_PYTHON, STANDARD_INPUT, Place, read_text
from tfkit.errors import DataError, InputError
from tfkit.inference.predictor import Given, Item, Predictor
from tfkit.inference.results import Result

READ_AHEAD = 1024
_SECONDS_TO_STOP = 0.2
Prepared = Item | InputError
IsFull = Callable[[int, int], bool]  # Of a window, from its items' number and total size.


class Argument(NamedTuple):
    """One of the command's inputs: a path, "-" for standard input, or else text."""

    text: str
    is_document: bool = False  # Whether a file is one input, and not one on each line.


def stream(
    predictor: Predictor[Any], inputs: Iterable[Any], read_ahead: int = READ_AHEAD
) -> Generator[Result | InputError, None, None]:
    """Yield each input's result, or its error. A file stands for the inputs in it."""

    def is_full(count: int, size: int) -> bool:
        return count > read_ahead or size >= predictor.window_size

    may_wait = not isinstance(inputs, Collection) or any(map(_is_pipe, inputs))
    windows = _as_they_come if may_wait and read_ahead else _windows
    with contextlib.closing(windows(_prepared(predictor, inputs), is_full)) as found:
        for window in found:
            answers = iter(predictor.answer([x for x in window if not isinstance(x, InputError)]))
            yield from (x if isinstance(x, InputError) else next(answers) for x in window)


def _is_pipe(value: Any) -> bool:
    if isinstance(value, Argument):
        value = Path(STANDARD_INPUT if value.text == "-" else value.text)
    return (
        isinstance(value, os.PathLike)
        and os.path.exists(value)
        and not (os.path.isfile(value) or os.path.isdir(value))
    )


def _prepared(predictor: Predictor[Any], inputs: Iterable[Any]) -> Iterator[Prepared]:
    for number, value in enumerate(inputs, start=1):
        for given in _expanded(predictor, value, number):
            if isinstance(given, InputError):
                yield given
                continue
            try:
                yield from map(predictor.prepare, predictor.parts(given))
            except DataError as error:
                yield _as_input_error(error, str(given.place))


def _expanded(predictor: Predictor[Any], value: Any, number: int) -> Iterable[Given | InputError]:
    """Return the inputs that one value stands for."""
    place = Place(f"inputs{FROM_PYTHON}", number)
    if isinstance(value, Argument):
        if value.is_document:
            return _in_file(Path(STANDARD_INPUT if value.text == "-" else value.text), _whole)
        if value.text == "-":
            return _in_file(Path(STANDARD_INPUT), predictor.read_lines)
        place = Place("input", number)
        if not (value.text.strip() or predictor.takes_blank_argument):
            return [Given(place, "").error("there is no word here. Give an input, or a file.")]
        text = value.text.encode(errors="replace").decode()  # Its bytes need not be UTF-8.
        if not predictor.names_file(value.text):
            return [predictor.typed_or_error(Given(place, text))]
        value = Path(value.text)
    if path := predictor.file_of_inputs(value):
        return _in_file(path, predictor.read)
    return [value if isinstance(value, Given) else Given(place, value)]


def _whole(path: Path) -> list[Given]:
    """Line endings stay as they are, so that offsets count the file's own characters."""
    return [Given(Place(str(path), 1), read_text(path, newline=""))]


def _in_file(
    path: Path, read: Callable[[Path], Iterable[Given | InputError]]
) -> Iterator[Given | InputError]:
    try:
        if not os.path.exists(path):
            raise DataError(
                f"{path}: there is no such file. Check the path, or, if this is text to answer, "
                "give it on standard input."
            )
        inside = iter(read(path))
        if (first := next(inside, None)) is None:
            raise DataError(f"{path} holds nothing to predict on. Check the file.")
        yield first
        yield from inside
    except DataError as error:
        yield _as_input_error(error, str(path))


def _as_input_error(error: DataError, place: str) -> InputError:
    return error if isinstance(error, InputError) else InputError(str(error), place)


def _size(item: Prepared) -> int:
    return 0 if isinstance(item, InputError) else item.size


def _windows(items: Iterator[Prepared], is_full: IsFull) -> Generator[list[Prepared], None, None]:
    window, size = [], 0
    for item in items:
        window.append(item)
        if is_full(len(window), size := size + _size(item)):
            yield window
            window, size = [], 0
    if window:
        yield window


def _as_they_come(
    items: Iterator[Prepared], is_full: IsFull
) -> Generator[list[Prepared], None, None]:
    """Yield whatever has arrived, so that no input waits for a later one.

    Only a thread can wait for the next input while this one answers the last.
    """
    changed = threading.Condition()
    window: list[Prepared] = []
    size, is_over = 0, False
    failures: list[BaseException] = []

    def has_room() -> bool:
        return is_over or not is_full(len(window), size)

    def has_news() -> bool:
        return is_over or bool(window)

    def read() -> None:
        nonlocal size, is_over
        try:
            for item in items:
                with changed:
                    window.append(item)
                    size += _size(item)
                    changed.notify()
                    changed.wait_for(has_room)
                    if is_over:
                        return
        except BaseException as error:
            error.add_note("tfkit reads ahead on another thread. read_ahead=0 turns that off.")
            failures.append(error)
        finally:
            with changed:
                is_over = True
                changed.notify()

    reader = threading.Thread(target=read, name="tfkit-read-ahead", daemon=True)
    reader.start()
    try:
        while True:
            with changed:
                changed.wait_for(has_news)
                arrived, window, size = window, [], 0
                changed.notify()
            if not arrived:
                break
            yield arrived
    finally:
        with changed:
            is_over = True
            changed.notify()
        # If it still ran as Python exits, it could abort the process. It may be waiting, though.
        reader.join(_SECONDS_TO_STOP)
    if failures:
        raise failures[0]
