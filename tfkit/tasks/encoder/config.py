"""The settings of a pretrained encoder."""

from typing import Annotated

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
)

from tfkit.tasks.config import Probability, Section, TrainingConfig


class EncoderModel(Section):
    encoder: Annotated[str, Field(min_length=1)] | None = None
    """A pretrained encoder: a folder or, if there is none of that name, a Hugging Face model. A
    path starts at the working folder, also in a config file."""
    encoder_revision: Annotated[str, Field(min_length=1)] | None = None
    """The commit, tag or branch of a Hugging Face model. With null, it is `main`."""
    encoder_layers: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] | None = None
    """The encoder's layers that are read, counted from 1. Those above the highest are never run.
    With null they are `[2,4,6]` of 6 layers, and `[4,8,12]` of 12."""
    frozen_layers: NonNegativeInt | None = None
    """How many of the encoder's lowest layers do not train. With null, all are frozen. With 0, a
    text encoder's embeddings train too."""
    encoder_dropout: Probability = 0.2
    """Dropout on what is read from the encoder. Layers that train also have their own config's
    dropout."""

    @field_validator("encoder_revision", "encoder_layers", "frozen_layers")
    @classmethod
    def _of_an_encoder(cls, value: object, info: ValidationInfo) -> object:
        # An encoder that was itself refused is missing from `info.data`.
        if value is not None and info.data.get("encoder", "") is None:
            raise ValueError("it needs model.encoder, so name one or set this to null")
        return value


class EncoderTraining(TrainingConfig):
    encoder_learning_rate: PositiveFloat = 5e-5
    """The peak learning rate of the encoder's layers that train. They share the warm-up and decay
    of the others, and have no weight decay."""

    @property
    def pretrained_lr_scale(self) -> float:
        return self.encoder_learning_rate / self.learning_rate
