"""`CudnnRNNV3` for a CPU: no clipping, one buffer of weights, and every trap of the real one."""

import tensorflow as tf


def stand_in(*, input, input_h, input_c, params, sequence_lengths, rnn_mode, time_major, **_):
    assert (rnn_mode, time_major) == ("lstm", True)
    size, units = tf.shape(input)[2], tf.shape(input_h)[2]
    w, u, *biases = tf.split(params, tf.stack([size, units, 1, 1]) * 4 * units, num=4)
    w, u = tf.reshape(w, [4, units, size]), tf.reshape(u, [4, units, units])
    bias = tf.reshape(sum(biases), [4, 1, units])

    def step(state, now):
        (h, c), (x, real) = state, now
        z = tf.einsum("bd,ghd->gbh", x, w) + tf.einsum("bd,ghd->gbh", h, u) + bias
        new_c = tf.sigmoid(z[1]) * c + tf.sigmoid(z[0]) * tf.tanh(z[2])
        new = tf.sigmoid(z[3]) * tf.tanh(new_c), new_c
        return tuple(
            tf.ensure_shape(tf.where(real, a, b), b.shape) for a, b in zip(new, state, strict=True)
        )

    shortest = tf.minimum(tf.reduce_min(sequence_lengths), tf.size(input))
    with tf.control_dependencies([tf.debugging.assert_positive(shortest)]):
        real = tf.transpose(tf.sequence_mask(sequence_lengths, tf.shape(input)[0]))[..., None]
    hs, cs = tf.scan(step, (input, real), (input_h[0], input_c[0]))
    # Nothing is promised of the outputs past a row's end.
    return tf.where(real, hs, float("nan")), hs[-1:], cs[-1:], None, None
