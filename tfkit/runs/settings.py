"""From YAML files and `key=value` overrides to a typed config."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import pydantic
import yaml

from tfkit.errors import UsageError
from tfkit.tasks.config import Config

Settings = dict[str, Any]
C = TypeVar("C", bound=Config)

LOCATIONS = ("dir", "train", "dev", "test")
_MAX_BYTES = 1_000_000
# Their values are lists or tables of a user's own words.
_WORDS = ("data.replace", "decoding.boost", "decoding.word_list")
_LANGUAGES = ("data.language", "data.source", "data.target")


def read_settings(path: Path) -> Settings:
    """A config file, with the `pipeline` file that it names merged under `data`."""
    settings = _read_mapping(path)
    data = settings.get("data") or {}
    if not isinstance(data, dict):
        raise UsageError(f"{path}: data should hold keys such as 'dir: FOLDER', got {data!r}.")
    settings["data"] = _anchored(data, path.parent)
    if (name := settings.pop("pipeline", None)) is not None:
        pipeline = path.parent / str(name)
        settings["data"] = _anchored(_read_mapping(pipeline), pipeline.parent) | settings["data"]
    return {key: value for key, value in settings.items() if value is not None}


def read_stored(path: Path, config_type: type[Config]) -> Settings:
    """A run's own config file. It lists every setting that there was when the run began."""
    settings = read_settings(path)
    for name, value in config_type.in_earlier_runs.items():
        section, _, key = name.partition(".")
        if isinstance(settings.setdefault(section, {}), dict):
            settings[section].setdefault(key, value)
    return settings


class _WholeSection(dict[str, Any]):
    """The value of `--set model={...}`, which replaces its section."""


def dotted(overrides: Mapping[str, Any] | None) -> Settings:
    """Return a program's settings with dotted keys. It may also give a section as a dict."""
    if not isinstance(overrides, Mapping | None):
        raise UsageError(
            f'The settings are a dict, such as {{"model.units": 64}}; got {overrides!r}.'
        )
    flat: Settings = {}
    for key, value in (overrides or {}).items():
        if (
            isinstance(value, Mapping)
            and not isinstance(value, _WholeSection)
            and key not in _WORDS
        ):
            flat |= dotted({f"{key}.{inner}": x for inner, x in value.items()})
        else:
            flat[str(key)] = os.fspath(value) if isinstance(value, os.PathLike) else value
    return flat


def parse_assignments(assignments: Iterable[str] | None) -> Settings:
    overrides = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set takes key=value, such as model.units=64; got {assignment!r}.")
        try:
            parsed = _value(key.strip(), value)
        except (yaml.YAMLError, RecursionError, ValueError) as error:
            raise UsageError(f"--set {assignment}: the value is not YAML. Quote it.") from error
        overrides[key.strip()] = _WholeSection(parsed) if isinstance(parsed, dict) else parsed
    return overrides


def _value(key: str, text: str) -> Any:
    """A separator such as , or | would be YAML's own syntax, and a word such as no a boolean."""
    if key in _LANGUAGES and text.strip() == "no":  # Norwegian.
        return "no"
    if key in _WORDS and text.lstrip().startswith(("[", "{")):
        return yaml.load(text, yaml.BaseLoader)
    return text if key == "data.separator" and len(text) == 1 else yaml.load(text, _Loader)


def override(settings: Settings, overrides: Mapping[str, Any]) -> None:
    """Set dotted keys. Paths among them start at the working folder."""
    for name, value in overrides.items():
        *sections, key = name.split(".")
        target = settings
        for section in sections:
            target = target.setdefault(section, {})
            if not isinstance(target, dict):
                raise UsageError(f"Cannot set {name}: {section} has no keys of its own.")
        target.update(_anchored({key: value}, Path.cwd()) if sections == ["data"] else {key: value})


def merged(base: Settings, over: Settings) -> Settings:
    sections = (key for key in over if all(isinstance(x.get(key), dict) for x in (base, over)))
    return base | over | {key: base[key] | over[key] for key in sections}


def typed(
    settings: Settings, config_type: type[C], source: str, overridden: Iterable[str] = ()
) -> C:
    """An error names `source`, unless it is in one of the `overridden` keys."""
    try:
        return config_type.model_validate(settings)
    except pydantic.ValidationError as error:
        apart = {tuple(key.split(".")[:2]) for key in overridden}
        lines = (
            f"{source}: " * (problem["loc"][:2] not in apart) + _explain(problem, config_type)
            for problem in error.errors()
        )
        raise UsageError("\n".join(lines)) from error


def _explain(problem: Mapping[str, Any], config_type: type[Config]) -> str:
    key = ".".join(map(str, problem["loc"]))
    message = str(problem["msg"]).removeprefix("Value error, ")
    if not key:  # A rule over several sections names its own keys.
        return message
    if problem["type"] != "extra_forbidden":
        got = problem["input"]
        shown = f"a {type(got).__name__}" if isinstance(got, list | dict) else repr(got)
        return f"{key}: {message}; got {shown}."
    defaults = config_type(recipe="").model_dump()
    known = [f"{name}.{k}" for name, keys in defaults.items() if name != "recipe" for k in keys]
    close = [k for k in known if k.endswith(f".{problem['loc'][-1]}".lower())]
    close = close or difflib.get_close_matches(key.lower(), [*known, *defaults], n=1)
    advice = f"Did you mean {close[0]}?" if close else f"The settings are {', '.join(known)}."
    return f"there is no setting {key}. {advice}"


class _Loader(yaml.SafeLoader):
    """Refuses a key given twice, of which YAML would silently keep the last.

    YAML 1.1 also reads 1:30 as 90, 010 as 8 and 2024-01-02 as a date. Here those stay as they are
    written, for the setting to take or refuse.
    """

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)
        is_surprise = tag.endswith(("int", "float")) and re.search(r":|^[-+]?0[\d_]+$", value)
        return self.DEFAULT_SCALAR_TAG if is_surprise or tag.endswith("timestamp") else tag

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                problem = f"{key.value} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value if isinstance(key, yaml.ScalarNode) else None)
        return super().construct_mapping(node, deep)


def _read_mapping(path: Path) -> Settings:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise UsageError(f"{path} is over {_MAX_BYTES:,} bytes. Check that it is a config.")
        content = yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Check the path.") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(
            f"{path}:{line}: {error.problem}. Write each key once as 'key: value', indented with "
            "spaces."
        ) from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise UsageError(f"{path} is not a YAML config. Save it as plain UTF-8 text.") from error
    if not isinstance(content, dict):
        raise UsageError(f"{path} should hold lines of 'key: value', such as 'recipe: srl'.")
    return content


def _anchored(data: Settings, folder: Path) -> Settings:
    def anchored(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return anchored(value[0]) if len(value) == 1 else list(map(anchored, value))
        try:
            return (folder / Path(str(value)).expanduser()).resolve()
        except (OSError, RuntimeError, ValueError) as error:
            raise UsageError(f"{value!r} is not a path ({error}). Correct it.") from error

    return {k: anchored(x) if k in LOCATIONS and x is not None else x for k, x in data.items()}
