"""The chatbot's settings. The defaults were chosen on `self-dialogue` dev, for two CPU cores."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from tfkit.corpora.chat import FORMATS
from tfkit.corpora.chat.pair import MAX_CONTEXT
from tfkit.corpora.reading import Column
from tfkit.tasks.config import Probability, one_of
from tfkit.tasks.generation.config import (
    GenerationConfig,
    GenerationData,
    GenerationDecoding,
    GenerationModel,
    GenerationTraining,
    Length,
    Repeats,
    Reward,
    VocabularySize,
)

Part = Literal["prompt", "input", "reply", "turns", "turn", "dialogue", "speaker", "order", "split"]
PRETRAINED = "pretrained"  # A run's folder for the model's files, and the key of their digests.
_WITH_PRETRAINED: dict[str, dict[str, Any]] = {
    "data": {"batch_size": 16},
    "model": {"dropout": 0},
    "training": {
        "optimizer": "adamw",
        "learning_rate": 1.5e-4,
        "warmup_steps": 20,
        "dev_examples": 200,
    },
    "decoding": {"scored_replies": 200},
}
_ONLY_PRETRAINED = tuple(
    f"model.{key}" for key in ("pretrained_revision", "frozen_layers", "prompt_weight", "shortlist")
)
_NOT_PRETRAINED = (
    *(f"model.{key}" for key in GenerationModel.model_fields if key != "dropout"),
    *("model.subwords", "training.label_smoothing"),
)


class ChatData(GenerationData):
    format: Annotated[str, one_of(FORMATS)] = "auto"
    columns: dict[Part, Column] = Field(default={})  # type: ignore[assignment]
    context: Annotated[int, Field(ge=1, le=MAX_CONTEXT)] = 1
    """How many earlier turns make the prompt."""
    max_characters: PositiveInt | None = 2000
    """A train or dev pair with a longer prompt or reply is removed and counted. Test is scored
    whole."""
    deduplicate: bool = False
    """Whether to keep just one of each repeated pair in train and dev."""


class ChatModel(GenerationModel):
    subwords: VocabularySize = 4000
    """The largest size of the subword vocabulary. A small corpus gives fewer."""
    prompt_dropout: Probability = 0.05
    """The share of replies that train with no prompt. They teach the language model that the
    `decoding.anti_lm` settings use."""
    pretrained: Annotated[str, Field(min_length=1)] | None = None
    """A GPT-2 to tune: a folder or, if there is none of that name, a Hugging Face model."""
    pretrained_revision: Annotated[str, Field(min_length=1)] | None = None
    """The commit, tag or branch of a Hugging Face model. With null, it is `main`."""
    frozen_layers: NonNegativeInt = 0
    """How many of a pretrained model's lowest layers do not train. Its embeddings never do."""
    prompt_weight: Annotated[float, Field(ge=0, le=1)] = 1.0
    """The weight of the prompts in a pretrained model's loss, where the replies have 1."""
    shortlist: PositiveInt | None = 6000
    """In training, a pretrained model's softmax is over this many of train's commonest subwords and
    a sample of the others. With null, it is over all, as it always is in scoring."""


class ChatDecoding(GenerationDecoding):
    max_length: Length = 48
    """The most subwords in a reply."""
    no_repeat_ngram: Repeats = 3
    length_reward: Reward = 0.8
    anti_lm_weight: Annotated[float, Field(ge=0, le=10)] = 0.4
    """The weight of `beam`'s penalty on replies that are likely with no prompt. 0 gives plain beam
    search."""
    anti_lm_steps: PositiveInt = 5
    """How many of a reply's first subwords that penalty covers."""
    anti_lm_floor: Probability = 0.005
    """A lower bound on a subword's probability with no prompt. Without it, the penalty rewards
    broken fragments of the prompt. 0 gives the objective of Li et al. (2016)."""
    scored_replies: PositiveInt | None = None
    """The most prompts that `evaluate` replies to, evenly spaced, for BLEU and variety. With null,
    it replies to all."""

    def describe(self) -> str:
        penalty = f" with anti_lm_weight={self.anti_lm_weight:g}"
        return super().describe() + penalty * (self.method == "beam")


class ChatTraining(GenerationTraining):
    learning_rate: PositiveFloat = 2.5e-3
    weight_decay: NonNegativeFloat = 0.1


class ChatConfig(GenerationConfig):
    in_earlier_runs: ClassVar = {
        **GenerationConfig.in_earlier_runs,
        "model.attention_feeding": False,
    }

    data: ChatData = ChatData()
    training: ChatTraining = ChatTraining()
    model: ChatModel = ChatModel()
    decoding: ChatDecoding = ChatDecoding()

    def can_start_trained(self) -> bool:
        return bool(self.model.pretrained) or super().can_start_trained()

    def unused(self) -> dict[str, str]:
        if self.model.pretrained:
            return dict.fromkeys(self.changed(_NOT_PRETRAINED), "with model.pretrained")
        needless = dict.fromkeys(self.changed(_ONLY_PRETRAINED), "without model.pretrained")
        return super().unused() | needless

    @model_validator(mode="before")
    @classmethod
    def _defaults_for_tuning(cls, given: Any) -> Any:
        if not (isinstance(model := given.get("model"), Mapping) and model.get("pretrained")):
            return given
        sections = {name: given.get(name, {}) for name in _WITH_PRETRAINED}
        usable = (name for name, section in sections.items() if isinstance(section, Mapping))
        return given | {name: _WITH_PRETRAINED[name] | dict(sections[name]) for name in usable}
