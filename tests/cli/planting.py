"""The `tfkit` command, with a NaN in the features of the third training utterance.

The checks before training refuse every file that would cause one.
"""

import numpy as np

from tfkit.cli.main import main
from tfkit.recipes.asr import examples

_varied_copies = examples.varied_copies


def _planting(record, *settings):
    is_planted = str(record.place).endswith("train.jsonl:3")
    return (x * np.nan if is_planted else x for x in _varied_copies(record, *settings))


if __name__ == "__main__":
    examples.varied_copies = _planting
    main()
