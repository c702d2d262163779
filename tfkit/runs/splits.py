"""From a config's data section to checked splits of records."""

import collections
import dataclasses
import difflib
import functools
import hashlib
import itertools
import logging
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tfkit.corpora.discovery import IsCorpusFile, files_under, find_splits, split_named
from tfkit.corpora.headers import heading
from tfkit.corpora.json_objects import is_json_lines
from tfkit.corpora.readers import get_reader
from tfkit.corpora.reading import Options
from tfkit.corpora.records import Records
from tfkit.corpora.split import Split, describe_files
from tfkit.display import MOST_EXAMPLES, counted
from tfkit.errors import DataError, DataWarning, UsageError
from tfkit.files import sha256
from tfkit.runs.reading import Splits, read_parts
from tfkit.tasks.config import Config
from tfkit.tasks.recipe import Recipe, Vocabularies
from tfkit.validation.findings import Finding, Report, summarise

_log = logging.getLogger(__name__)
SPLITS = ("train", "dev", "test")
REPLAYED = "-replayed"  # After a split's name, it names the records taken from an earlier run.


def load_splits(recipe: Recipe, config: Config) -> Splits:
    """As `read_splits`, but there must be a train split, and no malformed file."""
    splits = read_splits(recipe, config)
    if "train" not in splits:
        raise DataError(
            f"{config.data.dir} has {' and '.join(splits)} files but none with 'train' in its "
            "name. Name the files with --train, --dev and --test."
        )
    require_well_formed(*splits.values())
    return splits


def with_replayed(
    recipe: Recipe, config: Config, splits: Splits, file_of: Callable[[str], Path]
) -> Splits:
    """Add to train and dev the records that were kept from the run that this one started from."""
    fields = type(config.data).model_fields
    usual = {key: fields[key].default for key in config.data.layout_keys}
    # Records have been replayed since version 2, and must go on being read as they were.
    data = config.data.model_copy(update=usual | {"reading": max(config.data.reading, 2)})
    splits, plain = dict(splits), config.model_copy(update={"data": data})
    for name in ("train", "dev"):
        if (file := file_of(name + REPLAYED)).is_file() and file.stat().st_size:
            require_well_formed(more := read_split(recipe, plain, [file], name))
            own, records = splits[name], recipe.within_limits(more, name, config).records
            joined = Records(itertools.chain(own.records, records))
            digest = own.digest + sha256(file).encode()
            splits[name] = dataclasses.replace(
                own, records=joined, digest=digest, replayed=len(records)
            )
    return splits


def require_well_formed(*splits: Split[Any]) -> None:
    if faults := [fault for split in splits for fault in split.faults]:
        raise DataError("\n".join(_first(faults)))


def read_splits(recipe: Recipe, config: Config) -> Splits:
    """Train, dev and, if there is one, test. No limit applies to test, which is scored whole."""
    data, kinds = config.data, corpus_files(recipe, config)
    if data.dir is None and data.train is None:
        raise UsageError("There is no training data. Give --data FOLDER or --train FILE.")
    recipe.check(config)
    files: dict[str, list[Path]] = {}
    for folder in data.paths("dir"):
        for name, found in find_splits(folder, *kinds, version=data.reading).items():
            files.setdefault(name, []).extend(found)
    for name in SPLITS:
        if paths := data.paths(name):
            files[name] = [file for path in paths for file in files_under(path, *kinds)]
        if twice := [x for x, n in collections.Counter(files.get(name, [])).items() if n > 1]:
            raise UsageError(f"{twice[0]} is given twice for {name}. Give it once.")
    if data.files:
        _mention_lost_splits(config, set(files))
    if "train" not in files:
        return {
            name: read_split(recipe, config, files[name], name) for name in SPLITS if name in files
        }

    parts = read_parts(recipe, config, files.pop("train"), "train")
    splits = {name: recipe.usable(part) for name, part in parts.items() if name not in files}
    splits |= {name: read_split(recipe, config, found, name) for name, found in files.items()}
    _mention_idle_names(config, [*parts.values(), *splits.values()])
    if "dev" not in splits:
        splits["train"], splits["dev"] = splits["train"].hold_out(data.dev_fraction, data.reading)
    for name in ("train", "dev"):
        splits[name] = recipe.within_limits(splits[name], name, config)
    for name in parts.keys() & files.keys():
        replaced = len(parts[name].records)
        splits["train"].notes[f"marked {name}, which other files replace"] = replaced
    return {name: splits[name] for name in SPLITS if name in splits}


def _mention_lost_splits(config: Config, found: set[str]) -> None:
    names = (split_named(x.name) for folder in config.data.paths("dir") for x in folder.glob("*"))
    if lost := sorted(set(filter(None, names)) - found):
        message = (
            f"data.files matches no file of {' or '.join(lost)}. Widen it, if they are wanted."
        )
        warnings.warn(message, DataWarning, stacklevel=2)


def _mention_idle_names(config: Config, splits: Sequence[Split[Any]]) -> None:
    """A misspelt name in `data.ignore` would leave its column in use."""
    ignored = {heading(name) for split in splits for name in split.ignored}
    idle = [x for x in Options.of(config.data.model_dump()).ignore if heading(x) not in ignored]
    if idle and not any(split.faults for split in splits):
        used = [x.used for split in splits for x in split.readings]
        known = ignored | {heading(name) for x in used for name in (*x, *x.values())}
        close = difflib.get_close_matches(heading(idle[0]), known - {heading(idle[0])}, 1, 0.8)
        message = (
            f"data.ignore has {', '.join(map(repr, idle))}, but these files have nothing of that "
            "name that can be left out. "
            + (f"Did you mean {close[0]}?" if close else "Correct the name, or remove it.")
        )
        warnings.warn(message, DataWarning, stacklevel=2)


def corpus_files(recipe: Recipe, config: Config) -> list[IsCorpusFile]:
    """Every recipe reads JSON lines, but beside its usual files those may be something else."""
    if pattern := config.data.files:
        return [lambda path: path.match(pattern)]
    if config.data.reader:
        return [get_reader(config.data.reader).is_corpus_file]
    return [functools.partial(recipe.is_corpus_file, version=config.data.reading), is_json_lines]


def read_split(
    recipe: Recipe, config: Config, files: list[Path], name: str, **more_options: Any
) -> Split[Any]:
    """The usable records of the files, or of their part that is marked `name` if there is one."""
    parts = read_parts(recipe, config, files, name, **more_options)
    split = parts.pop(name)
    if split.records:
        split.notes.update({f"marked {other}": len(part.records) for other, part in parts.items()})
    else:
        records = Records(itertools.chain(*(part.records for part in parts.values())))
        split = dataclasses.replace(split, records=records)
    return recipe.usable(split)


def validate(
    recipe: Recipe,
    config: Config,
    splits: Splits,
    known: Vocabularies | None = None,
    doubts: Sequence[Finding] = (),
) -> tuple[Vocabularies, Report]:
    """Return what is learnt from train before the first step, and the checks' findings.

    `known` are the vocabularies of the run that this one starts from. `doubts` arose in reading.
    """
    from tfkit.validation.corpora import Batching, validate_corpus  # It imports TensorFlow.

    vocabularies, plan, data = {}, None, config.data
    if "train" in splits and splits["train"].records:
        learn = recipe.vocabularies if known is None else functools.partial(recipe.grown, known)
        vocabularies = learn(splits["train"].records, config)
        filled = (name for name in ("train", "dev") if splits[name].records)
        found = {x: recipe.lengths(splits[x].records, config, vocabularies) for x in filled}
        if lengths := {name: x for name, x in found.items() if x is not None}:
            rows, replicas = data.most_rows(len(splits["train"].records)), config.training.replicas
            vocabularies = recipe.with_lengths(vocabularies, lengths["train"], config)
            fitted = vocabularies.get("buckets")
            plan = Batching(lengths, data.boundaries, rows, data.max_tokens, replicas, fitted)
    # What this train lacks, the earlier run may have learnt.
    expected = recipe.expected_findings | ({"unseen-labels", "unknown-words"} if known else set())
    own = [*doubts]
    own += (x for name, split in splits.items() for x in recipe.findings(split, name, config))
    report = validate_corpus(
        splits, recipe.fields, plan, max_overlap=data.max_overlap, expected=expected, own=own
    )
    for name, split in splits.items():
        report.splits[name] |= _how_it_was_made(split)
    return vocabularies, report


def require_ok(report: Report) -> None:
    for found in summarise(report.findings):
        if found.severity == "warning":
            _log.warning("%s", found)
    if not report.ok:
        raise DataError("\n".join(str(f) for f in report.findings if f.severity == "error"))


def log_splits(splits: Splits) -> None:
    """Say what each split holds, and how its files were understood."""
    said = ""
    for name, split in splits.items():
        source = f"from {describe_files(split.files)}" if split.files else "held out from train"
        if split.held_out and split.held_out.groups:
            source += f", by {split.held_out.kind} ({', '.join(_first(split.held_out.groups, 3))})"
        if split.replayed:
            source += f", and {split.replayed:,} replayed from the earlier run"
        own = counted(len(split.records) - split.replayed, "example")
        lines = ["; ".join([f"{own} {source}", *split.account()])]
        for account in split.readings:
            which = f"{describe_files(list(map(Path, account.files)))}: " * (
                len(split.readings) > 1
            )
            lines.append(f"{which}read as {'above' if str(account) == said else account}")
            lines[-1] += f"\n  first: {account.first_example}" * bool(account.first_example)
            said = str(account)
        _log.info("%s: %s", name, "\n  ".join(lines))


def log_removed(name: str, split: Split[Any]) -> None:
    for reason, names in split.removed.items():
        lines = [f"{len(names):,} of {name} removed {reason.text}:", *_first(names)]
        _log.warning("%s", "\n  ".join(lines))
    for what, places in split.amendments().items():
        _log.warning("%s", "\n  ".join([f"{name} has {what}:", *_first(places)]))


def _first(names: list[str], most: int = MOST_EXAMPLES) -> list[str]:
    more = len(names) - most
    return names[:most] + [f"and {more:,} more"] * (more > 0)


def describe(split: Split[Any]) -> dict[str, Any]:
    """What `run.json` keeps of a split."""
    return {
        "examples": len(split.records),
        **({"replayed": split.replayed} if split.replayed else {}),
        "removed": {reason.text: len(names) for reason, names in split.removed.items()},
        "notes": dict(split.notes),
        **_how_it_was_made(split),
        "files": {str(file): sha256(file) for file in split.files},
        "contents": _digest(split),
    }


def _how_it_was_made(split: Split[Any]) -> dict[str, Any]:
    held_out = {"held_out": split.held_out._asdict()} if split.held_out else {}
    return {"read_as": list(map(dataclasses.asdict, split.readings)), **held_out}


def _digest(split: Split[Any]) -> str:
    """It covers what the files' hashes do not: the recordings they list, and what was removed."""
    digest = hashlib.sha256(split.digest)
    for record in split.records:
        digest.update(ascii(record.content).encode())
    return digest.hexdigest()
