"""What all families of encoders have in common: a stack of blocks, described by `config.json`."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NoReturn

from tfkit.errors import UsageError

_USUAL_DROPOUT = 0.1


@dataclasses.dataclass(frozen=True)
class Family:
    """What a family calls its settings and its weights."""

    prefix: str  # What weights' names start with in a model that has a head.
    sizes: Mapping[str, str]  # The key in `config.json` of each of its architecture's sizes.
    dropout: str
    attention_dropout: str
    block: str  # What the names of a block's weights start with, given its number.
    parts: Mapping[str, str]  # The name of each of a block's `parts()`.
    epsilon: float = 1e-12
    without_bias: tuple[str, ...] = ()  # Of the parts.
    has_segments: bool = True
    counts_from_padding: bool = False  # Whether positions start after `pad_token_id`.


@dataclasses.dataclass(frozen=True)
class Architecture:
    family: Family
    depth: int
    size: int
    heads: int
    inner_size: int
    epsilon: float
    dropout: float
    attention_dropout: float
    positions: int
    # Where blocks normalise their input and not their output, the name of the norm after the last.
    final_norm: str | None

    @property
    def window(self) -> int:
        """The most steps that the encoder takes at once."""
        return self.positions


@dataclasses.dataclass(frozen=True)
class ModelConfig:
    """An encoder's `config.json`. A value that tfkit cannot run is refused, with the `remedy`."""

    name: str
    values: Mapping[str, Any]
    remedy: str

    def refuse(self, key: str) -> NoReturn:
        raise UsageError(
            f"The model {self.name} has {key}={self.values.get(key)!r} in its config.json, which "
            f"this recipe cannot run. {self.remedy}"
        )

    def family(self, families: Mapping[str, Family], fixed: Mapping[str, Any]) -> Family:
        """`fixed` has the settings that change what layers compute, with the one value allowed."""
        family = families.get(str(self.values.get("model_type"))) or self.refuse("model_type")
        for key, value in fixed.items():
            if self.values.get(key, value) != value:
                self.refuse(key)
        return family

    def whole(self, key: str, least: int = 1, default: int | None = None) -> int:
        value = self.values.get(key, default)
        return value if isinstance(value, int) and value >= least else self.refuse(key)

    def fraction(self, key: str, default: float) -> float:
        value = self.values.get(key, default)
        return value if isinstance(value, int | float) and 0 <= value < 1 else self.refuse(key)

    def blocks(self, family: Family) -> dict[str, Any]:
        """Return the fields of an `Architecture` that the family's table leads to."""
        sizes = {field: self.whole(key) for field, key in family.sizes.items()}
        if sizes["size"] % sizes["heads"]:
            self.refuse(family.sizes["heads"])
        return {
            "family": family,
            **sizes,
            "epsilon": self.fraction("layer_norm_eps", family.epsilon),
            "dropout": self.fraction(family.dropout, _USUAL_DROPOUT),
            "attention_dropout": self.fraction(family.attention_dropout, _USUAL_DROPOUT),
        }
