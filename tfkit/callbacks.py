"""Callbacks for `model.fit`."""

from tfkit.training.backup import BackupAndResume
from tfkit.training.evaluation import SafeEvaluation
from tfkit.training.nan import TerminateOnNaN

__all__ = ["BackupAndResume", "SafeEvaluation", "TerminateOnNaN"]
