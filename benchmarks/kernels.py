"""Times tfkit's LSTM, CRF and CTC beside plain ones, forward and backward, in one run.

Each side is first checked to give the same values. The sides then take turns, and each plain one
is timed with and without XLA, of which the faster counts.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

import tfkit

ROUNDS = 30
RANDOM = np.random.default_rng(0)
Work = Callable[[tf.Tensor], list[tf.Tensor]]


def normal(*shape: int) -> tf.Tensor:
    return tf.constant(RANDOM.normal(size=shape), tf.float32)


def ragged_mask(rows: int, steps: int) -> tf.Tensor:
    return tf.sequence_mask(RANDOM.integers(steps // 2, steps + 1, rows), steps)


def with_gradients(function: Callable[[tf.Tensor], tf.Tensor], weights: list[tf.Variable]) -> Work:
    def work(x: tf.Tensor) -> list[tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return [y, *map(tf.convert_to_tensor, tape.gradient(y, [x, *weights]))]

    return work


def lstm_work(rows: int, steps: int, units: int) -> tuple[Work, Work, tf.Tensor]:
    x, mask = normal(rows, steps, units), ragged_mask(rows, steps)
    ours = tfkit.layers.LSTM(units, return_sequences=True)
    theirs = keras.layers.LSTM(units, return_sequences=True)
    ours.build(x.shape)
    theirs.build(x.shape)
    ours.set_weights(theirs.get_weights())

    def work(layer: keras.layers.Layer) -> Work:
        return with_gradients(lambda x: layer(x, mask=mask), layer.trainable_weights)

    return work(ours), work(theirs), x


def crf_work(rows: int, steps: int, num_tags: int) -> tuple[Work, Work, tf.Tensor]:
    mask, transitions = ragged_mask(rows, steps), tf.Variable(normal(num_tags, num_tags))
    tags = tf.constant(RANDOM.integers(num_tags, size=(rows, steps)), tf.int32)

    def ours(emissions: tf.Tensor) -> tf.Tensor:
        return tfkit.ops.crf_log_likelihood(emissions, tags, transitions, mask=mask)

    def log_space_loop(emissions: tf.Tensor) -> tf.Tensor:
        def step(alpha: tf.Tensor, now: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
            new = tf.reduce_logsumexp(alpha[:, :, None] + transitions, axis=1) + now[0]
            return tf.where(now[1][:, None], new, alpha)

        later = tf.transpose(emissions, [1, 0, 2])[1:], tf.transpose(mask)[1:]
        normaliser = tf.reduce_logsumexp(tf.scan(step, later, emissions[:, 0])[-1], axis=1)
        emitted = tf.where(mask, tf.gather(emissions, tags, batch_dims=2), 0)
        moves = tf.stack([tags[:, :-1], tags[:, 1:]], axis=2)
        moved = tf.gather_nd(tf.convert_to_tensor(transitions), moves)
        score = tf.reduce_sum(emitted, 1) + tf.reduce_sum(tf.where(mask[:, 1:], moved, 0), 1)
        return score - normaliser

    sides = [with_gradients(side, [transitions]) for side in (ours, log_space_loop)]
    return sides[0], sides[1], 3 * normal(rows, steps, num_tags)


def ctc_work(rows: int, steps: int, classes: int, longest: int) -> tuple[Work, Work, tf.Tensor]:
    frames = tf.constant(RANDOM.integers(3 * steps // 4, steps + 1, rows), tf.int32)
    lengths = tf.constant(RANDOM.integers(longest // 2, longest + 1, rows), tf.int32)
    labels = tf.constant(RANDOM.integers(1, classes, (rows, longest)), tf.int32)
    sparse = tf.RaggedTensor.from_tensor(labels, lengths).to_sparse()

    def stock(logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.ctc_loss(sparse, logits, None, frames, logits_time_major=False, blank_index=0)

    ours = with_gradients(lambda logits: tfkit.ops.ctc_loss(logits, labels, frames, lengths), [])
    return ours, with_gradients(stock, []), normal(rows, steps, classes)


def seconds(work: Work, x: tf.Tensor) -> float:
    began = time.perf_counter()
    work(x)[-1].numpy()
    return time.perf_counter() - began


def compare(name: str, ours: Work, plain: Work, x: tf.Tensor, *, xla: bool = True) -> float:
    sides = [tf.function(ours), tf.function(plain), *[tf.function(plain, jit_compile=True)] * xla]
    first_call = seconds(sides[0], x)
    for side in sides[1:]:
        for got, expected in zip(sides[0](x), side(x), strict=True):
            np.testing.assert_allclose(got, expected, atol=1e-3 * np.abs(expected).max())

    times = np.array([[seconds(side, x) for side in sides] for _ in range(ROUNDS)])
    medians = np.median(times, axis=0)
    low, ratio, high = statistics.quantiles(times[:, 1 + medians[1:].argmin()] / times[:, 0], n=4)
    cells = [name, *(f"{1000 * median:.1f}" for median in medians), *["cannot"] * (not xla)]
    cells += [f"{ratio:.2f} ({low:.2f} to {high:.2f})", f"{first_call:.1f}"]
    print(f"| {' | '.join(cells)} |", flush=True)
    return float(ratio)


def main() -> None:
    print(f"TensorFlow {tf.__version__}, Keras {keras.__version__}, {os.cpu_count()} cores\n")
    print("| Work | tfkit, ms | Plain, ms | Plain with XLA, ms | Speed-up | First call, s |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    ratios = [
        compare("LSTM, 32 x 100 x 256", *lstm_work(32, 100, 256)),
        compare("LSTM, 32 x 40 x 128", *lstm_work(32, 40, 128)),
        compare("CRF loss, 32 x 50 x 23", *crf_work(32, 50, 23)),
        compare("CRF loss, 32 x 50 x 106", *crf_work(32, 50, 106)),
        compare("CTC loss, 32 x 200 x 29", *ctc_work(32, 200, 29, 60), xla=False),
        compare("CTC loss, 16 x 150 x 4,300", *ctc_work(16, 150, 4300, 20), xla=False),
    ]
    if min(ratios) <= 1:
        sys.exit("tfkit is not ahead in every row.")


if __name__ == "__main__":
    main()
