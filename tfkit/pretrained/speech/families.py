"""What each family of speech encoders calls its settings and its weights."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from tfkit.pretrained.architecture import Architecture, Family, ModelConfig

SAMPLE_RATE = 16_000
SAMPLES_IN_STEP = 320

_WHISPER = Family(
    prefix="model.",
    sizes={
        "depth": "encoder_layers",
        "size": "d_model",
        "heads": "encoder_attention_heads",
        "inner_size": "encoder_ffn_dim",
        "positions": "max_source_positions",
        "bands": "num_mel_bins",
    },
    dropout="dropout",
    attention_dropout="attention_dropout",
    block="encoder.layers.{}.",
    parts={
        "query": "self_attn.q_proj",
        "key": "self_attn.k_proj",
        "value": "self_attn.v_proj",
        "attention_output": "self_attn.out_proj",
        "attention_norm": "self_attn_layer_norm",
        "inner": "fc1",
        "output": "fc2",
        "output_norm": "final_layer_norm",
    },
    epsilon=1e-5,
    without_bias=("key",),
)
_WAV2VEC2 = Family(
    prefix="wav2vec2.",
    sizes={
        "depth": "num_hidden_layers",
        "size": "hidden_size",
        "heads": "num_attention_heads",
        "inner_size": "intermediate_size",
        "position_width": "num_conv_pos_embeddings",
        "position_groups": "num_conv_pos_embedding_groups",
    },
    dropout="hidden_dropout",
    attention_dropout="attention_dropout",
    block="encoder.layers.{}.",
    parts={
        "query": "attention.q_proj",
        "key": "attention.k_proj",
        "value": "attention.v_proj",
        "attention_output": "attention.out_proj",
        "attention_norm": "layer_norm",
        "inner": "feed_forward.intermediate_dense",
        "output": "feed_forward.output_dense",
        "output_norm": "final_layer_norm",
    },
    epsilon=1e-5,
)
FAMILIES = {"whisper": _WHISPER, "wav2vec2": _WAV2VEC2}

_FIXED = {
    "activation_function": "gelu",
    "hidden_act": "gelu",
    "feat_extract_activation": "gelu",
    "add_adapter": False,
    "adapter_attn_dim": None,
    "auto_map": None,
}
ENCODER_NORM = "encoder.layer_norm"
# wav2vec2 has no table of positions, but attention is quadratic. This is 41 seconds.
_WAV2VEC2_WINDOW = 2048


@dataclasses.dataclass(frozen=True)
class Whisper(Architecture):
    bands: int


@dataclasses.dataclass(frozen=True)
class Wav2Vec2(Architecture):
    channels: tuple[int, ...]  # Of each convolution over the samples, as are the next two.
    widths: tuple[int, ...]
    strides: tuple[int, ...]
    has_bias: bool
    normalises_steps: bool  # Each step of every convolution, and not the first one over time.
    position_width: int
    position_groups: int
    has_head: bool


def architecture_of(name: str, values: Mapping[str, Any]) -> Whisper | Wav2Vec2:
    """Read the `config.json` of the encoder `name`, or refuse one that tfkit cannot run."""
    config = ModelConfig(name, values, "Choose a standard Whisper or wav2vec2.")
    family = config.family(FAMILIES, _FIXED)
    if family is _WHISPER:
        return Whisper(**config.blocks(family), final_norm=ENCODER_NORM)

    def sizes(key: str) -> tuple[int, ...]:
        found = values.get(key)
        if not (isinstance(found, list) and all(isinstance(n, int) and n > 0 for n in found)):
            config.refuse(key)
        return tuple(found)

    channels, widths, strides = map(sizes, ("conv_dim", "conv_kernel", "conv_stride"))
    if math.prod(strides) != SAMPLES_IN_STEP or not len(channels) == len(widths) == len(strides):
        config.refuse("conv_stride")
    if (norm := values.get("feat_extract_norm", "group")) not in ("group", "layer"):
        config.refuse("feat_extract_norm")
    return Wav2Vec2(
        **config.blocks(family),
        positions=_WAV2VEC2_WINDOW,
        final_norm=ENCODER_NORM if values.get("do_stable_layer_norm") else None,
        channels=channels,
        widths=widths,
        strides=strides,
        has_bias=bool(values.get("conv_bias")),
        normalises_steps=norm == "layer",
        has_head="Wav2Vec2ForCTC" in (values.get("architectures") or ()),
    )
