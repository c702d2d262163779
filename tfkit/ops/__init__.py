"""The maths as pure functions on batch-major tensors. A mask is true for real steps."""

from tfkit.ops.crf import crf_decode, crf_log_likelihood
from tfkit.ops.crf_partial import crf_partial_log_likelihood
from tfkit.ops.crf_posterior import crf_marginals
from tfkit.ops.crf_ranking import crf_n_best
from tfkit.ops.ctc import ctc_loss
from tfkit.ops.ctc_decoding import ctc_decode
from tfkit.ops.generation import beam_search

__all__ = [
    "beam_search",
    "crf_decode",
    "crf_log_likelihood",
    "crf_marginals",
    "crf_n_best",
    "crf_partial_log_likelihood",
    "ctc_decode",
    "ctc_loss",
]
