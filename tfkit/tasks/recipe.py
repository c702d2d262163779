"""What a recipe gives the runner."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from tfkit.analysis.bootstrap import Scorer, Tally
from tfkit.analysis.error_analysis import ErrorAnalysis
from tfkit.corpora.reading import Reading
from tfkit.corpora.split import Split
from tfkit.errors import UsageError
from tfkit.inference.backend import Card
from tfkit.inference.predictor import Predictor
from tfkit.inference.predictors import open_predictor
from tfkit.segmentation.splitter import Splitter
from tfkit.tasks.config import Config
from tfkit.tasks.growth import Growth, extended
from tfkit.validation.findings import Finding

if TYPE_CHECKING:
    import keras
    import numpy as np
    import tensorflow as tf

    from tfkit.export.onnx.writing import OnnxForm
    from tfkit.export.serving import Serving
    from tfkit.store.examples import Example, ExampleStore
    from tfkit.store.joining import SharedFields

# What a recipe learns from train before the first step, as JSON.
Vocabularies = dict[str, list[Any]]


@dataclasses.dataclass(frozen=True)
class TrainingData:
    """How records become batches. The model must ignore a row that is all zeros."""

    # Some records' examples, one each.
    encode: Callable[[list[Any]], Iterable["Example"]]
    lengths: tuple[str, ...]  # The fields whose lengths choose an example's bucket.
    # Inputs and targets from a padded batch. All its randomness must come from the seed [2].
    batch: Callable[[dict[str, "tf.Tensor"], "tf.Tensor"], Any]
    settings: Any = None  # As JSON, what `encode` depends on besides the vocabularies.
    shortest_first: bool = False  # Whether the first epoch goes from short to long.
    boundaries: list[Any] | None = None  # In place of the config's.
    trims: bool = False  # Whether a batch's `lengths` may be cut shorter than its fitted bucket's.
    shared: "SharedFields | None" = None  # More fields of each example, from another store.
    is_cached: bool = True  # False where `encode` runs code that tfkit cannot see change.
    step_tokens: int = 1  # How many of the config's tokens one step of `lengths` stands for.
    adapt: Callable[["ExampleStore"], None] | None = None  # Fits the model to the examples.


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """A model's scores on one split.

    Attributes:
        scores: Each score by its name, and the number of `examples`. Rates are in percent.
        breakdown: Counts and scores for each label, or for whatever `heading` names.
        predictions: For each example, its `source`, what was predicted and what was expected.
        reports: The lines of more files for the run's `eval/`, by the ends of their names.
        heading: What the breakdown is by.
        by_sentence_label: A second breakdown, for a tagger that labels whole sentences.

    Example:
        ```python
        import tfkit

        evaluation = tfkit.Run("runs/ner").evaluate()
        print(evaluation.scores["f1"], evaluation.breakdown["PER"]["recall"])
        ```
    """

    scores: dict[str, float]
    breakdown: Mapping[str, Mapping[str, float | None]] = dataclasses.field(repr=False)
    predictions: list[dict[str, Any]] = dataclasses.field(repr=False)
    reports: dict[str, Iterable[str]] = dataclasses.field(default_factory=dict, repr=False)
    heading: str = dataclasses.field(default="label", repr=False)
    by_sentence_label: Mapping[str, Mapping[str, float | None]] = dataclasses.field(
        default_factory=dict, repr=False
    )


@dataclasses.dataclass(frozen=True)
class Mistake:
    """A scored example as `tfkit report` shows it, if it is among the worst."""

    size: float
    unit: str
    source: str
    rows: dict[str, str]
    # Stretches of the reference, each with what the model put in its place.
    aligned: Sequence[tuple[str, str]] = ()
    # The `source` and `output` as lists of symbols, and `shares` [output, source].
    attention: Mapping[str, Any] | None = None


class StoredRun(Protocol):
    """What a decoder may draw on."""

    @property
    def checkpoint(self) -> Path: ...

    @property
    def splits(self) -> dict[str, Split[Any]]:
        """Train and dev as they were in training, read again on first use."""

    def cached_file(self, name: str, make: Callable[[], Iterable[str]]) -> Path:
        """A text file that is made once, and kept with the run."""

    def cached_json(self, name: str, key: Any, compute: Callable[[], Any]) -> Any:
        """A JSON value that is computed once for each key, and kept with the run."""


class Task(abc.ABC):
    """A recipe's model, built for one set of vocabularies, and what is done with it."""

    model: "keras.Model"
    calibration: Mapping[str, Any] = {}  # What `calibrate` has learnt, as JSON.

    def files(self) -> Mapping[str, Path]:
        """Those that a run keeps a copy of, by their paths in its folder."""
        return {}

    def pretrained_weights(self) -> Sequence["keras.Variable"]:
        return ()

    def growths(self) -> Sequence[Growth]:
        """How the weights of what vocabularies gain begin, where a run starts from another."""
        return ()

    def examples(self, records: Sequence[Any]) -> Sequence[Any]:
        """The records, and after them any others that they carry for this model."""
        return records

    @abc.abstractmethod
    def compile(self, optimizer: "keras.optimizers.Optimizer") -> None: ...

    @abc.abstractmethod
    def training_data(self, records: Sequence[Any]) -> TrainingData:
        """Like all that takes train, it must stream the records, which may not fit in memory."""

    @abc.abstractmethod
    def evaluation_batches(self, records: list[Any]) -> "tf.data.Dataset": ...

    def prepare_decoding(self, run: StoredRun) -> None:  # noqa: B027
        """Called before a trained run scores or predicts, for a decoder that needs data."""

    @abc.abstractmethod
    def score(self, records: list[Any], batches: "tf.data.Dataset") -> Evaluation: ...

    def calibrate(self, records: list[Any], batches: "tf.data.Dataset") -> Evaluation:
        """Score dev in training, once `calibration` has been fitted to it."""
        return self.score(records, batches)

    @abc.abstractmethod
    def serving(self) -> "Serving":
        """The graphs from raw input, which both `predictor` and the export are made from."""

    def onnx(self) -> "OnnxForm":
        """The model for ONNX, unless its recipe has an `onnx_obstacle`."""
        raise NotImplementedError

    def score_export(
        self, records: list[Any], batches: "tf.data.Dataset", predictor: Any
    ) -> Evaluation:
        """As `score`, with an export's predictor in the model's place. It comes with `onnx`."""
        raise NotImplementedError

    @functools.cached_property
    def predictor(self) -> Predictor[Any]:
        serving = self.serving()
        return open_predictor(serving.backend(), serving.card)

    @abc.abstractmethod
    def probes(self) -> list[dict[str, Any]]:
        """Raw batches of several shapes, on which an export is checked."""


class Recipe(abc.ABC):
    """Importing one must not import TensorFlow, so that mistakes are reported at once."""

    config_type: type[Config]
    metric: str  # The dev metric that picks the best checkpoint.
    # Those of a model's other outputs, if it has them. The mean of all then picks the checkpoint.
    other_metrics: tuple[str, ...] = ()
    higher_is_better: bool
    is_built_in = True  # Otherwise a user's code, which may change at any time, makes the model.
    shows_dev_table = False  # Whether training ends by printing the breakdown of dev.
    onnx_obstacle: str | None = None  # Why it cannot be exported as ONNX.
    expected_findings: frozenset[str] = frozenset()  # The codes that are no fault in this task.

    def check(self, config: Any) -> None:  # noqa: B027
        """Warn of settings that do nothing together."""

    @abc.abstractmethod
    def is_corpus_file(self, path: Path, version: int) -> bool:
        """Whether that version of the readers takes the file, when it finds it in a folder."""

    def files_to_read(self, files: list[Path], config: Any) -> list[Path]:
        """Those of a split's files that are not read as part of another."""
        return files

    @abc.abstractmethod
    def read(self, reading: Reading, config: Any) -> Iterable[Any]:
        """A corpus file's records. `reading` gets the account of how they were read."""

    def self_contained(self, record: Any) -> Any:
        """A program's record as it is stored, so that it means the same in any working folder."""
        return record

    def splitter(self, config: Any, vocabularies: Vocabularies) -> Splitter | None:
        """What splits raw text for a trained run, if the recipe reads words."""
        return None

    def usable(self, split: Split[Any]) -> Split[Any]:
        """Without the records that can be neither trained on nor scored."""
        return split

    def within_limits(self, split: Split[Any], name: str, config: Any) -> Split[Any]:
        """Train or dev without the records that the config rules out."""
        return split

    def as_scored(self, split: Split[Any]) -> Split[Any]:
        """Dev or test with one record for each example of a score."""
        return split

    def findings(self, split: Split[Any], name: str, config: Any) -> Iterable[Finding]:
        """What validation should say of a split that only this recipe can tell."""
        return ()

    @abc.abstractmethod
    def vocabularies(self, train: Sequence[Any], config: Any) -> Vocabularies: ...

    def grown(self, known: Vocabularies, train: Sequence[Any], config: Any) -> Vocabularies:
        """An earlier run's vocabularies with what train adds. No known item changes its id."""
        return extended(known, self.vocabularies(train, config))

    @abc.abstractmethod
    def as_json(self, record: Any) -> dict[str, Any]:
        """A record as one of the recipe's JSON lines, which means the same in any folder."""

    @abc.abstractmethod
    def fields(self, record: Any) -> dict[str, Any]:
        """A record for validation, under the names that `validation.layout` knows."""

    def lengths(
        self, records: Sequence[Any], config: Any, vocabularies: Vocabularies
    ) -> "np.ndarray | None":
        """The lengths [N, D] by which records are bucketed, if they are known without a model."""
        return None

    def with_lengths(
        self, vocabularies: Vocabularies, train: "np.ndarray", config: Any
    ) -> Vocabularies:
        """The vocabularies, and what a run keeps of train's `lengths`, such as its `buckets`."""
        return vocabularies

    def mistake(self, prediction: dict[str, Any]) -> Mistake | None:
        """How wrong one of an evaluation's predictions is, if the recipe can tell."""
        return None

    def find_errors(self, predictions: list[dict[str, Any]]) -> list[ErrorAnalysis]:
        """An evaluation's errors by kind and by label, for each thing that the recipe labels."""
        return []

    def identity(self, record: Any) -> dict[str, Any]:
        """A record's input and what is expected of it, as JSON. Compared runs must agree on it."""
        return self.fields(record)

    def also_scored(self, records: Sequence[Any]) -> list[Any]:
        """Records that count as no example, though a score depends on them."""
        return []

    def tallies(self, predictions: list[dict[str, Any]]) -> dict[str, Tally]:
        """The scores that `compare` gives an interval, by name, as each example's counts."""
        return {}

    def scorer(self, predictions: list[dict[str, Any]], task: Task) -> Scorer | None:
        """In place of `tallies`, where the metric's formula is unknown."""
        return None

    def shown(self, prediction: dict[str, Any]) -> dict[str, str]:
        """One of an evaluation's predictions as `compare` shows it."""
        mistake = self.mistake(prediction)
        return mistake.rows if mistake else {}

    def with_decoding(self, card: Card, config: Any, changed: Mapping[str, Any]) -> Card:
        """An export's card for a config whose `changed` decoding settings are not the export's."""
        raise UsageError(
            f"Cannot set decoding.{next(iter(changed))} on an export. Export the run again with it."
        )

    def with_copies(self, config: Any, run: Path) -> Any:
        """The config for a run that has begun, which names its copies of `Task.files`."""
        return config

    @abc.abstractmethod
    def task(self, config: Any, vocabularies: Vocabularies) -> Task: ...
