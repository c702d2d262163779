"""What every result of `Run.predict` has, and that of a user's own recipe."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from tfkit.inference import notebook

CONFIDENCE_DIGITS = 4


@dataclasses.dataclass(frozen=True, slots=True)
class Result:
    """The base of every result. Two are equal if they say the same, wherever their inputs were.

    Attributes:
        source: Where the input came from, such as "inputs[3]", "notes.txt:4" or a recording's path.

    Example:
        ```python
        import tfkit

        print(tfkit.load("runs/ner").predict(["Anna left."])[0].source)  # -> inputs[0]
        ```
    """

    source: str = dataclasses.field(default="", repr=False, compare=False, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        """Return the result, without its origin, as dicts and lists that `json.dumps` takes.

        Returns:
            A key for each field.

        Example:
            ```python
            import json
            import tfkit

            print(json.dumps(tfkit.load("runs/ner").predict("Anna left Oslo.").to_dict()))
            ```
        """
        return dict(_plain(self))


@dataclasses.dataclass(frozen=True, slots=True)
class CustomResult(Result):
    """What a `CustomRecipe` serves for one input. `result["name"]` is `result.outputs["name"]`.

    Attributes:
        outputs: The input's row of each output, as Python numbers, strings and lists.

    Example:
        ```python
        import tfkit

        print(tfkit.results.CustomResult({"intent": "music"})["intent"])  # -> music
        ```
    """

    outputs: Mapping[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.outputs[name]

    def _repr_html_(self) -> str:
        return notebook.table(["output", "value"], self.outputs.items())


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        fields = (field.name for field in dataclasses.fields(value) if field.compare)
        return {name: _plain(getattr(value, name)) for name in fields}
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, tuple | list) else value
