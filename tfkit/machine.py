"""What this process has to run on."""

import os
import platform
from pathlib import Path

_PROCESSOR_FIELDS = ("model name", "flags", "CPU part", "Features")


def cores() -> int:
    """Count those that the process may use, which in a container are fewer than the machine's."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def processor() -> list[str]:
    """Return its model and instruction sets, or the host's name where the system hides them."""
    try:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
    except OSError:
        lines = []
    described = sorted({line for line in lines if line.startswith(_PROCESSOR_FIELDS)})
    return [platform.system(), platform.machine(), *(described or [platform.node()])]
