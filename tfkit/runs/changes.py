"""What differs between two starts of one run, and whether the run can go on all the same."""

import json
import logging
import os
from collections.abc import Iterator, Mapping
from typing import Any

from tfkit.display import counted
from tfkit.errors import DataError, UsageError
from tfkit.runs.folder import RunFolder
from tfkit.runs.settings import LOCATIONS, Settings, override, read_settings
from tfkit.tasks.config import Config

_log = logging.getLogger(__name__)
Described = Mapping[str, Mapping[str, Any]]  # `splits.describe` of each split.

_FIXED_IN_TRAINING = tuple(
    f"training.{key}"
    for key in ("seed", "optimizer", "keep", "dev_examples", "average", "start_from", "replay")
)


def dotted(config: Config) -> dict[str, Any]:
    """Without the paths, since data is known by its content."""
    sections = config.model_dump(mode="json", exclude={"recipe": True, "data": set(LOCATIONS)})
    return {f"{name}.{k}": v for name, section in sections.items() for k, v in section.items()}


def of_settings(before: Mapping[str, Any], now: Mapping[str, Any]) -> dict[str, str]:
    keys = [key for key in before if before[key] != now.get(key)]
    return {key: f"{key} was {before[key]}, and is {now.get(key)}" for key in keys}


def of_data(before: Described, now: Described) -> Iterator[str]:
    """Test plays no part in training, and a file may have moved."""
    for name in ("train", "dev"):
        old, new = before[name], now[name]
        if list(old["files"].values()) == list(new["files"].values()):
            if old["contents"] != new["contents"]:
                counts = f"{counted(old['examples'], 'example')}, and has {new['examples']:,}"
                yield f"{name} had {counts}; what its files list, or how they are read, has changed"
            continue
        edited = [f for f, digest in new["files"].items() if old["files"].get(f, digest) != digest]
        found = [f"{file} has been edited" for file in edited]
        for ours, theirs in [(old, new), (new, old)]:
            known = {*theirs["files"].values(), *edited}
            for file in (f for f, x in ours["files"].items() if known.isdisjoint([f, x])):
                lost = "is not given now" if os.path.exists(file) else "is gone"
                found.append(f"{file} {'is new' if ours is new else lost}")
        yield from (f"{name}: {change}" for change in found or ["its files are in another order"])


def require_same_settings(before: Config, now: Config) -> None:
    changed = of_settings(dotted(before), dotted(now))
    free = ("training.", "decoding.", "data.max_overlap")
    fixed = [how for k, how in changed.items() if k in _FIXED_IN_TRAINING or not k.startswith(free)]
    if fixed:
        raise UsageError(
            f"The run cannot resume with other settings: {'; '.join(fixed)}. Leave them as they "
            "were, or choose another --out."
        )
    for change in changed.values():
        _log.info("changed: %s", change)


def require_same_data(before: Described, now: Described) -> None:
    if changed := list(of_data(before, now)):
        lines = ["The run cannot resume, since its data has changed.", *changed]
        raise DataError(
            "\n  ".join(lines) + "\nRestore the data. To go on with new data, give this run as "
            "--start-from, and choose another --out."
        )


def edited_since(run: RunFolder, given: Settings, source: str) -> Settings:
    """Return the settings of a config file that have changed since the run last read it.

    The others may have been overridden by flags, which hold for the whole run.
    """
    now, before = flattened(given), run.facts().get("config_file")
    if before is None:  # The run began without this file, or before runs kept it.
        before, stored = now, flattened(read_settings(run.config_file))
        for key in [key for key in now if not _alike(stored.get(key, now[key]), now[key])]:
            _log.warning(
                "%s stays %s, though %s has %s. To change it, use --set.",
                *(key, stored[key], source, now[key]),
            )
    edited: Settings = {}
    override(edited, {k: x for k, x in now.items() if k == "recipe" or before.get(k, ...) != x})
    return edited


def flattened(given: Settings) -> Settings:
    """Return settings as JSON, with a dotted key for each."""
    sections = {name: x for name, x in given.items() if isinstance(x, dict)}
    flat = {f"{name}.{key}": x for name, section in sections.items() for key, x in section.items()}
    flat |= {name: x for name, x in given.items() if name not in sections}
    return dict(json.loads(json.dumps(flat, default=str)))


def _alike(one: Any, other: Any) -> bool:
    """YAML leaves a number such as 1e-3 as text."""
    try:
        return float(one) == float(other)
    except (TypeError, ValueError):
        return str(one).lower() == str(other).lower()
