"""`TaggerNetwork` as an ONNX graph. Inside it, sequences are time-major."""

from typing import Any

import numpy as np

from tfkit.export.onnx import crf
from tfkit.export.onnx.encoders import with_encoded_words
from tfkit.export.onnx.graph import Graph, Output, Value, op, swapped
from tfkit.export.onnx.layers import dense, lstm, mask_of
from tfkit.inference.word_ids import CHARACTERS_PER_WORD
from tfkit.recipes.tagger.model import TaggerNetwork
from tfkit.recipes.tagger.words import EMBEDDING_SCALE, WINDOW, WordEncoder
from tfkit.tasks.tagging.encoded import Encoder
from tfkit.tasks.tagging.onnx_graph import summed_embeddings, word_inputs


def outputs_of(
    graph: Graph, model: TaggerNetwork, encoder: Encoder | None, bonus: np.ndarray
) -> dict[str, Output]:
    ids, lengths = word_inputs(graph)
    shape: list[int | str] = ["sentences", "words", CHARACTERS_PER_WORD]
    characters = graph.input("characters", "int32", shape, "Places in `characters`, then zeros.")
    words = summed_embeddings(model.encoder.features, ids, EMBEDDING_SCALE)
    x, outputs = op.Concat(words, _spelt(model.encoder, swapped(characters)), axis=2), {}
    if encoder:
        x = with_encoded_words(x, encoder.frozen, encoder.layer)
    for depth, layer in enumerate(model.lstms):
        x = lstm(layer, x, lengths)
        if model.labeller and not depth:
            pooled = op.ReduceMax(op.Where(mask_of(x, lengths), x, -1.0), [0], keepdims=0)
            chances = op.Softmax(dense(model.labeller.scores, pooled))
            x += dense(model.labeller.feedback, chances)
            outputs = _labels(chances)
    found = crf.tags_and_confidences(model.crf, x, lengths, bonus)
    return crf.as_outputs(found, rows="sentences") | outputs


def _spelt(layer: WordEncoder, characters: Value) -> Any:
    windows = np.arange(CHARACTERS_PER_WORD)[:, None] + np.arange(WINDOW)
    ids = op.Gather(op.Pad(characters, [WINDOW // 2] * 2, None, [2]), windows, axis=2)
    embedded = op.Reshape(op.Gather(layer.characters.embeddings, ids), [0, 0, 0, -1])
    return op.Tanh(op.ReduceMax(dense(layer.filters, embedded), [2], keepdims=0))


def _labels(chances: Value) -> dict[str, Output]:
    label, chance = op.ArgMax(chances, axis=1, keepdims=0), op.ReduceMax(chances, [1], keepdims=0)
    return {
        "label": Output(label, "int64", ["sentences"], "The sentence's place in `labels`."),
        "label_confidence": Output(chance, "float32", ["sentences"], "That label's probability."),
    }
