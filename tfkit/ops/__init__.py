"""The maths as pure functions on batch-major tensors. A mask is true for real steps."""

from tfkit.ops.crf import crf_decode, crf_log_likelihood

__all__ = ["crf_decode", "crf_log_likelihood"]
