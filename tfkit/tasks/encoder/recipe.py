"""A recipe whose model may stand on a pretrained encoder."""

import fnmatch
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tfkit.tasks.encoder.choice import FOLDER
from tfkit.tasks.recipe import Recipe

_log = logging.getLogger(__name__)


class EncoderRecipe(Recipe):
    replaced_by_encoder: tuple[str, ...] = ()  # Patterns of the settings that it leaves unused.

    def check(self, config: Any) -> None:
        if config.model.encoder:
            for name in _changed(config, self.replaced_by_encoder):
                _log.warning("%s does nothing with model.encoder. Leave one of them out.", name)
            return
        for name in _changed(config, ["model.encoder_*", "training.encoder_*"]):
            _log.warning("%s does nothing without model.encoder. Name one, or leave it out.", name)

    def with_copies(self, config: Any, run: Path) -> Any:
        if config.model.encoder is None:
            return config
        copy = {"encoder": str(run.absolute() / FOLDER), "encoder_revision": None}
        return config.model_copy(update={"model": config.model.model_copy(update=copy)})


def _changed(config: Any, patterns: Iterable[str]) -> Iterator[str]:
    """Return the settings that match a pattern, and differ from their defaults."""
    changed = config.model_dump(exclude_defaults=True, exclude={"recipe"})
    names = [f"{section}.{key}" for section, values in changed.items() for key in values]
    return (name for pattern in patterns for name in fnmatch.filter(names, pattern))
