"""The settings of `seq2seq`. The defaults are sized for two CPU cores."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from tfkit.corpora.reading import Column
from tfkit.corpora.seq2seq import FORMATS
from tfkit.corpora.seq2seq.pair import MAX_CHARACTERS
from tfkit.tasks.config import LayerSize, Probability, one_of
from tfkit.tasks.generation.config import (
    Depth,
    GenerationConfig,
    GenerationData,
    GenerationModel,
    GenerationTraining,
    VocabularySize,
)

Unit = Literal["characters", "tokens", "subwords"]
Part = Literal["source", "target", "features", "split"]


class Seq2SeqData(GenerationData):
    layout_keys: ClassVar = (*GenerationData.layout_keys, "source", "target")

    format: Annotated[str, one_of(FORMATS)] = "auto"
    columns: dict[Part, Column] = Field(default={})  # type: ignore[assignment]
    batch_size: PositiveInt | Literal["auto"] | None = "auto"  # type: ignore[assignment]
    """The most examples in a batch. `auto` is 32, or 64 from 10,000 pairs of train, or 128 from
    20,000. With null, only `max_tokens` limits a batch."""
    bucket_by: Literal["source", "both"] = "source"
    source: Column | None = None
    """Where the sources are, if the names do not say: a word of the parallel files' names, such as
    `en`, or a column's heading, number or JSON key."""
    target: Column | None = None
    """Where the targets are, likewise."""
    max_characters: Annotated[int, Field(ge=1, le=MAX_CHARACTERS)] = 1000
    """A train or dev pair with a longer side is removed and counted. Test is scored whole."""

    def most_rows(self, examples: int) -> int | None:
        """Large batches run faster, but leave a small corpus too few steps."""
        if self.batch_size != "auto":
            return self.batch_size
        return 32 if examples < 10_000 else 64 if examples < 20_000 else 128

    @model_validator(mode="after")
    def _two_sides(self) -> Self:
        if (self.source is None) != (self.target is None):
            raise ValueError("give both data.source and data.target, or neither")
        if self.source is not None and str(self.source).lower() == str(self.target).lower():
            raise ValueError("data.source and data.target should differ")
        if self.source is not None and self.columns.keys() & {"source", "target"}:
            raise ValueError("name the sides in data.source and data.target, or in data.columns")
        return self


class Seq2SeqModel(GenerationModel):
    source_unit: Unit | Literal["auto"] = "auto"
    """What a source is spelt in: `characters`, space-separated `tokens` or `subwords`. `auto`
    chooses from train."""
    target_unit: Unit | Literal["auto"] = "auto"
    """What a target is spelt in, likewise."""
    subwords: VocabularySize | None = None
    """The largest size of a subword vocabulary. With null, it is one for each 100 words of train,
    from 500 to 8,000."""
    embedding_size: LayerSize = 96
    units: Annotated[LayerSize, Field(multiple_of=2)] = 192
    layers: Depth = 2
    encoder_layers: Depth = 2
    encoder_units: LayerSize | None = 128
    dropout: Probability = 0.1
    recurrent_dropout: Probability = 0.0
    embedding_dropout: Probability = 0.0


class Seq2SeqTraining(GenerationTraining):
    learning_rate: PositiveFloat = 4e-3
    weight_decay: NonNegativeFloat = 0.12
    label_smoothing: Probability = 0.05
    average: Annotated[float, Field(ge=0, le=0.5)] = 0.03
    evaluation_steps: NonNegativeInt = 200
    dev_examples: PositiveInt | None = 3000
    patience: PositiveInt | None = None


class Seq2SeqConfig(GenerationConfig):
    in_earlier_runs: ClassVar = {**GenerationConfig.in_earlier_runs, "data.bucket_by": "both"}

    data: Seq2SeqData = Seq2SeqData()
    training: Seq2SeqTraining = Seq2SeqTraining()
    model: Seq2SeqModel = Seq2SeqModel()
