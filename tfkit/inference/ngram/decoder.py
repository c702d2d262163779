"""The search that a card describes, for a run and its export alike."""

from pathlib import Path

from tfkit.inference.backend import Card
from tfkit.inference.ngram.arpa import read_arpa
from tfkit.inference.ngram.search import BeamSearch
from tfkit.inference.ngram.spelling import SpellingModel


def open_search(card: Card) -> BeamSearch | None:
    """Return None where the back end's own labels are the answer."""
    if "search" not in card:
        return None
    ngrams = read_arpa(Path(card["files"]["language_model"]))
    return BeamSearch(SpellingModel(ngrams, card["characters"]), **card["search"])
