"""Each layer's ONNX form against the layer itself."""

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

from tests.support import normal, randomise
from tfkit.export.onnx import crf, layers
from tfkit.export.onnx.graph import Graph, Output, swapped
from tfkit.layers import CRF, LSTM, BiLSTM
from tfkit.ops.kernels import portable


def in_onnx(function, dtypes, x, lengths):
    """`function` takes time-major sequences and their lengths."""
    graph = Graph()
    given = graph.input("x", "float32", ["b", "t", x.shape[2]], "")
    found = function(swapped(given), graph.input("lengths", "int64", ["b"], ""))
    outputs = {f"y{i}": Output(y, dtypes[i], None, "") for i, y in enumerate(found)}
    session = onnxruntime.InferenceSession(graph.model(outputs).SerializeToString())
    return session.run(None, {"x": x, "lengths": np.array(lengths)})


def recurrent(kind, **options):
    options |= {"return_sequences": True, "zero_output_for_mask": True}
    layer = (
        BiLSTM(3, **options) if kind == "both" else LSTM(3, go_backwards=kind == "back", **options)
    )
    layer.build((None, None, 2))
    for cell in (x.cell for x in layer._flatten_layers() if isinstance(x, LSTM)):
        randomise(cell, seed=int(kind == "both") * 7)
        # The first cell only ever grows, and its output gate can tell by how much.
        cell.bias.assign_add([9.0, 0, 0, 9, 0, 0, 3, 0, 0, 0, 0, 0])
        if cell.peepholes is not None:
            cell.peepholes.assign(cell.peepholes * np.array([0.02, 1, 1], "float32"))
    return layer


def in_keras(layer, x, lengths):
    with portable():
        y = layer(x, mask=tf.sequence_mask(lengths, x.shape[1])).numpy()
    return y[:, ::-1] if getattr(layer, "go_backwards", False) else y


@pytest.mark.parametrize("peepholes", [False, True])
@pytest.mark.parametrize(
    ("kind", "clip", "steps"),
    [("on", None, 9), ("back", 9.5, 9), ("back", 0.4, 9), ("both", 3, 11), ("both", 50, 3400)],
)
def test_an_lstm_is_the_same_where_its_cell_is_clipped(kind, clip, steps, peepholes):
    layer = recurrent(kind, cell_clip=clip, peepholes=peepholes)
    x, lengths = normal(4, steps, 2), [steps, steps - 2, 1, 0]
    (found,) = in_onnx(
        lambda *given: [swapped(layers.lstm(layer, *given))], ["float32"], x, lengths
    )
    np.testing.assert_allclose(found, in_keras(layer, x, lengths), atol=2e-4)
    if peepholes and clip and clip < steps:
        unclipped = recurrent(kind, cell_clip=None, peepholes=True)
        assert np.abs(found - in_keras(unclipped, x, lengths)).max() > 0.01


@pytest.mark.parametrize("scale", [1, 30])
@pytest.mark.parametrize("steps", [1, 7, 400])
@pytest.mark.parametrize(
    "tags", [["O", "B-A", "I-A", "B-B", "I-B"], ["O", "B-A", "I-A", "E-A", "S-A"], list("abcde")]
)
def test_the_crf_has_the_same_tags_and_confidences(tags, steps, scale):
    layer = CRF(tags=tags)
    layer.build((None, None, 4))
    randomise(layer, scale=1)
    x, lengths, bonus = normal(4, steps, 4, scale=scale), [steps, steps // 2, 1, 0], normal(5)
    found, confidences = in_onnx(
        lambda *given: crf.tags_and_confidences(layer, *given, bonus),
        *(["int64", "float32"], x, lengths),
    )
    with portable():
        mask = tf.sequence_mask(lengths, steps)
        best = layer(x, mask=mask, bonus=bonus)
        np.testing.assert_array_equal(found, np.where(mask, best, -1))
        np.testing.assert_allclose(
            confidences, layer.confidence(x, mask=mask, tags=best), atol=1e-3
        )
