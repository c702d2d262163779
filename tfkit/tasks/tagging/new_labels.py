"""Telling the labels that new data adds from misspellings of those that a run knows."""

import difflib
import logging
import re
import warnings
from collections.abc import Iterable, Sequence

from tfkit.corpora.text import Place
from tfkit.errors import DataError, DataWarning
from tfkit.tags import OUTSIDE

_log = logging.getLogger(__name__)
_LEAST_SIMILARITY = 0.8
_SHORTEST_STEM = 3


def labels_of(span_tags: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(tag[2:] for tag in span_tags if tag != OUTSIDE))


def check_labels(
    kind: str, found: Iterable[tuple[str, Place]], known: Sequence[str] | None
) -> None:
    """`known` are the earlier run's. Plain tags may differ only in case, as some sets' do."""
    places: dict[str, Place] = {}
    for label, place in found:
        places.setdefault(label, place)
    new = [label for label in places if label not in (known or ())]
    spellings = {label.casefold(): label for label in known or ()}
    for label in new:
        this = f"{places[label]}: the {kind} {label!r}"
        if (other := spellings.setdefault(label.casefold(), label)) != label:
            whose = (
                f"{other!r} at {places[other]}" if other in new else f"the earlier run's {other!r}"
            )
            message = f"{this} differs only in letter case from {whose}. Spell them alike."
            if known is not None and kind != "tag":
                raise DataError(message)
            warnings.warn(f"{message} They are learnt as two.", DataWarning, stacklevel=2)
        elif near := next((x for x in known or () if _are_alike(label, x)), None):
            message = (
                f"{this} is new, and is like the earlier run's {near!r}. If they are one, spell "
                "them alike."
            )
            warnings.warn(message, DataWarning, stacklevel=2)
    if new and known is not None:
        _log.info("new %s%s: %s", kind, "s" * (len(new) > 1), ", ".join(sorted(new)))


def _are_alike(one: str, other: str) -> bool:
    """As STATON and STATION, or PER and PERSON, but not as ARG1 and ARG2, or R-ARG1."""
    short, long = sorted([one.casefold(), other.casefold()], key=len)
    if re.sub(r"\d", "", short) == re.sub(r"^[cr]-|\d", "", long):
        return False
    is_its_stem = (
        len(short) >= _SHORTEST_STEM and long.startswith(short) and long[len(short) :].isalpha()
    )
    is_reordered = sorted(short) == sorted(long)
    return (
        is_its_stem
        or is_reordered
        or difflib.SequenceMatcher(None, short, long).ratio() >= _LEAST_SIMILARITY
    )
