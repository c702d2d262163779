"""The maths as pure functions on batch-major tensors. A mask is true for real steps."""

from tfkit.ops.crf import crf_decode, crf_log_likelihood
from tfkit.ops.ctc import ctc_loss
from tfkit.ops.ctc_decoding import ctc_decode
from tfkit.ops.generation import beam_search

__all__ = ["beam_search", "crf_decode", "crf_log_likelihood", "ctc_decode", "ctc_loss"]
