"""A dense layer for sequences. Stored runs fix the name of its class."""

import keras
import tensorflow as tf


class Dense(keras.layers.Dense):
    """One matrix product for all steps, which TensorFlow runs faster than Keras' one a row."""

    def call(self, x: tf.Tensor) -> tf.Tensor:
        product = tf.tensordot(x, self.kernel, axes=1)
        return self.activation(product + self.bias if self.use_bias else product)
