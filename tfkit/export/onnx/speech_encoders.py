"""Whisper's encoder and wav2vec2, as in `pretrained/speech`. A clip's channels come first."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit.export.onnx import encoders
from tfkit.export.onnx.features import divided_up, levelled, mel_power
from tfkit.export.onnx.graph import Value, count_to, op, padded, scan, size, sizes, sliced, swapped
from tfkit.features.log_mel import FRAMES_PER_SECOND
from tfkit.inference.slots import CONTEXT, FIRST_WORD, PADDING
from tfkit.pretrained.speech import fronts
from tfkit.pretrained.speech.families import SAMPLES_IN_STEP
from tfkit.pretrained.speech.fronts import Convolution, Norm, Wav2Vec2Front, WhisperFront
from tfkit.pretrained.speech.stages import EncodedSpeech, FrozenSpeech


def encoded_speech(
    frozen: FrozenSpeech, layer: EncodedSpeech, audio: Value, lengths: Value
) -> tuple[Value, Value, Value]:
    """Return the projection and the vectors that are read, as [T, B, D], and each row's frames."""
    front, stride, least = frozen.front, frozen.stride, frozen.least_samples(1)
    audio = levelled(audio, lengths, frozen.sample_rate // FRAMES_PER_SECOND)
    rows, steps = size(audio, 0), op.Max(size(audio, 1), least) // (SAMPLES_IN_STEP * stride) + 1
    lowest = frozen.stage or layer.tuned
    assert lowest
    width = op.Min(steps * stride, lowest.window)
    room = (steps * stride + width - 1) // width * width

    def of_clip(samples: Value, length: Value) -> list[Value]:
        clip = padded(sliced(samples, 1, stop=length), 1, op.Max(least - length, 0))
        x = _whisper(front, clip) if isinstance(front, WhisperFront) else _wav2vec2(front, clip)
        frames = size(x, 0) // stride
        x = padded(sliced(x, 0, stop=frames * stride), 0, room - frames * stride)
        return [x, op.Where(length > 0, frames, 0)]

    states, frames = scan(of_clip, [], [op.Unsqueeze(x, [1]) for x in (audio, lengths)])
    step = count_to(room)
    own = op.Unsqueeze(count_to(rows) * steps, [1]) + step // stride + FIRST_WORD
    # A row of no frames has one step of context, so that there is always something to pack.
    slots = op.Where(step // stride < frames, own, op.Where(step > 0, PADDING, CONTEXT))
    packing = encoders.Packing.of(op.Reshape(slots, sizes(-1, width)))
    x = packing.pack(states, layer.state_size)
    x = x if frozen.stage else encoders.as_cached(x)
    vectors = encoders.read_vectors(frozen.stage, layer.tuned, x, packing, rows * steps)
    vectors = swapped(op.Reshape(vectors, sizes(rows, steps, -1)))
    return encoders.projected(layer, vectors), vectors, op.Squeeze(frames, [1])


def _whisper(front: WhisperFront, clip: Value) -> Any:
    """From [1, N] to [S, D]."""
    window, hop = fronts.WINDOW, fronts.HOP
    mirrored = op.Pad(padded(clip, 1, window), [0, window // 2, 0, 0], mode="reflect")
    spectra = tf.signal.rfft(tf.eye(window) * tf.signal.hann_window(window)).numpy()
    power = mel_power(mirrored, spectra, hop, front.filters.numpy())
    power = sliced(power, 1, stop=divided_up(size(clip, 1), hop))
    x = op.Log(op.Max(power, fronts.LEAST_POWER)) / math.log(10)
    x = _turned((op.Max(x, op.ReduceMax(x) - fronts.DECADES) + 4.0) / 4.0)
    for convolution in front.convolutions:
        x = op.Gelu(_convolved([convolution], x))
    places = op.Mod(count_to(size(x, 2)), front.positions.shape[0])
    return op.Squeeze(_turned(x), [0]) + op.Gather(front.positions, places)


def _wav2vec2(front: Wav2Vec2Front, clip: Value) -> Any:
    """From [1, N] to [S, D]."""
    x = op.Unsqueeze(clip, [1])
    if front.standardises:
        x = op.InstanceNormalization(x, [1.0], [0.0], epsilon=fronts.SAMPLE_EPSILON)
    for i, convolution in enumerate(front.convolutions):
        x = _convolved([convolution], x)
        x = op.Gelu(_normalised(front.norms[i], x) if i < len(front.norms) else x)
    x = _convolved([front.projection], _normalised(front.projection_norm, x))
    x += op.Gelu(sliced(_convolved(front.positions, x), 2, stop=size(x, 2)))
    return op.Squeeze(_turned(_normalised(front.last_norm, x) if front.last_norm else x), [0])


def _convolved(groups: Sequence[Convolution], x: Value) -> Any:
    first, kernel = groups[0], np.vstack([group.kernel.numpy().T for group in groups])
    biases = [group.bias for group in groups if group.bias is not None]
    layout = {"strides": [first.stride], "pads": [first.padding] * 2, "group": len(groups)}
    return op.Conv(x, kernel, np.hstack(biases) if biases else None, **layout)


def _normalised(norm: Norm, x: Value) -> Any:
    if norm.axis == 0:  # Over time.
        return op.InstanceNormalization(x, norm.scale, norm.shift, epsilon=norm.epsilon)
    return _turned(op.LayerNormalization(_turned(x), norm.scale, norm.shift, epsilon=norm.epsilon))


def _turned(x: Value) -> Any:
    return op.Transpose(x, perm=[0, 2, 1])
