"""Reading and checking a recipe's corpus without training on it."""

from collections.abc import Sequence
from typing import Any

from tfkit.api.arguments import Corpus, without_a_run
from tfkit.api.keywords import Data, PathLike, Settings, explaining_flags
from tfkit.errors import DataError
from tfkit.runs import host, splits
from tfkit.validation.findings import Report, warnings_as_findings


def read_splits(
    source: PathLike,
    *,
    data: Data | None = None,
    train: Data | None = None,
    dev: Data | None = None,
    test: Data | None = None,
    settings: Settings | None = None,
) -> dict[str, Sequence[Any]]:
    """Read a corpus into the splits that `tfkit.train` would use, for a model of your own.

    Every record has a `place`, its file and line. A tagger's record has `words`, `tags`, `bio_tags`
    and `spans`; an SRL record has `words`, `predicate`, `bio_tags` and `spans`; an utterance has
    `clip`, `text`, `speaker` and `seconds`; a pair of `seq2seq` has `source` and `target`; and a
    chatbot's has `prompt()` and `reply`.

    Args:
        source: A recipe's name, or a config file.
        data: A folder whose files' names say which split they are, or else the train split.
        train: The train split.
        dev: The dev split. Without one, part of train is held out.
        test: The test split.
        settings: Other settings, such as `{"data.column": 3}`.

    Returns:
        The records of "train", "dev" and, if there is one, "test". Those that cannot be used are
        left out, with a warning that names them.

    Raises:
        tfkit.DataError: A file is malformed, or train has no usable example.

    Example:
        ```python
        import tfkit

        first = tfkit.read_splits("tagger", data="recipes/tagger/sample")["train"][0]
        print(first.words, first.bio_tags)
        ```
    """
    corpus = Corpus.of(data, train=train, dev=dev, test=test)
    with explaining_flags(), without_a_run(source, corpus, {}, settings) as (recipe, config):
        found = splits.load_splits(recipe, config)
    splits.log_splits(found)
    for name, split in found.items():
        splits.log_removed(name, split)
    if not found["train"].records:
        raise DataError(f"The train split is empty: {found['train'].why_empty()}.")
    return {name: split.records for name, split in found.items()}


def validate_corpus(
    source: PathLike,
    *,
    data: Data | None = None,
    train: Data | None = None,
    dev: Data | None = None,
    test: Data | None = None,
    replicas: int | None = None,
    settings: Settings | None = None,
) -> Report:
    """Run the checks that `tfkit.train` begins with, and return what they find.

    Args:
        source: A recipe's name, or a config file.
        data: A folder whose files' names say which split they are, or else the train split.
        train: The train split.
        dev: The dev split. Without one, part of train is held out.
        test: The test split.
        replicas: How many replicas the batches are checked for.
        settings: Other settings, such as `{"data.max_length": 100}`.

    Returns:
        The report. Its `ok` is false if training would refuse the corpus.

    Example:
        ```python
        import tfkit

        report = tfkit.validate_corpus("tagger", data="recipes/tagger/sample")
        print(report.ok, [finding.code for finding in report.findings])
        ```
    """
    corpus, training = Corpus.of(data, train=train, dev=dev, test=test), {"replicas": replicas}
    with explaining_flags(), without_a_run(source, corpus, training, settings) as (recipe, config):
        with warnings_as_findings("doubtful-reading") as doubts:
            found = splits.read_splits(recipe, config)
        splits.log_splits(found)
        with host.left_as_it_was():
            return splits.validate(recipe, config, found, doubts=doubts)[1]
