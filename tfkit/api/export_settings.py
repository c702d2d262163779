"""Opening an export with decoding settings other than those that it was written with."""

import copy
from pathlib import Path

from tfkit.errors import UsageError
from tfkit.inference.backend import Card
from tfkit.recipes import get_recipe
from tfkit.runs import settings


def with_overrides(card: Card, overrides: settings.Settings, folder: Path) -> Card:
    """The recipe refuses those that are part of the export's graph."""
    stored = copy.deepcopy(card.get("settings", {}))
    for key in overrides:
        if "decoding" not in stored or not key.startswith("decoding."):
            raise UsageError(f"Cannot set {key} on an export. Export the run again with it.")
    recipe = get_recipe(card["recipe"])
    for key, value in recipe.config_type.in_earlier_runs.items():
        if key.startswith("decoding."):
            stored["decoding"].setdefault(key.removeprefix("decoding."), value)
    settings.override(stored, overrides)
    config = settings.typed(stored, recipe.config_type, str(folder))
    now = config.model_dump(mode="json", include={"recipe", "decoding"})
    changed = {key.removeprefix("decoding."): value for key, value in overrides.items()}
    return recipe.with_decoding(card, config, changed) | {"settings": now}
