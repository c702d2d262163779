"""Keras and TensorFlow as they come."""

import keras
import tensorflow as tf

from benchmarks.sides.graphs import compiled, dataset, lstm_work, optimizer_options, with_gradients
from benchmarks.sides.serving import Problem, Work, serve
from benchmarks.sides.stock_models import Asr, Srl
from benchmarks.sides.training import in_parts, settings


def lstm(problem: Problem) -> Work:
    """Its rows are full, so it is spared the mask."""
    layer = keras.layers.LSTM(problem["u"].shape[1], return_sequences=True)
    return lstm_work(layer, problem, masked=False)


def ctc(problem: Problem) -> Work:
    """Sparse labels take the fused op, and dense ones a slow loop."""
    labels = tf.RaggedTensor.from_tensor(problem["labels"], problem["lengths"]).to_sparse()

    def loss(logits: tf.Tensor, frames: tf.Tensor) -> tf.Tensor:
        return tf.nn.ctc_loss(labels, logits, None, frames, logits_time_major=False, blank_index=0)

    return compiled(with_gradients(loss, []), problem["logits"], problem["frames"])


def epoch(problem: Problem) -> Work:
    model = {"srl": Srl, "asr": Asr}[settings(problem)["recipe"]](problem)
    model.compile(keras.optimizers.AdamW(**optimizer_options(problem)))
    return in_parts(
        problem, model, lambda batches: model.fit(dataset(batches), shuffle=False, verbose=0)
    )


if __name__ == "__main__":
    serve({"lstm": lstm, "ctc": ctc, "epoch": epoch})
