"""The settings that the recipes which tag words share."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, PositiveInt

from tfkit.tasks.config import Config, CorpusConfig, LayerSize, Section
from tfkit.tasks.encoder.config import EncoderModel, EncoderTraining


class TaggingData(CorpusConfig):
    max_length: PositiveInt | None = None
    """Train and dev sentences with more words are removed and counted. Test is scored whole."""


class TaggingModel(EncoderModel):
    encoder_size: LayerSize = 192
    """The size that the encoder's layers are projected to."""


class TaggingTraining(EncoderTraining):
    calibrate: bool = True
    """Whether to scale confidences so that, on dev, they are right as often as they say."""


class TaggingDecoding(Section):
    words: Literal["learnt", "whitespace"] = "learnt"
    """How raw text is split into words: as train was, or only at whitespace."""
    sentences: Literal["auto", "lines"] = "auto"
    """How raw text is split into sentences: by punctuation and layout, or only by line."""
    span_bonus: Annotated[float, Field(ge=-20, le=20)] = 0.0
    """What each span adds to a tagging's log probability. Above 0 it trades precision for recall,
    and below 0 the reverse. Choose it on dev."""


class TaggingConfig(Config):
    in_earlier_runs: ClassVar = {**Config.in_earlier_runs, "training.calibrate": False}
    # Dev is then mostly replayed, so its best epoch can be one before the new labels are learnt.
    when_going_on: ClassVar = {"training.keep": "last", "training.patience": None}

    training: TaggingTraining = TaggingTraining()
    decoding: TaggingDecoding = TaggingDecoding()
