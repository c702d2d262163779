"""From the decoding settings to a card's search: its language model, weights and lists."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tfkit.corpora.speech.alphabet import Alphabet
from tfkit.corpora.speech.phrase_lists import read_phrases
from tfkit.corpora.speech.transcripts import normaliser_of
from tfkit.display import counted
from tfkit.errors import UsageError
from tfkit.files import sha256
from tfkit.inference.backend import Card
from tfkit.inference.ngram.arpa import format_arpa
from tfkit.inference.ngram.decoder import open_search, read_language_model
from tfkit.inference.ngram.kneser_ney import estimate
from tfkit.inference.ngram.model import NgramModel
from tfkit.inference.ngram.prior import Prior
from tfkit.inference.ngram.search import BeamSearch
from tfkit.recipes.asr import tuning
from tfkit.recipes.asr.config import AsrConfig, AsrDecoding
from tfkit.tasks.recipe import StoredRun

_log = logging.getLogger(__name__)
FROM_TRAIN = "train"
_BEAM_WIDTH = 32
# The settings that are lists, and their keys in a card's search.
_LISTS = {"boost": "boosted", "word_list": "allowed"}


def prepare_search(
    settings: AsrConfig, alphabet: Alphabet, run: StoredRun, log_probs: tuning.LogProbs
) -> tuple[BeamSearch | None, Card]:
    """Return a run's search, and what a card needs to describe it."""
    config = settings.decoding
    spelling = {"characters": alphabet.spellings, **settings.data.normaliser.card()}
    lists = _read_lists(config, _LISTS, spelling)  # A mistake in one shows before any tuning.
    ngrams, files, weights = None, {}, (0.0, config.word_bonus or 0.0)
    if config.lm is not None:
        path = _estimated(config, alphabet, run) if config.lm == FROM_TRAIN else Path(config.lm)
        ngrams, files = read_language_model(path, alphabet), {"language_model": str(path)}
        weights = _tuned(config, path, ngrams, alphabet, run, log_probs)
    card = {"search": _search(config, *weights) | lists, "files": files}
    _log.info("decoder: %s", _summary(card))
    return open_search(spelling | card, ngrams), card


def with_settings(card: Card, config: AsrDecoding, changed: Mapping[str, Any]) -> Card:
    """Return an export's card with other decoding settings, of which `changed` are the new."""
    before, files = card.get("search", {}), dict(card.get("files", {}))
    weights = [before.get("weight", 0.0), before.get("bonus", 0.0)]
    has_own = card["settings"]["decoding"]["lm"] == FROM_TRAIN and "language_model" in files
    if "lm_order" in changed:
        raise UsageError(_needs_the_run("lm_order", "since it has no training text"))
    if config.lm is None:
        weights = [0.0, 0.0]
        files.pop("language_model", None)
    elif "lm" in changed and not (config.lm == FROM_TRAIN and has_own):
        if config.lm == FROM_TRAIN:
            raise UsageError(_needs_the_run("lm=train", "since it has no training text"))
        if config.lm_weight is None or config.word_bonus is None:
            how = "without lm_weight and word_bonus, since it has no dev split to tune them on"
            raise UsageError(_needs_the_run("lm", how))
        files["language_model"] = config.lm
    if "lm_weight" in changed and "language_model" not in files:
        raise UsageError("The export has no language model to weigh. Give decoding.lm too.")
    given = (config.lm_weight, config.word_bonus)
    weights = [own if x is None else x for x, own in zip(given, weights, strict=True)]
    kept = {key: before[key] for x, key in _LISTS.items() if key in before and x not in changed}
    lists = kept | _read_lists(config, _LISTS.keys() & changed.keys(), card)
    search = _search(config, *weights) | lists
    card = {key: value for key, value in card.items() if key != "search"} | {"files": files}
    # An export with no search has the width of its settings in its graph, and one with it has 1.
    built_in = 1 if before else card["settings"]["decoding"].get("beam_width") or 1
    if lists or "language_model" in files:
        return card | {"search": search}
    if (config.beam_width or 1) == built_in:
        return card
    if (config.beam_width or 1) == 1:
        raise UsageError(_needs_the_run("beam_width=1", "whose graph has a wider search"))
    return card | plain_search(config)


def plain_search(config: AsrDecoding) -> Card:
    """Return what a card needs for a beam with neither a language model nor a list."""
    return {"search": _search(config, 0.0, 0.0)}


def _needs_the_run(setting: str, why: str) -> str:
    return f"Cannot set decoding.{setting} on an export, {why}. Export the run again with it."


def _search(config: AsrDecoding, weight: float, bonus: float) -> dict[str, Any]:
    width = config.beam_width or _BEAM_WIDTH
    return {"weight": weight, "bonus": bonus, "width": width, "boost": config.boost_weight}


def _read_lists(config: AsrDecoding, names: Iterable[str], card: Card) -> dict[str, list[str]]:
    alphabet, normalise = Alphabet(card["characters"]), normaliser_of(card)
    return {
        _LISTS[name]: read_phrases(source, f"decoding.{name}", alphabet, normalise)
        for name in names
        if (source := getattr(config, name)) is not None
    }


def _estimated(config: AsrDecoding, alphabet: Alphabet, run: StoredRun) -> Path:
    def from_train() -> Iterable[str]:
        sentences = (alphabet.words(utterance.text) for utterance in run.splits["train"].records)
        return format_arpa(estimate(sentences, config.lm_order))

    return run.cached_file(f"train-{config.lm_order}gram.arpa", from_train)


def _tuned(
    config: AsrDecoding,
    path: Path,
    ngrams: NgramModel,
    alphabet: Alphabet,
    run: StoredRun,
    log_probs: tuning.LogProbs,
) -> tuple[float, float]:
    """They are tuned without the lists, so that another list needs no tuning."""
    grid = tuning.Grid(
        tuning.WEIGHTS if config.lm_weight is None else (config.lm_weight,),
        tuning.BONUSES if config.word_bonus is None else (config.word_bonus,),
    )
    if len(points := grid.points()) == 1:
        return points[0]
    width = config.beam_width or _BEAM_WIDTH

    def rates() -> tuning.Rates:
        dev = list(run.splits["dev"].records)
        return tuning.dev_rates(grid, Prior(alphabet, ngrams), width, dev, log_probs)

    key = [sha256(path), sha256(run.checkpoint), width, *grid]  # Stored runs have rates under it.
    return grid.best(run.cached_json("tuning", key, rates))


def _summary(card: Card) -> str:
    search, parts = card["search"], []
    if path := card["files"].get("language_model"):
        parts.append(f"{path}, lm_weight={search['weight']:g}, word_bonus={search['bonus']:g}")
    if boosted := search.get("boosted"):
        parts.append(f"{counted(len(boosted), 'phrase')} boosted by {search['boost']:g}")
    if allowed := search.get("allowed"):
        parts.append(f"a word list of {counted(len(allowed), 'entry', 'entries')}")
    return f"a beam of {search['width']} with {'; '.join(parts)}"
