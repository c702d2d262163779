"""The predictors, by the names that cards give them."""

from typing import Any

from tfkit.inference.arrays import ArrayPredictor
from tfkit.inference.backend import Backend, Card
from tfkit.inference.generation.chat import ChatPredictor
from tfkit.inference.generation.seq2seq import Seq2SeqPredictor
from tfkit.inference.predictor import Predictor
from tfkit.inference.speech.predictor import SpeechPredictor
from tfkit.inference.tagging.roles import SrlPredictor
from tfkit.inference.tagging.tagger import TaggerPredictor

_PREDICTORS: dict[str, type[Predictor[Any]]] = {
    "tagger": TaggerPredictor,
    "srl": SrlPredictor,
    "speech": SpeechPredictor,
    "chat": ChatPredictor,
    "seq2seq": Seq2SeqPredictor,
    "arrays": ArrayPredictor,
}


def open_predictor(backend: Backend, card: Card) -> Predictor[Any]:
    return _PREDICTORS[card["predictor"]](backend, card)
