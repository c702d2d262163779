"""The page in an export that tells a person what it is."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import regex

from tfkit.display import number, printable
from tfkit.files import replacing
from tfkit.inference.backend import Card


class Tensor(NamedTuple):
    name: str
    dtype: str
    shape: Sequence[int | str | None]
    meaning: str = ""


def write_readme(card: Card, tables: Mapping[str, Iterable[Tensor]], folder: Path) -> None:
    """It is written after the card, so it has no hash, and its owner may add to it."""
    facts = {
        "Format": card["format"],
        "Pretrained model": card.get("pretrained_model"),
        **{f"Scores on {name}": _listed(x) for name, x in card.get("scores", {}).items()},
        "Written by": _listed(card.get("versions", {})),
    }
    lines = [f"# A tfkit model: {card.get('recipe', 'custom')}", ""]
    lines += [f"- {name}: {_as_text(fact)}" for name, fact in facts.items() if fact]
    lines += ["", "`tfkit.load`, `tfkit predict` and `tfkit serve` take this folder."]
    lines += ["Its settings are in `assets.extra/tfkit.json`.", *filter(None, [card.get("remark")])]
    for title, tensors in tables.items():
        lines += ["", f"## {title}", ""]
        for name, dtype, shape, meaning in tensors:
            sizes = ", ".join("any" if size is None else str(size) for size in shape)
            lines.append(f"- `{name}`, {dtype} `[{sizes}]`. {meaning}".rstrip())
    with replacing(folder / "README.md") as partial:
        partial.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _listed(values: Mapping[str, float | str]) -> str:
    return ", ".join(f"{k} {x if isinstance(x, str) else number(x)}" for k, x in values.items())


def _as_text(text: str) -> str:
    return regex.sub(r"[\\`*<>\[\]&]", r"\\\g<0>", printable(text))
