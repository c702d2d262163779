"""An LSTM cell whose gates see the cell state (Gers et al. 2002)."""

from typing import Any

import keras
import tensorflow as tf

from tfkit.ops.lstm import Weights, lstm_with_autodiff


@keras.saving.register_keras_serializable("tfkit.addons")
class PeepholeLSTMCell(keras.layers.LSTMCell):
    """`keras.layers.LSTMCell` with three more weights [units]: input, forget and output peepholes.

    For whole sequences, `tfkit.layers.LSTM(units, peepholes=True)` is faster.
    """

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        self.dropout_mask_count = None  # The gates share one mask.
        (
            self.input_gate_peephole_weights,
            self.forget_gate_peephole_weights,
            self.output_gate_peephole_weights,
        ) = (
            self.add_weight((self.units,), self.kernel_initializer, name=f"{gate}_peephole_weights")
            for gate in ("input_gate", "forget_gate", "output_gate")
        )

    def call(
        self, inputs: tf.Tensor, states: Any, training: bool | None = None
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        if training and self.dropout:
            inputs *= self.get_dropout_mask(inputs)
        peepholes = [
            self.input_gate_peephole_weights,
            self.forget_gate_peephole_weights,
            self.output_gate_peephole_weights,
        ]
        bias = self.bias if self.use_bias else tf.zeros(4 * self.units, inputs.dtype)
        _, state = lstm_with_autodiff(
            inputs[:, None],
            Weights(
                self.kernel, self.recurrent_kernel, bias, tf.stack([p.value for p in peepholes])
            ),
            states,
            activation=self.activation,
            recurrent_activation=self.recurrent_activation,
            unroll=True,
            recurrent_scale=self.get_recurrent_dropout_mask(states[0]) if training else None,
        )
        h, c = (tf.cast(x, inputs.dtype) for x in state)
        return h, [h, c]
