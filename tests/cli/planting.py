"""The `tfkit` command, with a NaN in the features of the third training utterance.

The checks before training refuse every file that would cause one.
"""

import numpy as np

from tfkit.cli.main import main
from tfkit.recipes.asr import examples

_hearing = examples._hearing


def _planting(log_mel, dtype):
    def hear(record):
        heard = _hearing(log_mel, dtype)(record)
        if str(record.place).endswith("train.jsonl:3"):
            heard["features"] = np.full_like(heard["features"], np.nan)
        return heard

    return hear


if __name__ == "__main__":
    examples._hearing = _planting
    main()
