"""`SrlNetwork` as an ONNX graph. Inside it, sequences are time-major.

Each sentence is read once, whatever the number of its predicates. With none, it only finds them.
"""

from typing import Any

import numpy as np

from tfkit.export.onnx import crf
from tfkit.export.onnx.encoders import with_encoded_words
from tfkit.export.onnx.graph import (
    Graph,
    Output,
    Value,
    cast,
    choose,
    count_to,
    filled,
    op,
    size,
    sizes,
    sliced,
)
from tfkit.export.onnx.layers import dense, lstm, mask_of, rms_normalised
from tfkit.recipes.srl.model import DISTANCE_SCALE, EMBEDDING_SCALE, FARTHEST, SrlNetwork
from tfkit.tasks.tagging.encoded import Encoder
from tfkit.tasks.tagging.onnx_graph import summed_embeddings, word_inputs


def outputs_of(
    graph: Graph, model: SrlNetwork, encoder: Encoder | None, bonus: np.ndarray
) -> dict[str, Output]:
    ids, lengths = word_inputs(graph)
    meaning = "Each predicate's sentence, and its word in that. There may be none."
    predicates = cast(graph.input("predicates", "int32", ["predicates", 2], meaning), "int64")
    words, outputs = summed_embeddings(model.features, ids, EMBEDDING_SCALE), {}
    if encoder:
        words = with_encoded_words(words, encoder.frozen, encoder.layer)
    sentences = dense(model.from_word, words)
    if finder := model.finder:
        read = lstm(finder.lstm, rms_normalised(sentences), lengths)
        sentences += sliced(read, 2, stop=model.from_word.units)
        chances = op.Sigmoid(dense(finder.score, op.Relu(dense(finder.hidden, sentences))))
        chances = op.Transpose(op.Squeeze(op.Where(mask_of(ids, lengths), chances, 0.0), [2]))
        meaning = "The probability that a word is a predicate. Over 0.5, it is taken for one."
        outputs["predicate_confidence"] = Output(
            chances, "float32", ["sentences", "words"], meaning
        )

    def roles() -> list[Value]:
        rows, positions = (op.Gather(predicates, column, axis=1) for column in (0, 1))
        own_lengths = op.Gather(lengths, rows)
        stream = _marked(model, words, sentences, rows, positions)
        for block in model.blocks:
            stream += lstm(block.lstm, rms_normalised(stream), own_lengths)
        return crf.tags_and_confidences(model.crf, stream, own_lengths, bonus)

    def nothing() -> list[Value]:
        return [filled(sizes(0, size(ids, 0)), 0, dtype) for dtype in ("int64", "float32")]

    found = choose(size(predicates, 0) > 0, roles, nothing)
    return crf.as_outputs(found, rows="predicates") | outputs


def _marked(
    model: SrlNetwork, words: Value, sentences: Value, rows: Value, positions: Value
) -> Any:
    """Return each predicate's sentence, with the predicate and the distances from it added."""
    places = op.Concat(*(op.Unsqueeze(x, [1]) for x in (positions, rows)), axis=1)
    predicate = dense(model.from_predicate, op.GatherND(words, places))
    if model.finder:
        predicate += dense(model.finder.from_predicate, op.GatherND(sentences, places))
    distances = op.Clip(
        op.Unsqueeze(count_to(size(words, 0)), [1]) - positions, -FARTHEST, FARTHEST
    )
    table = model.distances.embeddings.numpy() * np.float32(DISTANCE_SCALE)
    return op.Gather(sentences, rows, axis=1) + predicate + op.Gather(table, distances + FARTHEST)
