"""A run's vocabularies, and the spellers that are made from them."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf

from tfkit.corpora.seq2seq.pair import Pair
from tfkit.display import counted
from tfkit.features.spellers import Speller, Symbols
from tfkit.features.subwords import Subwords, learn_pieces
from tfkit.recipes.seq2seq import units
from tfkit.recipes.seq2seq.config import Seq2SeqConfig
from tfkit.tasks.generation.examples import Spelling
from tfkit.tasks.recipe import Vocabularies

_log = logging.getLogger(__name__)
_SPARE_SYMBOLS = 5


class CasedSpelling(Spelling):
    """Where train's sources have one case, every source is put in it."""

    def __init__(self, vocabularies: Vocabularies) -> None:
        source_unit, target_unit = vocabularies["units"]
        target = _speller(vocabularies["target"], target_unit)
        own = vocabularies.get("source")
        super().__init__(target if own is None else _speller(own, source_unit), target)
        (self._case,) = vocabularies["case"]

    def sources(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return super().sources(self._in_case(texts))

    def unknown(self, texts: tf.Tensor) -> tf.Tensor:
        return self.source.unknown(self._in_case(texts))

    def _in_case(self, texts: tf.Tensor) -> tf.Tensor:
        change = {"lower": tf.strings.lower, "upper": tf.strings.upper}.get(self._case)
        return change(texts, encoding="utf-8") if change else texts


def build_vocabularies(
    train: Sequence[Pair], config: Seq2SeqConfig, known: Vocabularies | None = None
) -> Vocabularies:
    """Those that are `known` keep their units, their case, their subwords and every id."""
    model = config.model
    found = dict(known or {})
    if not known:
        found["units"] = units.choose_units(train, [model.source_unit, model.target_unit])
        found["case"] = [units.case_of(pair.source for pair in train)]
    shared = units.are_shared(found["units"])

    def texts(side: str) -> Iterator[str]:
        for pair in train:
            yield from [units.in_case(pair.source, *found["case"])] * (shared or side == "source")
            yield from [pair.target] * (side == "target")

    for side, unit in list(zip(units.SIDES, found["units"], strict=True))[shared:]:
        if unit != "subwords":
            symbols = [*found.get(side, []), *units.symbols_of(texts(side), unit)]
            found[side] = list(dict.fromkeys(symbols))
        elif not known:
            size = model.subwords or units.subwords_for(texts(side))
            found[side] = learn_pieces(texts(side), size)
    _log.info("spelling: %s", describe(found))
    if model.subwords and "subwords" not in found["units"]:
        _log.warning("model.subwords does nothing, since no side is in subwords. Leave it out.")
    return found


def describe(vocabularies: Vocabularies) -> str:
    def symbols(side: str) -> str:
        unit = vocabularies["units"][units.SIDES.index(side)]
        return counted(len(vocabularies[side]), unit.removesuffix("s"))

    sides = f"both sides in {symbols('target')}"
    if "source" in vocabularies:
        sides = f"sources in {symbols('source')}, and targets in {symbols('target')}"
    (case,) = vocabularies["case"]
    return sides if case == "kept" else f"{sides}; inputs are put in {case} case, as train's are"


def length_limit(lengths: np.ndarray, known: Vocabularies) -> list[float]:
    """Return a slope of twice the usual ratio of lengths, and an intercept that fits every pair.

    Neither is less than an earlier run's.
    """
    sources, targets = lengths.T
    slope = round(2 * float(targets.sum() / sources.sum()), 2)
    limit = [slope, int(max(np.max(targets - slope * sources), 0)) + _SPARE_SYMBOLS]
    return list(map(max, limit, known.get("length_limit", limit)))


def _speller(symbols: list[str], unit: str) -> Speller:
    return (
        Subwords(symbols) if unit == "subwords" else Symbols(symbols, are_tokens=unit == "tokens")
    )
