"""Finding an encoder's three files, and refusing one that would not be run faithfully."""

import dataclasses
import functools
import importlib.util
import json
from pathlib import Path
from typing import Any

from tfkit.errors import DataError, UsageError

CONFIG, TOKENIZER, WEIGHTS = NAMES = ("config.json", "tokenizer.json", "model.safetensors")
FAMILIES = ("bert", "distilbert", "roberta")
NEEDS_EXTRA = "model.encoder needs KerasHub and Keras 3.15. In the clone: pip install '.[encoders]'"
_RESAVE = (
    "An encoder needs config.json, tokenizer.json and model.safetensors, as transformers' "
    "save_pretrained writes them. Pickled weights are never loaded."
)
# Settings that change what the layers compute, with the one value that KerasHub's layers have.
_FIXED = {
    "hidden_act": "gelu",
    "activation": "gelu",
    "position_embedding_type": "absolute",
    "is_decoder": False,
    "auto_map": None,
}


@dataclasses.dataclass(frozen=True)
class EncoderFiles:
    folder: Path
    config: dict[str, Any]

    @property
    def depth(self) -> int:
        return int(self.config.get("num_hidden_layers") or self.config["n_layers"])

    def paths(self) -> list[Path]:
        return [self.folder / name for name in NAMES]


def locate(name: str) -> EncoderFiles:
    """From a folder or, if there is none of that name, from the Hugging Face hub."""
    if not all(map(importlib.util.find_spec, ["huggingface_hub", "keras_hub", "safetensors"])):
        raise UsageError(NEEDS_EXTRA)
    is_local = Path(name).expanduser().exists() or name.startswith(("/", ".", "~"))
    find = functools.partial(_in_folder if is_local else _on_hub, name)
    config = read_object(find(CONFIG))
    _require_supported(name, config)  # Before the long download.
    find(TOKENIZER)
    return EncoderFiles(find(WEIGHTS).parent, config)


def read_object(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (RecursionError, TypeError, ValueError) as error:
        raise DataError(f"{path} is not a JSON object ({error}). Restore it.") from error


def _in_folder(name: str, file: str) -> Path:
    path = Path(name).expanduser() / file
    if not path.parent.is_dir():
        raise UsageError(f"The encoder {name} is not a folder. Check the path, or restore it.")
    if not path.is_file():
        raise UsageError(f"{name} has no {file}. {_RESAVE}")
    return path


@functools.cache
def _on_hub(name: str, file: str) -> Path:
    import huggingface_hub

    try:
        return Path(huggingface_hub.hf_hub_download(name, file))
    except Exception as error:  # The client's errors share no narrower base.
        cause = str(error).strip().partition("\n")[0]
        remedy = "Check the name and the network, or give a folder." if file == CONFIG else _RESAVE
        raise UsageError(
            f"The encoder {name} is not a folder, and the hub did not give its {file}: {cause}\n"
            f"{remedy}"
        ) from error


def _require_supported(name: str, config: dict[str, Any]) -> None:
    unlike = [key for key, value in _FIXED.items() if config.get(key, value) != value]
    if config.get("model_type") not in FAMILIES:
        unlike = ["model_type"]
    elif not isinstance(config.get("num_hidden_layers") or config.get("n_layers"), int):
        unlike = ["num_hidden_layers"]
    if unlike:
        raise UsageError(
            f"The encoder {name} has {unlike[0]}={config.get(unlike[0])!r} in its {CONFIG}, which "
            "tfkit cannot run. Choose a standard BERT, DistilBERT or RoBERTa."
        )
