"""Times a tagger's `fit` with the guard and checkpoints, and with neither, by turns.

A machine's speed drifts by more than the guard costs, so the turns are short. Each gives a median
step and what `fit` spends beside its steps, such as saving, and from those the time of an epoch.
"""

import contextlib
import statistics
import sys
import tempfile
import time
from typing import Any
from unittest import mock

import keras
import numpy as np
import tensorflow as tf

import tfkit
from tfkit.training import guard

WORDS, TAGS, ROWS, LENGTH = 10_000, 23, 32, 40
TURNS, STEPS, EPOCH_STEPS, MOST_PERCENT = 150, 8, 300, 5


def tagger() -> tfkit.Model:
    keras.utils.set_random_seed(0)
    ids = keras.Input((None,), dtype="int32")
    x = tfkit.layers.Embedding(WORDS, 128, mask_zero=True)(ids)
    x = tfkit.layers.BiLSTM(128)(tfkit.layers.BiLSTM(128)(x))
    model = tfkit.Model(ids, tfkit.layers.CRF(TAGS)(x))
    model.compile(keras.optimizers.AdamW(global_clipnorm=5))
    return model


def sentences() -> tf.data.Dataset:
    random = np.random.default_rng(0)
    real = np.arange(LENGTH) < random.integers(30, LENGTH + 1, (ROWS * STEPS, 1))
    ids = (random.integers(1, WORDS, real.shape) * real).astype("int32")
    return tf.data.Dataset.from_tensor_slices((ids, ids % TAGS)).batch(ROWS)


def apply_unchecked(optimizer: Any, gradients: Any, weights: Any, *_: Any) -> tuple[Any, Any]:
    """The same compiled update, with no norm and no branch."""
    guard._applier(optimizer, weights)(gradients)
    return tf.constant(0.0), tf.constant(False)


def seconds(model: tfkit.Model, data: tf.data.Dataset, *, guarded: bool) -> float:
    with contextlib.ExitStack() as stack:
        ends: list[float] = []
        clock = keras.callbacks.LambdaCallback(
            on_train_batch_end=lambda *_, **__: ends.append(time.perf_counter())
        )
        callbacks = []
        if guarded:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            callbacks = [tfkit.callbacks.TerminateOnNaN(), tfkit.callbacks.BackupAndResume(folder)]
        else:
            stack.enter_context(mock.patch.object(guard, "apply_if_finite", apply_unchecked))
        began = time.perf_counter()
        model.fit(data, callbacks=[*callbacks, clock], shuffle=False, verbose=0)
        beside = time.perf_counter() - began - (ends[-1] - ends[0])
        return float(beside + (EPOCH_STEPS - 1) * np.median(np.diff(ends)))


def main() -> None:
    data, models = sentences(), {False: tagger(), True: tagger()}
    for guarded, model in models.items():
        seconds(model, data, guarded=guarded)  # Compiles.
    for plain, checked in zip(models[False].get_weights(), models[True].get_weights(), strict=True):
        np.testing.assert_allclose(plain, checked, atol=1e-4)
    turns = [[seconds(m, data, guarded=g) for g, m in models.items()] for _ in range(TURNS)]
    bare, ours = map(statistics.median, zip(*turns, strict=True))
    low, cost, high = statistics.quantiles([100 * (b / a - 1) for a, b in turns])
    print("| Weights | Steps | Bare, s | Guarded and saved, s | Cost, % |")
    print("| ---: | ---: | ---: | ---: | ---: |")
    size, spread = f"{models[True].count_params():,}", f"({low:.1f} to {high:.1f})"
    print(f"| {size} | {EPOCH_STEPS} | {bare:.1f} | {ours:.1f} | {cost:.1f} {spread} |")
    if cost >= MOST_PERCENT:
        sys.exit(f"The guard and checkpoints cost {MOST_PERCENT}% or more.")


if __name__ == "__main__":
    main()
