"""Makes `import tfkit` enough to load a `.keras` file, without importing Keras early."""

import importlib.util
import sys
from typing import Any, NamedTuple

# Saved files hold these names, so they never change.
_MODULES = {
    "BiLSTM": "tfkit.layers",
    "CRF": "tfkit.layers",
    "CTC": "tfkit.layers",
    "Embedding": "tfkit.layers",
    "LSTM": "tfkit.layers",
    "CER": "tfkit.metrics",
    "SpanF1": "tfkit.metrics",
    "WER": "tfkit.metrics",
    "FunctionalModel": "tfkit.training.model",
}
_ADDONS_MODULES = {
    "CRF": "tfkit.addons.layers",
    "CRFModelWrapper": "tfkit.addons.text",
    "LayerNormLSTMCell": "tfkit.addons.rnn",
    "PeepholeLSTMCell": "tfkit.addons.rnn",
    "AttentionWrapper": "tfkit.addons.seq2seq",
    "BahdanauAttention": "tfkit.addons.seq2seq",
    "BasicDecoder": "tfkit.addons.seq2seq",
    "BeamSearchDecoder": "tfkit.addons.seq2seq",
    "GreedyEmbeddingSampler": "tfkit.addons.seq2seq",
    "LuongAttention": "tfkit.addons.seq2seq",
    "SampleEmbeddingSampler": "tfkit.addons.seq2seq",
    "SequenceLoss": "tfkit.addons.seq2seq",
    "TrainingSampler": "tfkit.addons.seq2seq",
}


class _StandIn(NamedTuple):
    """Holds a class's place in Keras' registry. Importing the class replaces it."""

    module: str
    name: str

    def from_config(self, config: dict[str, Any]) -> Any:
        return getattr(importlib.import_module(self.module), self.name).from_config(config)


def announce_to_keras() -> None:
    def register(keras: Any) -> None:
        registry = keras.saving.get_custom_objects()
        for package, modules in [("tfkit", _MODULES), ("tfkit.addons", _ADDONS_MODULES)]:
            for name, module in modules.items():
                registry.setdefault(f"{package}>{name}", _StandIn(module, name))

    if "keras" in sys.modules or importlib.util.find_spec("keras"):  # The runtime has none.
        import wrapt

        wrapt.register_post_import_hook(register, "keras")
