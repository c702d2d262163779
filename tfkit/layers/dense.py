"""A dense layer for sequences. Stored runs fix the name of its class."""

import keras
import tensorflow as tf

from tfkit.ops.products import affine


class Dense(keras.layers.Dense):
    """One matrix product for all steps, which TensorFlow runs faster than Keras' one a row."""

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return affine(x, self.kernel, self.bias, self.activation)
