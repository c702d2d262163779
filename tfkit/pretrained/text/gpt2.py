"""The GPT-2 family: its files, its tokenizer's vocabulary, and its weights."""

import dataclasses
from typing import Any

import keras
import numpy as np

from tfkit.errors import DataError, UsageError
from tfkit.pretrained.architecture import Architecture, Family, ModelConfig
from tfkit.pretrained.decoder import TransformerDecoder
from tfkit.pretrained.files import EncoderFiles, Source, read_object
from tfkit.pretrained.text.tokenizer_files import TOKENIZER, kind_of, opened_tokenizer
from tfkit.pretrained.transformer import layer_norm
from tfkit.pretrained.weights import Weights

_VOCABULARY, _MERGES = "vocab.json", "merges.txt"
_GPT2 = Family(
    prefix="transformer.",
    sizes={"depth": "n_layer", "size": "n_embd", "heads": "n_head", "positions": "n_positions"},
    dropout="resid_pdrop",
    attention_dropout="attn_pdrop",
    block="h.{}.",
    parts={"attention_output": "attn.c_proj", "inner": "mlp.c_fc", "output": "mlp.c_proj"},
)
_FIXED = {
    "activation_function": "gelu_new",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "add_cross_attention": False,
    "tie_word_embeddings": True,
    "auto_map": None,
}


@dataclasses.dataclass(frozen=True)
class Gpt2(Architecture):
    subwords: int
    end_of_text: int
    is_conversational: bool  # Whether it learnt turns that end in that token, as DialoGPT did.


Gpt2Files = EncoderFiles[Gpt2]


def locate(name: str, revision: str | None = None) -> Gpt2Files:
    """Find the files in the folder `name` or, if there is none, on the Hugging Face hub."""
    tokenizers = f"{TOKENIZER} or {_VOCABULARY} with {_MERGES}"
    source = Source(name, revision, tokenizers, "model.pretrained_revision")
    config = ModelConfig(name, source.config(), "Choose a GPT-2, such as distilgpt2 or DialoGPT.")
    found = config.blocks(config.family({"gpt2": _GPT2}, _FIXED))
    found |= {"epsilon": config.fraction("layer_norm_epsilon", 1e-5), "final_norm": "ln_f"}
    architecture = Gpt2(
        **found,
        inner_size=config.whole("n_inner") if config.values.get("n_inner") else 4 * found["size"],
        subwords=(subwords := config.whole("vocab_size")),
        end_of_text=config.whole("eos_token_id", 0, subwords - 1),
        is_conversational="conversational" in (config.values.get("task_specific_params") or {}),
    )
    if tokenizer := source.optional(TOKENIZER):
        return source.files(architecture, tokenizer, [])
    return source.files(architecture, source.find(_VOCABULARY), [source.find(_MERGES)])


def byte_pairs_of(files: Gpt2Files) -> dict[str, Any]:
    """Return the `vocab` and the `merges`, as a `tokenizer.json` has them."""
    path = files.preprocessor
    if path.name == TOKENIZER:
        with opened_tokenizer(path) as spec:
            if kind_of(spec) != "BPE" or spec["pre_tokenizer"].get("add_prefix_space"):
                raise UsageError(f"{path} is not GPT-2's kind of tokenizer. Choose another model.")
            model = dict(spec["model"])
    else:
        lines = files.others[0].read_text("utf-8", "replace").splitlines()
        merges = [line for line in lines if line and not line.startswith("#version")]
        model = {"vocab": read_object(path), "merges": merges}
    if not set(model["vocab"].values()) <= set(range(files.architecture.subwords)):
        raise DataError(f"{path} has more tokens than its config.json. Restore both files.")
    return model


def load_embeddings(model: Gpt2, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
    """Return the tokens' table and the positions'. A file may keep either name of a tied table."""
    name = "wte.weight" if "wte.weight" in weights else "lm_head.weight"
    tokens = weights.read(name, [model.subwords, model.size])
    return tokens, weights.read("wpe.weight", [model.positions, model.size])


def load_decoders(model: Gpt2, weights: Weights, dropout: float) -> list[TransformerDecoder]:
    options: dict[str, Any] = {"epsilon": model.epsilon, "activation": _gelu}
    options |= {"dropout": dropout, "attention_dropout": 0.0}
    blocks = []
    for number in range(model.depth):
        sizes, start = (model.size, model.heads, model.inner_size), _GPT2.block.format(number)
        blocks.append(TransformerDecoder(*sizes, **options))
        parts = blocks[-1].parts()
        weights.assign(parts["attention_norm"], f"{start}ln_1")
        weights.assign(parts["output_norm"], f"{start}ln_2")
        _assign([parts[x] for x in ("query", "key", "value")], weights, f"{start}attn.c_attn")
        for part, name in _GPT2.parts.items():
            _assign([parts[part]], weights, start + name)
    blocks[-1].final_norm = layer_norm(model.size, model.epsilon)
    weights.assign(blocks[-1].final_norm, str(model.final_norm))
    return blocks


def _gelu(x: Any) -> Any:
    return keras.activations.gelu(x, approximate=True)


def _assign(layers: list[Any], weights: Weights, name: str) -> None:
    """GPT-2 keeps a kernel with its inputs first, and those of several layers side by side."""
    outputs = int(np.prod(layers[0].bias.shape))
    inputs = int(np.prod(layers[0].kernel.shape)) // outputs
    kernels = weights.read(f"{name}.weight", [inputs, len(layers) * outputs])
    biases = weights.read(f"{name}.bias", [len(layers) * outputs])
    for number, layer in enumerate(layers):
        own = slice(number * outputs, (number + 1) * outputs)
        layer.kernel.assign(kernels[:, own].reshape(layer.kernel.shape))
        layer.bias.assign(biases[own].reshape(layer.bias.shape))
