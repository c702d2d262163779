"""What `Run.predict`, `Run.evaluate` and `tfkit.compare` return, and how to write results."""

from tfkit.analysis.comparison import Comparison
from tfkit.inference.results import (
    Alignment,
    AsrResult,
    Candidate,
    ChatResult,
    CustomResult,
    Frame,
    Result,
    Segment,
    Span,
    SrlResult,
    TaggerResult,
    Word,
)
from tfkit.inference.tagging.correction import least_confident_first, to_conll, to_doccano
from tfkit.tasks.recipe import Evaluation

__all__ = [
    "Alignment",
    "AsrResult",
    "Candidate",
    "ChatResult",
    "Comparison",
    "CustomResult",
    "Evaluation",
    "Frame",
    "Result",
    "Segment",
    "Span",
    "SrlResult",
    "TaggerResult",
    "Word",
    "least_confident_first",
    "to_conll",
    "to_doccano",
]
