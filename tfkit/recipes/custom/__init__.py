"""Fitting a user's `CustomRecipe` to what the runner asks of every recipe."""

import inspect
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, cast

import pydantic

from tfkit.analysis.bootstrap import Scorer
from tfkit.corpora.json_objects import is_json_lines, objects
from tfkit.corpora.reading import Reading
from tfkit.corpora.text import Line, Place
from tfkit.errors import UsageError
from tfkit.inference.arrays import as_arrays, layout
from tfkit.inference.predictor import Given
from tfkit.recipes.custom.base import CustomRecipe
from tfkit.tasks.config import Config, Section
from tfkit.tasks.recipe import Recipe, Task, Vocabularies

if TYPE_CHECKING:
    from tfkit.recipes.custom.task import CustomTask


class JsonRecord(dict[str, Any]):
    """A JSON object that knows its line, so that a key which it lacks is reported there."""

    place: Place
    content: str  # Its inputs, by which splits are compared.
    split = None
    group_names = ("document", "input")

    @property
    def groups(self) -> tuple[str, ...]:
        return (
            (ascii(self["document"]), self.content) if "document" in self else (self.content,) * 2
        )

    def __missing__(self, key: str) -> NoReturn:
        raise Line(self.place, "").error(
            f"there is no {key!r} among the keys {list(self)}. Add it."
        )

    def shown(self) -> str:
        return json.dumps(self, ensure_ascii=False)

    def __str__(self) -> str:
        return str(self.place)


class CustomAdapter(Recipe):
    is_built_in = False
    onnx_obstacle = "tfkit writes that graph from its own layers, and cannot read yours"

    def __init__(self, custom: type[CustomRecipe]) -> None:
        _require_complete(custom)
        self._custom = custom
        self.metric, self.higher_is_better = custom.metric, custom.higher_is_better
        self._specs = {
            name: {"dtype": spec.dtype.name, "shape": spec.shape.as_list()[1:]}
            for name, spec in custom.inputs.items()
        }
        fields: dict[str, Any] = {
            name: (Any if default is None else type(default), default)
            for name, default in custom.defaults.items()
        }
        model = pydantic.create_model("Model", __base__=Section, **fields)
        self.config_type = pydantic.create_model("Config", __base__=Config, model=(model, model()))

    def is_corpus_file(self, path: Path, version: int) -> bool:
        return is_json_lines(path)

    def read(self, reading: Reading, config: Any) -> Iterable[JsonRecord]:
        reading.layout, reading.used = "JSON lines", {"inputs": ", ".join(self._specs)}
        for line, entry in objects(reading, layout(self._specs)):
            with reading.row():
                as_arrays(Given(line.place, entry), self._specs)
                record = JsonRecord(entry)
                record.place, record.content = line.place, json.dumps(self.fields(record))
                reading.examples += 1
                yield record
        reading.require_few_flaws()

    def vocabularies(self, train: Sequence[JsonRecord], config: Any) -> Vocabularies:
        built = self._custom.build_vocabularies(train, config.model)
        try:
            return dict(json.loads(json.dumps(built, allow_nan=False)))
        except (TypeError, ValueError) as error:
            raise UsageError(
                f"{self._custom.__name__}.build_vocabularies must return a dict that can be "
                f"written as JSON ({error}). Use lists, strings and Python's numbers."
            ) from error

    def as_json(self, record: JsonRecord) -> dict[str, Any]:
        return dict(record)

    def fields(self, record: JsonRecord) -> dict[str, Any]:
        return {name: record[name] for name in self._specs}

    def identity(self, record: JsonRecord) -> dict[str, Any]:
        """Any key of a record may be what its `score` reads."""
        return {"record": record}

    def scorer(self, predictions: list[dict[str, Any]], task: Task) -> Scorer:
        return cast("CustomTask", task).scorer(predictions)

    def shown(self, prediction: dict[str, Any]) -> dict[str, str]:
        return {x: json.dumps(prediction[x], ensure_ascii=False) for x in ("record", "outputs")}

    def task(self, config: Any, vocabularies: Vocabularies) -> Task:
        from tfkit.recipes.custom.task import CustomTask

        return CustomTask(self._custom(config.model, vocabularies), self._specs)


def _require_complete(custom: Any) -> None:
    if not (isinstance(custom, type) and issubclass(custom, CustomRecipe)):
        raise UsageError(f"Expected a subclass of tfkit.CustomRecipe, and got {custom!r}.")
    unset = [x for x in ("metric", "inputs", "export_checks") if not getattr(custom, x, None)]
    unset += ["higher_is_better"] * (not hasattr(custom, "higher_is_better"))
    if missing := [*unset, *sorted(custom.__abstractmethods__)]:
        raise UsageError(f"{custom.__name__} lacks {', '.join(missing)}. See tfkit.CustomRecipe.")
    try:
        inspect.signature(custom.serve).bind(None, **custom.inputs)
    except TypeError as error:
        raise UsageError(
            f"{custom.__name__}.serve is called with the keys of its inputs as names, and {error}. "
            f"Write it as serve(self, {', '.join(custom.inputs)})."
        ) from None
    for name, spec in custom.inputs.items():
        if not getattr(getattr(spec, "shape", None), "rank", None) or spec.shape[0] is not None:
            raise UsageError(
                f"{custom.__name__}.inputs[{name!r}] must describe a batch of any size, such as "
                "tf.TensorSpec([None], tf.string)."
            )
