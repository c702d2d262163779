"""Callbacks for `model.fit`."""

from tfkit.training.evaluation import SafeEvaluation
from tfkit.training.nan import TerminateOnNaN

__all__ = ["SafeEvaluation", "TerminateOnNaN"]
