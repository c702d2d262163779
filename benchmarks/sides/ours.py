"""tfkit, through its public functions, with masks and guards on."""

import json
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

import tfkit
from benchmarks.sides.graphs import compiled, dataset, lstm_work, optimizer_options, with_gradients
from benchmarks.sides.serving import Problem, Work, serve
from benchmarks.sides.training import Batch, in_parts, settings, weights
from tfkit.inference.slots import FIRST_WORD
from tfkit.ops import products
from tfkit.pretrained.speech import files as speech_files
from tfkit.pretrained.speech.stages import load_stages
from tfkit.pretrained.stage import Stage
from tfkit.pretrained.text import files as text_files
from tfkit.pretrained.text.stages import load_backbone
from tfkit.recipes import get_recipe


def lstm(problem: Problem, use_cudnn: bool | str = "auto") -> Work:
    kind = tfkit.layers.BiLSTM if len(problem["b"]) == 2 else tfkit.layers.LSTM
    layer = kind(problem["u"].shape[1], return_sequences=True, use_cudnn=use_cudnn)
    return lstm_work(layer, problem, masked=True)


def crf(problem: Problem) -> Work:
    transitions = tf.Variable(problem["transitions"])

    def likelihood(emissions: tf.Tensor, tags: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        return tfkit.ops.crf_log_likelihood(emissions, tags, transitions, mask=mask)

    arrays = (problem[name] for name in ("emissions", "tags", "mask"))
    return compiled(with_gradients(likelihood, [transitions]), *arrays)


def viterbi(problem: Problem) -> Work:
    def best(emissions: tf.Tensor, transitions: tf.Tensor, mask: tf.Tensor) -> list[tf.Tensor]:
        return [tfkit.ops.crf_decode(emissions, transitions, mask=mask)[0]]

    return compiled(best, *(problem[name] for name in ("emissions", "transitions", "mask")))


def ctc(problem: Problem) -> Work:
    arrays = (problem[name] for name in ("logits", "labels", "frames", "lengths"))
    return compiled(with_gradients(tfkit.ops.ctc_loss, []), *arrays)


def epoch(problem: Problem) -> Work:
    recipe = get_recipe(settings(problem)["recipe"])
    config = recipe.config_type.model_validate(settings(problem))
    task = recipe.task(config, json.loads(str(problem["vocabularies"])))
    task.model.set_weights(list(weights(problem)))
    task.model.product_precision = problem["precision"].item()
    task.compile(keras.optimizers.AdamW(**optimizer_options(problem)))

    def unpacked(batch: Batch) -> tuple[Batch, Any]:
        targets = {name: batch[name] for name in ("roles", "syntax") if name in batch}
        inputs = {name: x for name, x in batch.items() if name not in (*targets, "labels")}
        return inputs, targets or batch["labels"]

    def loss(batch: Batch) -> Any:
        return task.model.test_on_batch(*unpacked(batch), return_dict=True)["loss"]

    def train(batches: list[Batch]) -> None:
        guard = tfkit.callbacks.TerminateOnNaN()
        task.model.fit(dataset(batches).map(unpacked), callbacks=[guard], shuffle=False, verbose=0)

    return in_parts(problem, loss, train)


def text_encoder(problem: Problem) -> Work:
    files, ids = text_files.locate(str(problem["name"])), tf.constant(problem["ids"])
    depth = files.architecture.depth
    stage = Stage(load_backbone(files, depth), 0, depth, read=[depth])

    def states(ids: tf.Tensor) -> Any:
        steps = tf.shape(ids)[1]
        return stage(ids, tf.zeros_like(ids) + tf.range(steps) + FIRST_WORD, steps)[1]

    return _frozen_pass(problem, states, ids)


def speech_encoder(problem: Problem) -> Work:
    files, audio = speech_files.locate(str(problem["name"])), tf.cast([problem["samples"]], "float")
    depth = files.architecture.depth
    frozen, _ = load_stages(files, [depth], depth, stride=1, size=1, dropout=0)
    return _frozen_pass(problem, lambda x: frozen(x, tf.shape(x)[1:])[:1], audio)


def _frozen_pass(problem: Problem, function: Callable[[tf.Tensor], Any], batch: tf.Tensor) -> Work:
    """It is traced for any shape, as in a run."""
    tfkit.configure_process(quiet=False, xla_cache=False)
    with products.taken_in(problem["precision"].item()):
        spec = tf.TensorSpec([None, None], batch.dtype)
        traced = tf.function(function, autograph=False).get_concrete_function(spec)
    return lambda: [tf.reduce_mean(states, 1) for states in traced(batch)]


if __name__ == "__main__":
    work = [lstm, crf, viterbi, ctc, epoch, text_encoder, speech_encoder]
    serve({builder.__name__: builder for builder in work})
