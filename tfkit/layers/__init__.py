"""Keras layers over `tfkit.ops`. Each carries its mask itself, so padding changes nothing."""

from tfkit.layers.bilstm import BiLSTM
from tfkit.layers.crf import CRF
from tfkit.layers.ctc import CTC
from tfkit.layers.embedding import Embedding
from tfkit.layers.lstm import LSTM

__all__ = ["CRF", "CTC", "LSTM", "BiLSTM", "Embedding"]
