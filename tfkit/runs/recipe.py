"""What a recipe gives the runner."""

import collections
import dataclasses
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from tfkit.runs.config import Config

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

    from tfkit.export.saved_model import Serving

Vocabularies = dict[str, list[str]]


@dataclasses.dataclass(frozen=True)
class TrainingData:
    examples: "tf.data.Dataset"  # Unbatched. The model must ignore one that is all zeros.
    length: Callable[..., Any]  # Of an example, or of a padded batch.
    augment: Callable[..., Any]  # Applied afresh to each batch.


@dataclasses.dataclass(frozen=True)
class Evaluation:
    metrics: dict[str, float]
    breakdown: dict[str, dict[str, float]]  # Counts and metrics for each label.
    predictions: list[dict[str, Any]]


@dataclasses.dataclass(frozen=True)
class Prediction:
    """One result, as data for programs and as a title and labelled rows for people."""

    data: dict[str, Any]
    title: str
    rows: list[tuple[str, str]]


class Task(Protocol):
    """A recipe's model, built for one set of vocabularies, and what is done with it."""

    @property
    def model(self) -> "keras.Model": ...

    def compile(self, optimizer: "keras.optimizers.Optimizer") -> None: ...

    def training_data(self, records: list[Any]) -> TrainingData: ...

    def evaluation_batches(self, records: list[Any]) -> "tf.data.Dataset": ...

    def score(self, records: list[Any], batches: "tf.data.Dataset") -> Evaluation: ...

    def predict(self, records: list[Any]) -> Iterator[Prediction]: ...

    def serving(self) -> "Serving": ...

    def probes(self) -> list[dict[str, Any]]:
        """Raw batches of several shapes, on which an export is checked."""


class Recipe(Protocol):
    """Importing one must not import TensorFlow, so that mistakes are reported at once."""

    @property
    def config_type(self) -> type[Config]: ...

    metric: str  # The dev metric that picks the best checkpoint.
    higher_is_better: bool

    def is_corpus_file(self, path: Path) -> bool: ...

    def read(self, path: Path, config: Any, notes: collections.Counter[str]) -> Iterable[Any]:
        """A corpus file's records. What it holds that gives none is counted in `notes`."""

    def read_input(self, argument: str, position: int) -> Iterable[Any]:
        """The records for one argument of `tfkit predict`."""

    def vocabularies(self, train: list[Any], config: Any) -> Vocabularies: ...

    def task(self, config: Any, vocabularies: Vocabularies) -> Task: ...
