"""From a call's arguments to a recipe, its config, and files that hold any records."""

import contextlib
import dataclasses
import itertools
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tfkit import extras
from tfkit.api.keywords import Data, PathLike, Settings
from tfkit.corpora.readers import json_line
from tfkit.corpora.split import Split
from tfkit.corpora.text import FROM_PYTHON, Place
from tfkit.errors import UsageError
from tfkit.recipes import get_recipe
from tfkit.runs import changes, settings, start_from
from tfkit.runs.folder import RunFolder, write_text
from tfkit.runs.trained import TrainedRun
from tfkit.tasks.config import Config
from tfkit.tasks.recipe import Recipe


@dataclasses.dataclass(frozen=True)
class Corpus:
    """The data arguments of a call, by the settings that they stand for."""

    paths: dict[str, list[PathLike]]
    records: dict[str, Iterable[Any]]

    @classmethod
    def of(cls, data: Data | None, **splits: Data | None) -> "Corpus":
        corpus = cls({}, {})
        for name, given in {"dir": data, **splits}.items():
            if isinstance(given, str | os.PathLike):
                corpus.paths[name] = [given]
            elif isinstance(given, Mapping) or not isinstance(given, Iterable | None):
                raise UsageError(
                    f"Expected a path or a list of records, and got {type(given).__name__}. Give "
                    "each split's list as train=, dev= or test=."
                )
            elif given is not None:
                corpus._add(name, given)
        if "dir" in corpus.records:
            if splits.get("train") is not None:
                raise UsageError("Records given as data= are train. Give either that or train=.")
            corpus.records["train"] = corpus.records.pop("dir")
        return corpus

    def _add(self, name: str, given: Iterable[Any]) -> None:
        """Several paths, such as a glob gives, or else records."""
        items = iter(given)
        first = list(itertools.islice(items, 1))
        if first and (isinstance(first[0], os.PathLike) or _is_a_path(first[0])):
            self.paths[name] = [*first, *items]
        else:
            self.records[name] = itertools.chain(first, items)

    def locations(self, file_of: Callable[[str], Path]) -> dict[str, list[PathLike]]:
        return self.paths | {name: [file_of(name)] for name in self.records}

    def json_lines(self, split: str, recipe: Recipe) -> Iterator[str]:
        for number, record in enumerate(self.records[split], start=1):
            place = Place(f"{split}{FROM_PYTHON}", number)
            yield json_line(recipe.self_contained(record), place).text + "\n"


def _is_a_path(item: Any) -> bool:
    return isinstance(item, str) and (
        os.path.exists(item) or bool(re.search(r"^\S*[/.]\S+$", item))
    )


@contextlib.contextmanager
def scratch_files() -> Iterator[Callable[[str], Path]]:
    """Give each split a file for its records, where no run folder keeps them."""
    with tempfile.TemporaryDirectory(prefix="tfkit-") as folder:
        yield lambda split: Path(folder).resolve() / f"{split}{FROM_PYTHON}"


@contextlib.contextmanager
def without_a_run(
    source: PathLike, corpus: Corpus, training: Settings, overrides: Settings | None
) -> Iterator[tuple[Recipe, Config]]:
    with scratch_files() as file_of:
        recipe, config = configure(source, corpus.locations(file_of), training, overrides)
        for split in corpus.records:
            write_text(file_of(split), corpus.json_lines(split, recipe))
        yield recipe, config


def split_to_score(
    run: TrainedRun, data: Data | None, split: str, *, as_predicted: bool = True
) -> tuple[str, Split[Any]]:
    """Return a name for the results, and the records of `data` or else of the run's own split."""
    if split not in ("test", "dev"):
        raise UsageError(f'The split is "test" or "dev"; got {split!r}.')
    if split == "dev" and data is not None:
        raise UsageError("Give --data or --split dev, not both.")
    if isinstance(data, str) and data in ("test", "dev") and not Path(data).exists():
        raise UsageError(f"There is no file {data}. For that split, give split={data!r}.")
    corpus = Corpus.of(None, records=data)
    with scratch_files() as file_of:
        for name in corpus.records:
            write_text(file_of(name), corpus.json_lines(name, run.recipe))
        files = list(map(Path, corpus.locations(file_of).get("records", [])))
        return run.split_to_score(files, split, as_predicted=as_predicted)


def config_file(source: PathLike) -> dict[str, Any] | None:
    """Return the settings in `source`, if it is a config file and not a recipe's name."""
    is_file = os.fspath(source).lower().endswith((".yaml", ".yml"))
    return settings.read_settings(Path(source)) if is_file else None


def configure(
    source: PathLike,
    locations: Settings,
    training: Settings,
    overrides: Settings | None,
    resumed: RunFolder | None = None,
) -> tuple[Recipe, Config]:
    """Combine a recipe's name or a config file, the arguments, and the settings, in that order.

    What they leave unsaid is as in `resumed`, or else as in the run that this one starts from.
    """
    extras.require_tensorflow("To train on a corpus or check one, tfkit")
    if not isinstance(source, str | os.PathLike):
        raise UsageError(f"Expected a recipe's name or a config file, and got {source!r}.")
    source = os.fspath(source)
    given = config_file(source) or {"recipe": source}
    if resumed and len(given) > 1:
        given = changes.edited_since(resumed, given, source)
    if "dir" in locations or "train" in locations:  # Another corpus replaces all of the config's.
        settings.override(given, {f"data.{key}": None for key in settings.LOCATIONS})
    sections = {"data": locations, "training": training}.items()
    flags = {f"{name}.{k}": v for name, x in sections for k, v in x.items() if v is not None}
    overrides = settings.dotted(overrides)
    settings.override(given, flags)
    settings.override(given, overrides)
    if "recipe" not in given:
        raise UsageError(f"{source} names no recipe. Add a line such as 'recipe: srl'.")
    recipe = get_recipe(given["recipe"])
    given["recipe"] = str(given["recipe"]).lower()
    if resumed:
        if (name := resumed.facts()["recipe"]) != given["recipe"]:
            raise UsageError(f"{resumed.path} is a run of {name}. Choose another --out.")
        given = settings.merged(
            settings.read_stored(resumed.config_file, recipe.config_type), given
        )
    if isinstance(earlier := given.get("training"), dict) and earlier.get("start_from"):
        path = earlier["start_from"] = Path(str(earlier["start_from"])).expanduser().resolve()
        if not resumed:
            given = settings.merged(start_from.inherited(path, given["recipe"], recipe), given)
    return recipe, settings.typed(given, recipe.config_type, source, flags | overrides)
