"""Reading one file: the settings that say how, and an account of how it was understood."""

import collections
import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

from tfkit.corpora.headers import heading
from tfkit.corpora.text import Line, Place, format_suffix, read_lines, readable_lines
from tfkit.errors import DataError, InputError
from tfkit.segmentation.splitter import Splitter

# A run keeps the version that it began with, since a corrected reading would change its data.
VERSION = 3
SAMPLE_LINES = 1000
_FLAWED_SHARE = 0.01
_FLAWS_BEFORE_GIVING_UP = 20
# A column's number, from 1 or back from -1, or its heading or JSON key.
Column = int | str
R = TypeVar("R")


@dataclasses.dataclass(frozen=True)
class Options:
    """The `data` settings that readers follow."""

    reading: int = VERSION
    format: str = "auto"
    separator: str | None = None
    columns: Mapping[str, Column] = dataclasses.field(default_factory=dict)
    ignore: Sequence[str] = ()
    scheme: str = "auto"
    labels: Sequence[str] | None = None
    offsets: str = "auto"
    # No setting. Where a trained run scores raw text, it splits that as it does to predict.
    splitter: Splitter | None = None
    # No setting. What a trained run is given may call a part by its own name, not the corpus's.
    takes_own_names: bool = False

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Options":
        known = {x.name: settings[x.name] for x in dataclasses.fields(cls) if x.name in settings}
        named = {"word": settings.get("word_column"), "tag": settings.get("column")}
        named |= {side: settings.get(side) for side in ("source", "target")}
        chosen = {role: column for role, column in named.items() if column is not None}
        known["columns"] = {**known.get("columns", {}), **chosen}
        return cls(**known)


class Reading:
    """`lines` are JSON lines that stand in for the file's. With `strict`, no row is left out.

    With `unlabelled`, the examples are to be predicted on, and need not have their answers.
    """

    def __init__(
        self,
        path: Path,
        options: Options | None = None,
        *,
        lines: Iterable[Line] | None = None,
        strict: bool = False,
        unlabelled: bool = False,
    ) -> None:
        self.path, self.suffix, self.options = path, format_suffix(path), options or Options()
        self.given_lines, self.is_strict = lines, strict
        self.is_unlabelled = unlabelled
        self.version = self.options.reading
        self.is_first_version = self.version == 1
        self.format = self.layout = ""
        self.used: dict[str, str] = {}  # The column or key that each part came from.
        self.ignored: dict[str, None] = {}
        self.unwanted = frozenset(map(heading, self.options.ignore))
        self.aliases: set[str] = set()  # What else `data.ignore` may call that which is ignored.
        self.companions: list[Path] = []  # Other files that its records depend on.
        self.notes: collections.Counter[str] = collections.Counter()  # What gives no example.
        self.flaws: list[InputError] = []  # The rows that were left out.
        self.amended: dict[str, list[str]] = {}  # What is not read as written, by kind.
        self.examples = 0

    @classmethod
    def of(cls, source: "Path | Reading") -> "Reading":
        return source if isinstance(source, Reading) else cls(source)

    def lines(self, *, strip: bool = True) -> Iterator[Line]:
        given = self.given_lines
        return read_lines(self.path, strip=strip) if given is None else iter(given)

    @functools.cached_property
    def sample(self) -> list[Line]:
        """The first lines that are not blank, from which the format is told."""
        if self.given_lines is not None:
            return []
        filled = (line for line in readable_lines(self.path) if line.text)
        return list(itertools.islice(filled, SAMPLE_LINES))

    @property
    def first(self) -> Line:
        return self.sample[0] if self.sample else Line(Place(str(self.path), 1), "")

    def mostly(self, fits: Callable[[str], object]) -> bool:
        return 2 * sum(bool(fits(line.text)) for line in self.sample) > len(self.sample)

    def ignore(self, names: Iterable[str], aliases: Iterable[str] = ()) -> None:
        self.ignored.update(dict.fromkeys(names))
        self.aliases.update(aliases)

    def amend(self, what: str, line: Line, detail: str) -> None:
        """Count and name something in an example that could not be taken as it was written."""
        self.amended.setdefault(what, []).append(f"{line.place}: {detail}")

    def refuse_to_guess(self, line: Line, message: str) -> None:
        """Stop where another reading is plausible, unless `data.format` has settled it."""
        if not self.is_first_version and self.options.format == "auto":
            raise DataError(f"{line.place}: {message}")

    @contextlib.contextmanager
    def row(self) -> Iterator[None]:
        """Leave out an example whose own lines are at fault. Too many of those are an error."""
        try:
            yield
        except InputError as error:
            if self.is_strict or self.is_first_version:
                raise
            self.flaws.append(error.with_traceback(None))
            if len(self.flaws) > max(_FLAWS_BEFORE_GIVING_UP, 10 * _FLAWED_SHARE * self.examples):
                raise self.flaws[0] from None

    def require_few_flaws(self) -> None:
        if len(self.flaws) > _FLAWED_SHARE * self.examples:
            raise self.flaws[0]


@dataclasses.dataclass(frozen=True)
class Format(Generic[R]):
    name: str  # As `data.format` gives it.
    description: str
    fits: Callable[[Reading], object]
    read: Callable[[Reading], Iterable[R]]
    since: int = 2  # The first version that tells it from a file.


def read_as(formats: Sequence[Format[R]], reading: Reading) -> Iterator[R]:
    """Read the file in the format that the settings name, or else in the first that fits."""
    if reading.path.is_fifo():  # Its start is read twice.
        raise DataError(f"{reading.path} is a pipe, which cannot be read twice. Save it to a file.")
    chosen = choose(formats, reading)
    reading.format, reading.layout = chosen.name, chosen.description
    try:
        for record in chosen.read(reading):
            reading.examples += 1
            yield record
    except DataError:
        reading.require_few_flaws()  # The rows that were left out may be the cause.
        raise
    reading.require_few_flaws()


def choose(formats: Sequence[Format[R]], reading: Reading) -> Format[R]:
    name = reading.options.format if reading.given_lines is None else "jsonl"
    if name != "auto":
        return next(x for x in formats if x.name == name)
    return next(x for x in formats if x.since <= reading.options.reading and x.fits(reading))


def always(reading: Reading) -> bool:
    return True


def never(reading: Reading) -> bool:
    return False
