"""Makes `import tfkit` enough to load a `.keras` file, without importing Keras early."""

import importlib
from typing import Any, NamedTuple

import wrapt

# Saved files hold these names, so they never change.
_MODULES = {
    "BiLSTM": "tfkit.layers",
    "CRF": "tfkit.layers",
    "CTC": "tfkit.layers",
    "Embedding": "tfkit.layers",
    "LSTM": "tfkit.layers",
    "FunctionalModel": "tfkit.training.model",
}


class _StandIn(NamedTuple):
    """Holds a class's place in Keras' registry. Importing the class replaces it."""

    module: str
    name: str

    def from_config(self, config: dict[str, Any]) -> Any:
        return getattr(importlib.import_module(self.module), self.name).from_config(config)


def announce_to_keras() -> None:
    def register(keras: Any) -> None:
        for name, module in _MODULES.items():
            keras.saving.get_custom_objects().setdefault(f"tfkit>{name}", _StandIn(module, name))

    wrapt.register_post_import_hook(register, "keras")
