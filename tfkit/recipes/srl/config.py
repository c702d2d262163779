"""The SRL recipe's settings. The defaults were chosen on `propbank-ewt` dev, for two CPU cores."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from tfkit.corpora.reading import Column
from tfkit.corpora.srl import FORMATS
from tfkit.tasks.config import Dropped, LayerSize, Probability, one_of
from tfkit.tasks.tagging.config import TaggingConfig, TaggingData, TaggingModel


class SrlData(TaggingData):
    format: Annotated[str, one_of(FORMATS)] = "auto"
    columns: dict[Literal["word", "predicate", "tag", "document", "split"], Column] = Field(
        default={}
    )  # type: ignore[assignment]


class SrlModel(TaggingModel):
    layers: Annotated[int, Field(ge=1, le=64)] = 4
    """The number of LSTM layers, which alternate in direction."""
    units: LayerSize = 128
    """The units of each LSTM."""
    embedding_size: LayerSize = 64
    """The size of a word's embedding."""
    min_count: PositiveInt = 2
    """A feature seen fewer times in train is unknown."""
    cell_clip: PositiveFloat | None = 50.0
    """The largest magnitude of an LSTM's cell state. With null, it is not clipped."""
    peepholes: bool = False
    """Whether an LSTM's gates also read its cell state."""
    dropout: Probability = 0.15
    """Dropout on each LSTM layer's output."""
    recurrent_dropout: Probability = 0.1
    """Dropout on each LSTM's recurrent connection."""
    recurrent_dropout_on: Dropped = "auto"
    embedding_dropout: Probability = 0.2
    """Dropout on the embeddings."""
    feature_dropout: Probability = 0.05
    """The chance that a word's feature is replaced by the unknown one in training."""
    rare_feature_count: NonNegativeFloat = 2.0
    """With this as c, a feature seen n times is also replaced with chance c / (n + c)."""
    pos_weight: NonNegativeFloat = 8.0
    """The weight of the part-of-speech loss. 0 turns it off."""
    parse_weight: NonNegativeFloat = 5.0
    """The weight of the losses for where phrases open and close. 0 turns them off."""
    finds_predicates: bool = True
    """Whether the model also learns which words are predicates. Turn it off for a corpus that marks
    only some of them."""
    predicate_weight: PositiveFloat = 3.0
    """The weight of a sentence's loss for finding its predicates."""


class SrlConfig(TaggingConfig):
    in_earlier_runs: ClassVar = {
        **TaggingConfig.in_earlier_runs,
        "model.finds_predicates": False,
        "model.parse_weight": 0.0,
    }

    data: SrlData = SrlData()
    model: SrlModel = SrlModel()
