"""`AsrNetwork` and its features as an ONNX graph. Inside it, sequences are time-major."""

from typing import Any

from tfkit.export.onnx.features import divided_up, sequence_mask, spectra_of
from tfkit.export.onnx.graph import Graph, Output, Value, cast, op, padded, size, sliced, swapped
from tfkit.export.onnx.layers import dense, lstm, rms_normalised
from tfkit.export.onnx.speech_encoders import encoded_speech
from tfkit.recipes.asr.encoder import Encoder
from tfkit.recipes.asr.hearing import Features
from tfkit.recipes.asr.model import AsrNetwork, Subsampling


def outputs_of(graph: Graph, model: AsrNetwork, front: Features) -> dict[str, Output]:
    meaning = f"Mono audio at {front.sample_rate} Hz, at any loudness."
    audio = graph.input("audio", "float32", ["clips", "samples"], meaning)
    lengths = graph.input("lengths", "int32", ["clips"], "Each clip's number of samples.")
    # One sample of padding gives even a batch of no sound a frame.
    audio, lengths = padded(audio, 1, 1), cast(lengths, "int64")
    if isinstance(front, Encoder):
        stream, vectors, steps = encoded_speech(front.frozen, front.layer, audio, lengths)
    else:
        assert model.subsampling
        stream, steps = _subsampled(model.subsampling, *spectra_of(front, audio, lengths))

    def logits(stream: Value) -> Any:
        x = rms_normalised(stream)
        if model.head_inputs:
            x = op.Concat(x, sliced(vectors, 2, -model.head_inputs), axis=2)
        return dense(model.ctc, x)

    for depth, recurrence in enumerate(model.recurrences):
        if depth and model.guess_weight:
            stream += dense(model.feedback, op.Softmax(logits(stream)))
        stream += lstm(recurrence, rms_normalised(stream), steps)
    shape = "clips", "time", model.ctc.num_classes
    meaning = "The log probability of each of `characters` at each step. The first is the blank."
    return {
        "log_probs": Output(swapped(op.LogSoftmax(logits(stream))), "float32", shape, meaning),
        "steps": Output(cast(steps, "int32"), "int32", ["clips"], "Each clip's number of steps."),
    }


def _subsampled(layer: Subsampling, features: Value, frames: Value) -> tuple[Value, Value]:
    x = op.Unsqueeze(features, [1])
    for convolution in layer.convolutions:
        x *= op.Unsqueeze(sequence_mask(frames, size(x, 2)), [1, 3])
        kernel, strides = convolution.kernel.numpy().transpose(3, 2, 0, 1), convolution.strides
        pads = [convolution.kernel_size[0] // 2, 1] * 2
        x = op.Relu(op.Conv(x, kernel, convolution.bias, strides=strides, pads=pads))
        frames = divided_up(frames, strides[0])
    flat = op.Reshape(op.Transpose(x, perm=[2, 0, 3, 1]), [0, 0, -1])
    return dense(layer.projection, flat), frames
