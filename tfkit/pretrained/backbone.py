"""An encoder's layers with their weights, which compute what they do in `transformers`."""

from typing import NamedTuple

import keras

from tfkit.pretrained.architecture import Architecture
from tfkit.pretrained.transformer import NormFirstEncoder, TransformerEncoder, layer_norm
from tfkit.pretrained.weights import Weights


class Backbone(NamedTuple):
    architecture: Architecture
    embeddings: keras.layers.Layer | None  # With none, the first block is given its states.
    blocks: list[TransformerEncoder]


def load_blocks(model: Architecture, weights: Weights, depth: int) -> list[TransformerEncoder]:
    """Load the encoder's lowest `depth` blocks."""
    return [_block(model, weights, number) for number in range(depth)]


def _block(model: Architecture, weights: Weights, number: int) -> TransformerEncoder:
    family = model.family
    block = (NormFirstEncoder if model.final_norm else TransformerEncoder)(
        model.size,
        model.heads,
        model.inner_size,
        epsilon=model.epsilon,
        dropout=model.dropout,
        attention_dropout=model.attention_dropout,
    )
    for part, layer in block.parts().items():
        name = family.block.format(number) + family.parts[part]
        weights.assign(layer, name, has_bias=part not in family.without_bias)
    if model.final_norm and number + 1 == model.depth:
        block.final_norm = layer_norm(model.size, model.epsilon)
        weights.assign(block.final_norm, model.final_norm)
    return block
