"""The settings that `seq2seq` and `chatbot` share. A source is a prompt, and a target a reply."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from tfkit.tasks.config import (
    Config,
    CorpusConfig,
    DevFraction,
    Dropped,
    Fraction,
    LayerSize,
    Probability,
    Section,
    Seed,
    TrainingConfig,
)

BeamSize = Annotated[int, Field(ge=1, le=256)]
Depth = Annotated[int, Field(ge=1, le=64)]
VocabularySize = Annotated[int, Field(ge=300, le=200_000)]
Length = Annotated[int, Field(ge=1, le=1024)]
Repeats = Annotated[int, Field(ge=0, le=16)]
Reward = Annotated[float, Field(ge=-100, le=100)]
_ONLY_FOR = {
    "lstm": ("encoder_units", "attention_feeding", "cell_clip", "recurrent_dropout*"),
    "transformer": ("heads",),
}


class GenerationData(CorpusConfig):
    dev_fraction: DevFraction = 0.05
    max_tokens: PositiveInt = 20_000
    """The most symbols of both sides in a batch, with padding, over all replicas."""
    batch_size: PositiveInt | None = 64
    boundaries: list[tuple[PositiveInt, PositiveInt]] | None = None  # type: ignore[assignment]
    """The longest of each side in each bucket, in symbols with the end mark, such as
    `[[5,10],[10,15],[20,25],[40,50]]`. With null, buckets are fitted to train."""
    bucket_by: Literal["source", "both"] = "both"
    """The lengths that buckets are fitted to. `both` pads least. With `source`, a batch's targets
    differ in length, and a step is slower but can teach more."""

    def buckets_by_source(self) -> bool:
        return self.bucket_by == "source"


class GenerationModel(Section):
    architecture: Literal["lstm", "transformer"] = "lstm"
    """`lstm` or `transformer`."""
    embedding_size: LayerSize = 128
    """The size of a symbol's embedding, and of a Transformer's states."""
    units: Annotated[LayerSize, Field(multiple_of=2)] = 256
    """The units of each of the decoder's LSTMs, or of a Transformer's feed-forward networks."""
    layers: Depth = 1
    """The number of the decoder's layers."""
    encoder_layers: Depth = 1
    """The number of the encoder's layers."""
    encoder_units: LayerSize | None = None
    """The units of each direction of the encoder's BiLSTMs. With null, a quarter of `units`."""
    attention_feeding: bool = True
    """Whether the decoder's first LSTM attends too, so that those above it read what it found."""
    heads: Annotated[int, Field(ge=1, le=64)] = 4
    """The number of a Transformer's attention heads."""
    cell_clip: PositiveFloat | None = 50.0
    """The largest magnitude of an LSTM's cell state. With null, it is not clipped."""
    dropout: Probability = 0.15
    """Dropout on each layer's output."""
    recurrent_dropout: Probability = 0.1
    """Dropout on each LSTM's recurrent connection."""
    recurrent_dropout_on: Dropped = "auto"
    embedding_dropout: Probability = 0.1
    """Dropout on the embeddings."""

    @model_validator(mode="after")
    def _whole_heads(self) -> Self:
        if self.architecture == "transformer" and self.embedding_size % self.heads:
            raise ValueError("model.embedding_size should be a multiple of model.heads")
        return self


class GenerationDecoding(Section):
    method: Literal["beam", "greedy", "sample"] = "beam"
    """`beam`, `greedy` or `sample`."""
    n_best: BeamSize = 1
    """How many outputs to return. `greedy` gives only one."""
    max_length: Length | None = None
    """The most symbols in an output. With null, it follows the input's length, with room for every
    pair of train."""
    no_repeat_ngram: Repeats = 0
    """No run of this many symbols comes twice in an output. 0 allows all repeats."""
    beam_width: BeamSize = 5
    """The width of the beam, which is widened to `n_best` if that is more."""
    length_reward: Reward = 0.0
    """What each symbol adds to an output's score in `beam`."""
    temperature: Annotated[float, Field(ge=0.01, le=100)] = 0.8
    """What `sample` divides the logits by."""
    top_k: Annotated[int, Field(ge=1, le=200_000)] | None = None
    """`sample` draws only from this many of the likeliest symbols."""
    top_p: Fraction = 0.9
    """`sample` draws only from the likeliest symbols whose probabilities add up to this."""
    seed: Seed = 0
    """The seed of `sample`."""

    @property
    def hypotheses(self) -> int:
        """How many outputs the search has for each input."""
        counts = {"beam": max(self.beam_width, self.n_best), "sample": self.n_best}
        return counts.get(self.method, 1)

    def describe(self) -> str:
        if self.method == "beam":
            return f"a beam of {self.hypotheses}"
        return "greedy search" if self.method == "greedy" else f"sampling with seed={self.seed}"


class GenerationTraining(TrainingConfig):
    optimizer: Literal["adamw", "soap"] = "soap"
    decay_fraction: Fraction = 0.9
    clip_norm: PositiveFloat | None = 50.0
    label_smoothing: Probability = 0.0
    """The share of each symbol's loss that is spread over all symbols."""


class GenerationConfig(Config):
    data: GenerationData = GenerationData()
    training: GenerationTraining = GenerationTraining()
    model: GenerationModel = GenerationModel()
    decoding: GenerationDecoding = GenerationDecoding()

    def unused(self) -> dict[str, str]:
        """Return the changed settings that do nothing, each with the setting that is the cause."""
        chosen = self.model.architecture
        others = (f"model.{x}" for name, keys in _ONLY_FOR.items() if name != chosen for x in keys)
        return dict.fromkeys(self.changed(others), f"with model.architecture={chosen}")
