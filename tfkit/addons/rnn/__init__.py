"""LSTM cells, for `keras.layers.RNN` and the decoders."""

from tfkit.addons._successors import explainer
from tfkit.addons.rnn.layer_norm_lstm_cell import LayerNormLSTMCell
from tfkit.addons.rnn.peephole_lstm_cell import PeepholeLSTMCell

__all__ = ["LayerNormLSTMCell", "PeepholeLSTMCell"]
__getattr__ = explainer(__name__)
