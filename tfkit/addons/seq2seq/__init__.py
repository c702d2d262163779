"""Attention, decoders and the sequence loss."""

from tfkit.addons._successors import explainer
from tfkit.addons.seq2seq.attention import (
    AttentionMechanism,
    BahdanauAttention,
    LuongAttention,
    hardmax,
)
from tfkit.addons.seq2seq.attention_wrapper import AttentionWrapper, AttentionWrapperState
from tfkit.addons.seq2seq.basic_decoder import BasicDecoder, BasicDecoderOutput
from tfkit.addons.seq2seq.beam_search_decoder import (
    BeamSearchDecoder,
    BeamSearchDecoderOutput,
    BeamSearchDecoderState,
    FinalBeamSearchDecoderOutput,
)
from tfkit.addons.seq2seq.beams import gather_tree, tile_batch
from tfkit.addons.seq2seq.decoder import BaseDecoder, Decoder, dynamic_decode
from tfkit.addons.seq2seq.loss import SequenceLoss, sequence_loss
from tfkit.addons.seq2seq.sampler import (
    GreedyEmbeddingSampler,
    SampleEmbeddingSampler,
    Sampler,
    TrainingSampler,
)

__all__ = [
    "AttentionMechanism",
    "AttentionWrapper",
    "AttentionWrapperState",
    "BahdanauAttention",
    "BaseDecoder",
    "BasicDecoder",
    "BasicDecoderOutput",
    "BeamSearchDecoder",
    "BeamSearchDecoderOutput",
    "BeamSearchDecoderState",
    "Decoder",
    "FinalBeamSearchDecoderOutput",
    "GreedyEmbeddingSampler",
    "LuongAttention",
    "SampleEmbeddingSampler",
    "Sampler",
    "SequenceLoss",
    "TrainingSampler",
    "dynamic_decode",
    "gather_tree",
    "hardmax",
    "sequence_loss",
    "tile_batch",
]
__getattr__ = explainer(__name__)
