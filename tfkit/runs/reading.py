"""Reading some files into records, with an account of how each was understood."""

import collections
import dataclasses
import hashlib
import itertools
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tfkit.corpora.readers import get_reader
from tfkit.corpora.reading import Options, Reading
from tfkit.corpora.records import Records
from tfkit.corpora.split import FileAccount, Reason, Split, describe_files
from tfkit.corpora.text import FROM_PYTHON, Line, read_lines
from tfkit.errors import DataError, DataWarning
from tfkit.files import sha256
from tfkit.tasks.config import Config
from tfkit.tasks.recipe import Recipe

_RECORDS_COMPARED, _FEWEST_COMPARED = 10, 3
_LONGEST_SHOWN = 160
_FLAWED = Reason("flawed-row", "for a flaw in their lines")
Splits = dict[str, Split[Any]]


def read_parts(
    recipe: Recipe, config: Config, files: list[Path], name: str, **more_options: Any
) -> Splits:
    """Return the records as the split `name`, but for those that name another split."""
    parts: dict[str, Records[Any]] = collections.defaultdict(Records)
    files = files if config.data.reader else recipe.files_to_read(files, config)
    main = Split(files, parts[name])
    options = dataclasses.replace(Options.of(config.data.model_dump()), **more_options)
    depended_on: list[bytes] = []
    by_format = collections.defaultdict(list)
    openings: dict[tuple[str, ...], Path] = {}
    for file in files:
        reading = _reading(file, config, options, depended_on)
        opening: list[Any] = []
        try:
            for record in recipe.read(reading, config):
                opening += [record] * (len(opening) < _RECORDS_COMPARED)
                parts[record.split or name].append(record)
        except DataError as error:
            main.faults.append(str(error))
        else:
            _account_for(reading, opening[0].shown() if opening else None, main)
            _mention_another_version(file, opening, openings)
            by_format[reading.format].append(reading)
        depended_on += (sha256(path).encode() for path in reading.companions)
    _mention_side_files(list(by_format.values()), main)
    main = dataclasses.replace(main, digest=b"".join(depended_on))
    others = {x: dataclasses.replace(Split(files, parts[x]), digest=main.digest) for x in parts}
    return others | {name: main}


def _reading(file: Path, config: Config, options: Options, digests: list[bytes]) -> Reading:
    """A program's own records are no published corpus, so a flaw in one is an error."""
    if file.name.endswith(FROM_PYTHON):
        return Reading(file, options, lines=read_lines(file), strict=True)
    if not (name := config.data.reader):
        return Reading(file, options)

    def lines() -> Iterator[Line]:
        digest = hashlib.sha256()
        for line in get_reader(name).json_lines(file):
            digest.update(line.text.encode())
            yield line
        digests.append(digest.digest())
        reading.layout = f"the reader {name!r}"

    return (reading := Reading(file, options, lines=lines(), strict=True))


def _mention_side_files(by_format: list[list[Reading]], split: Split[Any]) -> None:
    """A corpus's folder often has lists of other things, whose names look like a corpus file's."""
    if not by_format or (len(by_format) == 1 and not split.faults):
        return
    main = max(by_format, key=lambda readings: sum(x.examples for x in readings))
    names = sorted({reading.path.name for reading in main})
    start, end = _common_start(names), _common_start(name[::-1] for name in names)[::-1]
    pattern = names[0] if len(names) == 1 else f"{start}*{end[end.find('.') :] * ('.' in end)}"
    # The pattern applies to the other splits too.
    pattern = re.sub(
        r"\**(train(ing)?|dev|valid(ation)?|test)\**", "*", pattern, flags=re.IGNORECASE
    )
    others = sorted({*split.files} - {reading.path for reading in main})
    if any(file.match(pattern) for file in others):
        pattern = "PATTERN"
    remedy = f'If it is no part of the corpus, choose the files with --set "data.files={pattern}".'
    if split.faults:
        split.faults[0] += f" {remedy}"
    else:
        message = f"{describe_files(others)} has another format than {main[0].path.name}. {remedy}"
        warnings.warn(message, DataWarning, stacklevel=2)


def _mention_another_version(file: Path, opening: list[Any], seen: dict[Any, Path]) -> None:
    """Corpora often come in several versions side by side, which begin with the same inputs."""
    inputs = tuple(record.groups[-1].partition("\n")[0] for record in opening)
    if len(inputs) >= _FEWEST_COMPARED and seen.setdefault(inputs, file) != file:
        message = (
            f"{file} begins with the same inputs as {seen[inputs].name}, and both are read. To "
            "read one version of the corpus, choose its files with data.files."
        )
        warnings.warn(message, DataWarning, stacklevel=2)


def _common_start(texts: Iterable[str]) -> str:
    columns = zip(*texts, strict=False)
    return "".join(x[0] for x in itertools.takewhile(lambda x: len({*x}) == 1, columns))


def _account_for(reading: Reading, first: str | None, split: Split[Any]) -> None:
    split.notes.update(reading.notes)
    split.ignored.update(reading.ignored, reading.aliases)
    for what, places in reading.amended.items():
        split.notes[what] += len(places)
        split.amended.setdefault(what, []).extend(places)
    if reading.flaws:
        split.removed.setdefault(_FLAWED, []).extend(map(str, reading.flaws))
    first = first and first[:_LONGEST_SHOWN] + "..." * (len(first) > _LONGEST_SHOWN)
    account = FileAccount([], reading.layout, reading.used, list(reading.ignored), first)
    if alike := next((x for x in split.readings if str(x) == str(account)), None):
        account = alike
    else:
        split.readings.append(account)
    account.files.append(reading.path.name)
