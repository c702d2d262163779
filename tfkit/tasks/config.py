"""The settings that every recipe has. Defaults live here and in each recipe's subclass."""

import fnmatch
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import pydantic
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from tfkit.corpora.fields import name_of
from tfkit.corpora.reading import VERSION, Column, Format

Probability = Annotated[float, Field(ge=0, lt=1)]
Fraction = Annotated[float, Field(gt=0, le=1)]
DevFraction = Annotated[float, Field(gt=0, le=0.5)]
LayerSize = Annotated[int, Field(ge=1, le=8192)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Dropped = Annotated[
    Literal["auto", "states", "weights"],
    Field(
        description="What `recurrent_dropout` drops: `states` or `weights`. `auto` takes weights "
        "if a new run can then train on cuDNN, and otherwise states."
    ),
]
Paths = Path | Annotated[list[Path], Field(min_length=1)] | None
DEFAULT_EPOCHS = 20


class Section(pydantic.BaseModel):
    """A group of settings. The string below each setting is its description in the docs."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        """Let a setting that a subclass redeclares, to change its default, keep its description."""
        super().__pydantic_init_subclass__(**kwargs)
        for base in cls.__bases__:
            for name, inherited in getattr(base, "model_fields", {}).items():
                field = cls.model_fields[name]
                field.description = field.description or inherited.description

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _refuse_booleans(cls, value: object, info: pydantic.ValidationInfo) -> object:
        """YAML reads yes, no, on and off as booleans, which pydantic would take for 1 and 0."""
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation not in (
            bool,
            bool | None,
        ):
            raise ValueError("it takes a value or null, not true or false")
        return value


class DataConfig(Section):
    # The settings that say how a corpus's files are laid out, which need not hold for other files.
    layout_keys: ClassVar[tuple[str, ...]] = ("reader", "files", "reading")

    dir: Paths = None
    """A folder to search for the train, dev and test splits, as `--data`."""
    train: Paths = None
    """The train split's files or folders, as `--train`. It overrides what `dir` has."""
    dev: Paths = None
    """The dev split's files or folders, as `--dev`. It overrides what `dir` has."""
    test: Paths = None
    """The test split's files or folders, as `--test`. It overrides what `dir` has."""
    reader: str | None = None
    """The name of a reader registered with `tfkit.register_reader`, which then reads every corpus
    file."""
    files: str | None = None
    """Which files of a folder are the corpus, as a pattern such as `*.trans.txt`. With null, they
    are those with the recipe's usual names."""
    reading: Annotated[int, Field(ge=1, le=VERSION)] = VERSION
    """The version of the rules for reading files and holding out dev. A run keeps the one that it
    began with, so that its data never changes."""
    dev_fraction: DevFraction = 0.1
    """The share of train to hold out as dev, where the corpus has no dev split."""
    max_overlap: Annotated[float, Field(ge=0, le=1)] = 0.5
    """The largest share of dev or test that may also be in train without an error."""
    max_tokens: PositiveInt = 1200
    """The most tokens in a batch, with padding, over all replicas."""
    batch_size: PositiveInt | None = None
    """The most examples in a batch. With null, only `max_tokens` limits a batch."""
    boundaries: list[PositiveInt] | None = None
    """The longest length in each bucket. With null, buckets are fitted to train."""

    def paths(self, key: str) -> list[Path]:
        """Return those of "dir", "train", "dev" or "test"."""
        given = getattr(self, key) or []
        return given if isinstance(given, list) else [given]

    def most_rows(self, examples: int) -> int | None:
        """Return `batch_size` for a train split of so many examples."""
        return self.batch_size

    @pydantic.field_validator("boundaries")
    @classmethod
    def _ascending(cls, boundaries: list[int] | None) -> list[int] | None:
        if any(a >= b for a, b in itertools.pairwise(boundaries or [])):
            raise ValueError("each should be larger than the one before")
        return boundaries


def _as_list(value: object) -> object:
    return [x.strip() for x in value.split(",")] if isinstance(value, str) else value


Names = Annotated[list[str], pydantic.BeforeValidator(_as_list)]


def one_of(formats: Sequence[Format[Any]]) -> pydantic.AfterValidator:
    names = ["auto", *dict.fromkeys(x.name for x in formats)]

    def check(name: str) -> str:
        if name.lower() not in names:
            raise ValueError(f"it should be one of {', '.join(names)}")
        return name.lower()

    return pydantic.AfterValidator(check)


class CorpusConfig(DataConfig):
    """The data settings of a recipe that reads several formats."""

    layout_keys: ClassVar = (*DataConfig.layout_keys, "format", "separator", "columns", "ignore")

    format: str = "auto"
    """A name from the recipe's table of formats. `auto` tells it from each file, and refuses one
    that it would have to guess at."""
    separator: str | None = None
    """What parts a table's cells: one character, `tab` or `space`. With null, it is told from the
    file."""
    columns: dict[str, Column] = Field(default={})
    """Where each part of an example is: a column's number, from 1 or back from -1, or its heading
    or JSON key. The recipe's page names the parts."""
    ignore: Names = Field(default=[])
    """Columns or keys to go without, where they would otherwise be used or refused."""

    @pydantic.field_validator("ignore", mode="before")
    @classmethod
    def _numbered_columns(cls, names: object) -> object:
        if isinstance(names, list):
            return [name_of(x) if type(x) is int else x for x in names]
        return names

    @pydantic.field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(str(separator).lower(), separator)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise ValueError("it should be one character, tab or space")
        return separator


class TrainingConfig(Section):
    start_from: Path | None = None
    """A run to go on from with new data, as `--start-from`. A path starts at the working folder."""
    replay: NonNegativeInt | None = None
    """With `start_from`, how many of the earlier run's examples are mixed into each epoch, so that
    the model does not forget them. With null, it is ten for each new one up to 1,000, and at least
    one for each."""
    epochs: NonNegativeInt | None = None
    """How many epochs to train. With null it is 20, or no limit if `minutes` is set. 0 needs
    `start_from`, a pretrained chatbot, or an encoder with a CTC head."""
    minutes: PositiveFloat | None = None
    """How many minutes to train, including reading and compiling."""
    seed: Seed = 0
    """The seed of the initial weights, the order of the data and dropout."""
    replicas: Annotated[int, Field(ge=1, le=64)] = 1
    """How many GPUs share each batch or, with no GPU, how many logical CPU devices."""
    lstm_kernel: Literal["auto", "cudnn", "portable"] = "auto"
    """`auto` uses cuDNN where it can; `cudnn` or `portable` forces that kernel. cuDNN needs a GPU,
    and cannot train with recurrent dropout on states."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """What the factors of large matrix products are rounded to in training. `auto` takes `bfloat16`
    if a new run's processor has instructions for it."""
    optimizer: Literal["adamw", "soap"] = "adamw"
    """`adamw` or `soap`. SOAP is AdamW along the eigenvectors of each matrix's gradients (Vyas et
    al. 2024, on one side). It learns more in a step, and keeps two square matrices for each weight
    matrix."""
    learning_rate: PositiveFloat = 3e-3
    """The peak learning rate."""
    warmup_steps: Annotated[int, Field(ge=0)] = 100
    """The steps over which the learning rate rises to its peak: at most a tenth of the run's, where
    their number is known."""
    decay_fraction: Fraction = 0.7
    """The last share of the run, over which the learning rate falls linearly to zero."""
    weight_decay: Annotated[float, Field(ge=0)] = 0.05
    """The optimizer's decoupled weight decay."""
    clip_norm: PositiveFloat | None = 5.0
    """The largest norm of all gradients together. With null, they are not clipped."""
    evaluation_steps: Annotated[int, Field(ge=0)] = 0
    """Dev is evaluated every this many steps, rounded up to whole epochs, and after the first epoch
    and the last. With 0, it is evaluated after every epoch."""
    dev_examples: PositiveInt | None = None
    """About how many examples of dev are scored in training. With null, all are. `evaluate` always
    scores all."""
    average: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    """The weights that are scored and kept are a moving average over about this last share of the
    steps so far. With 0, they are the latest."""
    patience: PositiveInt | None = 10
    """Stop at an evaluation once dev has not improved for this many epochs. With null, never stop
    early."""
    keep: Literal["best", "last"] = "best"
    """`best` keeps the epoch with the best dev score. `last` keeps the last whatever dev says, for
    a model that should memorise."""
    checkpoint_minutes: PositiveFloat | None = 5.0
    """The most minutes between checkpoints. With null, there is no limit."""
    checkpoint_steps: PositiveInt | None = None
    """Also save a checkpoint after every so many steps."""
    rollbacks: Annotated[int, Field(ge=0, le=100)] = 0
    """How many times to go back to the last good checkpoint after a divergence."""
    rollback_factor: Fraction = 0.5
    """What each rollback multiplies the learning rate by."""

    def replayed_beside(self, new_examples: int) -> int:
        usual = max(new_examples, min(10 * new_examples, 1000))
        return usual if self.replay is None else self.replay

    @property
    def epoch_limit(self) -> int | None:
        return DEFAULT_EPOCHS if self.epochs is None and not self.minutes else self.epochs

    @property
    def pretrained_lr_scale(self) -> float:
        """The share of the learning rate that pretrained weights get."""
        return 1.0


class Config(Section):
    # For each setting that is newer than a stored run, the value that keeps that run as it was.
    in_earlier_runs: ClassVar[dict[str, Any]] = {"data.reading": 1}
    # The defaults of a run that starts from another, in place of that one's settings.
    when_going_on: ClassVar[dict[str, Any]] = {}
    decoding_files: ClassVar[tuple[str, ...]] = ()  # The `decoding` keys that may name a file.

    recipe: str
    """The recipe's name."""
    data: DataConfig = DataConfig()
    training: TrainingConfig = TrainingConfig()

    def changed(self, patterns: Iterable[str]) -> list[str]:
        """Return the settings that match a pattern, and differ from their defaults."""
        changed = self.model_dump(exclude_defaults=True, exclude={"recipe"})
        names = [f"{section}.{key}" for section, values in changed.items() for key in values]
        return [name for pattern in patterns for name in fnmatch.filter(names, pattern)]

    def can_start_trained(self) -> bool:
        return bool(self.training.start_from)

    def exports_without_decoder(self) -> bool:
        """Whether an export is still of use if the data that its decoder needs is gone."""
        return True

    @pydantic.model_validator(mode="after")
    def _some_training(self) -> Self:
        if self.training.epochs == 0 and not self.can_start_trained():
            raise ValueError(
                "training.epochs: Input should be greater than 0, unless the run starts from "
                "another; got 0."
            )
        return self
