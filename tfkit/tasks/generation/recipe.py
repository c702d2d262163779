"""A recipe that writes a text, given another."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from tfkit.errors import UsageError
from tfkit.inference.backend import Card
from tfkit.tasks.generation.config import GenerationConfig
from tfkit.tasks.recipe import Recipe, Vocabularies

_log = logging.getLogger(__name__)


class GenerationRecipe(Recipe):
    higher_is_better = False
    onnx_obstacle = "its search and its spelling are TensorFlow's loops and string ops"

    def check(self, config: GenerationConfig) -> None:
        overruled = config.changed(["data.bucket_by"]) if config.data.boundaries else []
        unused = config.unused() | dict.fromkeys(overruled, "with data.boundaries")
        for name, cause in unused.items():
            _log.warning("%s does nothing %s. Leave it out.", name, cause)

    def with_lengths(
        self, vocabularies: Vocabularies, train: np.ndarray, config: GenerationConfig
    ) -> Vocabularies:
        from tfkit.tasks.generation.examples import buckets_for  # It imports TensorFlow.

        return vocabularies | {"buckets": buckets_for(train, config.data)}

    def with_decoding(
        self, card: Card, config: GenerationConfig, changed: Mapping[str, Any]
    ) -> Card:
        """The search is in the graph. It has all of its beam to give, and takes any seed."""
        decoding = config.decoding
        if "n_best" in changed and decoding.method == "beam":
            if decoding.n_best > card["hypotheses"]:
                raise UsageError(
                    f"This export's beam has {card['hypotheses']}, so it cannot give "
                    f"{decoding.n_best}. Export the run again with decoding.n_best."
                )
            card = card | {"n_best": decoding.n_best}
        free = {"n_best": decoding.method == "beam", "seed": "seed" in card}
        if fixed := {key: x for key, x in changed.items() if not free.get(key)}:
            return super().with_decoding(card, config, fixed)
        return card | ({"seed": decoding.seed} if "seed" in card else {})
