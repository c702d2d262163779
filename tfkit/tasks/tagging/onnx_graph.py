"""What the ONNX graphs of the tagger and of SRL share."""

from typing import Any

import numpy as np

from tfkit.export.onnx.graph import Graph, Value, cast, op, swapped
from tfkit.inference.word_ids import FEATURES_PER_WORD
from tfkit.layers import Embedding


def word_inputs(graph: Graph) -> tuple[Value, Value]:
    """Return the features' ids as [T, B, 7], and the sentences' lengths as int64."""
    shape: list[int | str] = ["sentences", "words", FEATURES_PER_WORD]
    ids = graph.input("features", "int32", shape, "Each word's places in `features`, or zeros.")
    lengths = graph.input("lengths", "int32", shape[:1], "Each sentence's number of words.")
    return swapped(ids), cast(lengths, "int64")


def summed_embeddings(layer: Embedding, ids: Value, scale: float) -> Any:
    table = layer.embeddings.numpy() * np.float32(scale)
    return op.ReduceSum(op.Gather(table, ids), [2], keepdims=0)
