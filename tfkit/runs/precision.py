"""The precision of the large matrix products in a run's training."""

import logging
from typing import Any, cast

import tensorflow as tf

from tfkit import machine
from tfkit.ops.products import Precision

_log = logging.getLogger(__name__)
_AMPERE = 8, 0


def choose(setting: str, facts: dict[str, Any] | None) -> Precision:
    """A run that has begun has `facts`, and under `auto` goes on as it began, on any machine."""
    is_native = multiplies_bfloat16()
    if setting == "auto" and facts is None:
        return "bfloat16" if is_native else "float32"
    chosen = facts.get("precision", "float32") if facts and setting == "auto" else setting
    if chosen == "bfloat16" and not is_native:
        _log.warning(
            "This machine has no instructions for bfloat16, so it would train faster with "
            "--set training.precision=float32."
        )
    return cast(Precision, chosen)


def multiplies_bfloat16() -> bool:
    if gpus := tf.config.get_visible_devices("GPU"):
        details = map(tf.config.experimental.get_device_details, gpus)
        return all(gpu.get("compute_capability", ()) >= _AMPERE for gpu in details)
    return any("avx512_bf16" in line for line in machine.processor())
