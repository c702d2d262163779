"""The predictors, by the names that cards give them. Only the one that is used is imported."""

import pkgutil
from typing import Any

from tfkit.inference.backend import Backend, Card
from tfkit.inference.predictor import Predictor

_PREDICTORS = {
    "tagger": "tagging.tagger:TaggerPredictor",
    "srl": "tagging.roles:SrlPredictor",
    "speech": "speech.predictor:SpeechPredictor",
    "chat": "generation.chat:ChatPredictor",
    "seq2seq": "generation.seq2seq:Seq2SeqPredictor",
    "arrays": "arrays:ArrayPredictor",
}


def open_predictor(backend: Backend, card: Card) -> Predictor[Any]:
    kind: type[Predictor[Any]] = pkgutil.resolve_name(
        f"{__package__}.{_PREDICTORS[card['predictor']]}"
    )
    return kind(backend, card)
