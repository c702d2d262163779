"""The search that a card describes, for a run and its export alike.

A card's `search` has the fields of `BeamSearch`, and may have the lists `boosted` and `allowed`.
Among its `files` may be a `language_model`.
"""

import warnings
from pathlib import Path

from tfkit.corpora.speech.alphabet import Alphabet
from tfkit.errors import DataError, DataWarning
from tfkit.inference.backend import Card
from tfkit.inference.ngram.arpa import read_arpa
from tfkit.inference.ngram.model import NgramModel
from tfkit.inference.ngram.prior import Prior
from tfkit.inference.ngram.search import BeamSearch, Margins

# The best prefix may be one that the list cannot complete, so others are kept for longer.
_WITH_A_WORD_LIST = Margins(prefix=24.0)


def open_search(card: Card, ngrams: NgramModel | None = None) -> BeamSearch | None:
    """Return None where the back end's own labels are the answer.

    `ngrams` is the card's language model, if it has been read already.
    """
    if "search" not in card:
        return None
    alphabet, settings = Alphabet(card["characters"]), dict(card["search"])
    if not ngrams and (file := card.get("files", {}).get("language_model")):
        ngrams = read_language_model(Path(file), alphabet)
    boosted, allowed = settings.pop("boosted", ()), settings.pop("allowed", ())
    margins = _WITH_A_WORD_LIST if allowed else Margins()
    return BeamSearch(Prior(alphabet, ngrams, boosted, allowed), **settings, margins=margins)


def read_language_model(path: Path, alphabet: Alphabet) -> NgramModel:
    """Read an ARPA file, and check that the alphabet can spell its words."""
    ngrams = read_arpa(path)
    vocabulary = ngrams.vocabulary()
    usable = sum(alphabet.is_word(x) or alphabet.is_word(x.lower()) for x in vocabulary)
    remedy = "Use a model of the training text's language; for Chinese, one of single characters."
    labels = "tokens" if alphabet.has_tokens else "characters"
    if not usable:
        raise DataError(f"The run's {labels} can spell no word of {path}. {remedy}")
    if usable < len(vocabulary) / 2:
        found = f"only {usable:,} of the {len(vocabulary):,} words of {path}"
        warnings.warn(f"The run's {labels} spell {found}. {remedy}", DataWarning, stacklevel=2)
    return ngrams
