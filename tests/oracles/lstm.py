"""The clipped peephole cell, a step at a time, for autodiff to differentiate."""

import tensorflow as tf


def plain_lstm(x, h, c, kernel, recurrent, bias, peepholes=None, *, mask, clip, scale=1.0):
    """The outputs, the last h and c, and how many cell values were clipped."""
    p = [0.0] * 3 if peepholes is None else peepholes
    outputs, clipped = [], 0
    for t in range(x.shape[1]):
        i, f, g, o = tf.split(x[:, t] @ kernel + (h * scale) @ recurrent + bias, 4, axis=1)
        cell = tf.sigmoid(f + p[1] * c) * c + tf.sigmoid(i + p[0] * c) * tf.tanh(g)
        real = mask[:, t, None]
        clipped += int(tf.math.count_nonzero(real & (tf.abs(cell) > clip)))
        cell = tf.clip_by_value(cell, -clip, clip)
        h = tf.where(real, tf.sigmoid(o + p[2] * cell) * tf.tanh(cell), h)
        c = tf.where(real, cell, c)
        outputs.append(h)
    return tf.stack(outputs, axis=1), h, c, clipped
