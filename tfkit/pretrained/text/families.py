"""What each family of text encoders calls its settings and its weights."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from tfkit.pretrained.architecture import Architecture, Family, ModelConfig

_BERT = Family(
    prefix="bert.",
    sizes={
        "depth": "num_hidden_layers",
        "size": "hidden_size",
        "heads": "num_attention_heads",
        "inner_size": "intermediate_size",
        "subwords": "vocab_size",
        "positions": "max_position_embeddings",
    },
    dropout="hidden_dropout_prob",
    attention_dropout="attention_probs_dropout_prob",
    block="encoder.layer.{}.",
    parts={
        "query": "attention.self.query",
        "key": "attention.self.key",
        "value": "attention.self.value",
        "attention_output": "attention.output.dense",
        "attention_norm": "attention.output.LayerNorm",
        "inner": "intermediate.dense",
        "output": "output.dense",
        "output_norm": "output.LayerNorm",
    },
)
_DISTILBERT = Family(
    prefix="distilbert.",
    sizes={
        **_BERT.sizes,
        "depth": "n_layers",
        "size": "dim",
        "heads": "n_heads",
        "inner_size": "hidden_dim",
    },
    dropout="dropout",
    attention_dropout="attention_dropout",
    block="transformer.layer.{}.",
    parts={
        "query": "attention.q_lin",
        "key": "attention.k_lin",
        "value": "attention.v_lin",
        "attention_output": "attention.out_lin",
        "attention_norm": "sa_layer_norm",
        "inner": "ffn.lin1",
        "output": "ffn.lin2",
        "output_norm": "output_layer_norm",
    },
    has_segments=False,
)
_ROBERTA = dataclasses.replace(_BERT, prefix="roberta.", epsilon=1e-5, counts_from_padding=True)
FAMILIES = {"bert": _BERT, "distilbert": _DISTILBERT, "roberta": _ROBERTA, "xlm-roberta": _ROBERTA}

_FIXED = {
    "hidden_act": "gelu",
    "activation": "gelu",
    "position_embedding_type": "absolute",
    "is_decoder": False,
    "auto_map": None,
}
_USUAL_PADDING_ID = 1
_SHORTEST_WINDOW = 3  # A subword between the opening and the closing mark.


@dataclasses.dataclass(frozen=True)
class TextArchitecture(Architecture):
    subwords: int
    # The subword that takes this position, while the others are counted from the next. With None,
    # every subword is counted.
    padding_id: int | None

    @property
    def first_position(self) -> int:
        if not self.family.counts_from_padding:
            return 0
        return 1 + (_USUAL_PADDING_ID if self.padding_id is None else self.padding_id)

    @property
    def window(self) -> int:
        return self.positions - self.first_position


def architecture_of(name: str, values: Mapping[str, Any]) -> TextArchitecture:
    """Read the `config.json` of the encoder `name`, or refuse one that tfkit cannot run."""
    config = ModelConfig(
        name, values, "Choose a standard BERT, DistilBERT, RoBERTa or XLM-RoBERTa."
    )
    family = config.family(FAMILIES, _FIXED)
    counts = family.counts_from_padding
    padding_id = config.whole("pad_token_id", 0, _USUAL_PADDING_ID) if counts else None
    found = TextArchitecture(**config.blocks(family), final_norm=None, padding_id=padding_id)
    if found.window < _SHORTEST_WINDOW:
        config.refuse("pad_token_id" if counts else family.sizes["positions"])
    return found
