"""A recipe whose model may stand on a pretrained encoder."""

import logging
from pathlib import Path
from typing import Any

from tfkit.tasks.encoder.choice import FOLDER
from tfkit.tasks.recipe import Recipe

_log = logging.getLogger(__name__)


class EncoderRecipe(Recipe):
    replaced_by_encoder: tuple[str, ...] = ()  # Patterns of the settings that it leaves unused.

    def check(self, config: Any) -> None:
        if config.model.encoder:
            for name in config.changed(self.replaced_by_encoder):
                _log.warning("%s does nothing with model.encoder. Leave one of them out.", name)
            return
        for name in config.changed(["model.encoder_*", "training.encoder_*"]):
            _log.warning("%s does nothing without model.encoder. Name one, or leave it out.", name)

    def with_copies(self, config: Any, run: Path) -> Any:
        if config.model.encoder is None:
            return config
        copy = {"encoder": str(run.absolute() / FOLDER), "encoder_revision": None}
        return config.model_copy(update={"model": config.model.model_copy(update=copy)})
