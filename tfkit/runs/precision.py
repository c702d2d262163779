"""The precision of the large matrix products in a run's training."""

import logging
from typing import Any, cast

import tensorflow as tf

from tfkit import machine
from tfkit.ops.products import NARROWEST, Precision

_log = logging.getLogger(__name__)
_AMPERE = 8, 0


def choose(setting: str, facts: dict[str, Any] | None) -> Precision:
    """A run that has begun has `facts`, and under `auto` goes on as it began, on any machine."""
    is_native = multiplies_bfloat16()
    if setting == "auto" and facts is None:
        return "bfloat16" if is_native else "float32"
    chosen = _latest(facts) if facts and setting == "auto" else setting
    if chosen == "bfloat16" and not is_native:
        _log.warning(
            "This machine has no instructions for bfloat16, which can make a step many times as "
            "slow. It would train faster with --set training.precision=float32."
        )
    return cast(Precision, chosen)


def describe(chosen: Precision) -> str:
    return chosen if chosen == "float32" else f"{chosen} in any product at least {NARROWEST} wide"


def as_facts(chosen: Precision, facts: dict[str, Any] | None) -> dict[str, Any]:
    """A resumed run may change its precision, and the record must still say what trained it."""
    if facts is None or _latest(facts) == chosen:
        return {"precision": chosen}
    earlier = [*facts.get("earlier_precisions", ()), _latest(facts)]
    return {"precision": chosen, "earlier_precisions": earlier}


def multiplies_bfloat16() -> bool:
    if gpus := tf.config.get_visible_devices("GPU"):
        details = map(tf.config.experimental.get_device_details, gpus)
        return all(gpu.get("compute_capability", ()) >= _AMPERE for gpu in details)
    return any("avx512_bf16" in line for line in machine.processor())


def _latest(facts: dict[str, Any]) -> str:
    return str(facts.get("precision", "float32"))
