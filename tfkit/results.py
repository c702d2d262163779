"""What `Run.predict`, `Run.evaluate` and `tfkit.compare` return, and how to write results."""

from tfkit.analysis.comparison import Comparison
from tfkit.inference.generation.results import Candidate, ChatResult, Seq2SeqResult
from tfkit.inference.results import CustomResult, Result
from tfkit.inference.speech.results import Alignment, AsrResult, Segment, Word
from tfkit.inference.tagging.correction import least_confident_first, to_conll, to_doccano
from tfkit.inference.tagging.results import Frame, Span, SrlResult, TaggerResult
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
    "Seq2SeqResult",
    "Span",
    "SrlResult",
    "TaggerResult",
    "Word",
    "least_confident_first",
    "to_conll",
    "to_doccano",
]
