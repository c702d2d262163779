"""The layers below a speech encoder's blocks. They never train.

Each takes one clip [N] with no padding, since both normalise over its whole length, and returns
its states [S, D], 50 a second.
"""

import math

import numpy as np
import tensorflow as tf

from tfkit.pretrained.speech.families import (
    ENCODER_NORM,
    SAMPLE_RATE,
    SAMPLES_IN_STEP,
    Wav2Vec2,
    Whisper,
)
from tfkit.pretrained.weights import Weights

WINDOW, HOP = 400, 160
DECADES = 8.0  # Whisper's spectra reach this far below a clip's loudest band.
LEAST_POWER, SAMPLE_EPSILON, _TORCH_EPSILON = 1e-10, 1e-7, 1e-5


def _frozen(value: np.ndarray) -> tf.Variable:
    return tf.Variable(value, trainable=False)


class Convolution(tf.Module):
    """PyTorch's `Conv1d`, on [T, C]. Its kernel is [outputs, inputs of a group, width]."""

    def __init__(
        self, kernel: np.ndarray, bias: np.ndarray | None, stride: int = 1, padding: int = 0
    ) -> None:
        self.kernel = _frozen(kernel.T)
        self.bias = None if bias is None else _frozen(bias)
        self.stride, self.padding = stride, padding

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.pad(x, [[self.padding] * 2, [0, 0]])
        y = tf.nn.conv1d(x[None], self.kernel, self.stride, "VALID")[0]
        return y if self.bias is None else tf.nn.bias_add(y, self.bias)


class Norm(tf.Module):
    """Standardises [T, C] along an axis, and then scales and shifts each channel."""

    def __init__(self, weights: Weights, name: str, size: int, epsilon: float, axis: int) -> None:
        self.scale = _frozen(weights.read(f"{name}.weight", [size]))
        self.shift = _frozen(weights.read(f"{name}.bias", [size]))
        self.epsilon, self.axis = epsilon, axis

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        mean, variance = tf.nn.moments(x, [self.axis], keepdims=True)
        return (x - mean) * (tf.math.rsqrt(variance + self.epsilon) * self.scale) + self.shift


class WhisperFront(tf.Module):
    """Log-mel spectra, two convolutions and positions (Radford et al. 2022).

    Whisper pads every clip to 30 seconds. This does not, and takes the first rows of the positions.
    """

    def __init__(self, model: Whisper, weights: Weights) -> None:
        def convolution(name: str, inputs: int, stride: int) -> Convolution:
            kernel = weights.read(f"{name}.weight", [model.size, inputs, 3])
            return Convolution(kernel, weights.read(f"{name}.bias", [model.size]), stride, 1)

        self.filters = _frozen(_slaney_filters(model.bands))
        self.convolutions = [
            convolution("encoder.conv1", model.bands, 1),
            convolution("encoder.conv2", model.size, 2),
        ]
        shape = [model.positions, model.size]
        self.positions = _frozen(weights.read("encoder.embed_positions.weight", shape))

    def least_samples(self, steps: int) -> int:
        return steps * SAMPLES_IN_STEP

    def __call__(self, samples: tf.Tensor) -> tf.Tensor:
        # Frames are centred, so the first reflects the clip. The last sees the zeros after it.
        padded = tf.pad(tf.pad(samples, [[0, WINDOW]]), [[WINDOW // 2, 0]], "REFLECT")
        spectra = tf.signal.stft(padded, WINDOW, HOP, WINDOW)[: -(-tf.size(samples) // HOP)]
        power = tf.square(tf.math.real(spectra)) + tf.square(tf.math.imag(spectra))
        x = tf.math.log(tf.maximum(power @ self.filters, LEAST_POWER)) / math.log(10)
        x = (tf.maximum(x, tf.reduce_max(x) - DECADES) + 4) / 4
        for convolution in self.convolutions:
            x = tf.nn.gelu(convolution(x))
        return x + tf.gather(self.positions, tf.range(tf.shape(x)[0]) % self.positions.shape[0])


def _slaney_filters(bands: int) -> np.ndarray:
    """Triangles of equal area [bins, bands], spaced evenly below 1 kHz and by ratio above."""
    step = math.log(6.4) / 27
    mels = np.linspace(0, 15 + math.log(SAMPLE_RATE / 2 / 1000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(WINDOW, 1 / SAMPLE_RATE)
    triangles = (edges[band : band + 3] for band in range(bands))
    filters = [np.interp(hertz, x, [0, 2 / (x[2] - x[0]), 0]) for x in triangles]
    return np.stack(filters, axis=1, dtype=np.float32)


class Wav2Vec2Front(tf.Module):
    """Convolutions of the samples, a projection, and convolved positions (Baevski et al. 2020)."""

    def __init__(self, model: Wav2Vec2, weights: Weights, standardises: bool) -> None:
        self.standardises, self.convolutions, self.norms = standardises, [], []
        self._span, spacing, inputs = 1, 1, 1  # The span is the samples that one step sees.
        for i, (size, width, stride) in enumerate(
            zip(model.channels, model.widths, model.strides, strict=True)
        ):
            name = f"feature_extractor.conv_layers.{i}"
            kernel = weights.read(f"{name}.conv.weight", [size, inputs, width])
            bias = weights.read(f"{name}.conv.bias", [size]) if model.has_bias else None
            self.convolutions.append(Convolution(kernel, bias, stride))
            if model.normalises_steps or not i:
                axis = 1 if model.normalises_steps else 0
                self.norms.append(Norm(weights, f"{name}.layer_norm", size, _TORCH_EPSILON, axis))
            self._span, spacing, inputs = self._span + (width - 1) * spacing, spacing * stride, size

        name, size = "feature_projection", model.size
        self.projection_norm = Norm(weights, f"{name}.layer_norm", inputs, model.epsilon, 1)
        kernel = weights.read(f"{name}.projection.weight", [size, inputs])[..., None]
        self.projection = Convolution(kernel, weights.read(f"{name}.projection.bias", [size]))

        name, width = "encoder.pos_conv_embed.conv", model.position_width
        kernel = weights.read(f"{name}.weight_v", [size, size // model.position_groups, width])
        norms = np.sqrt(np.sum(kernel**2, axis=(0, 1), dtype=np.float64)).astype(np.float32)
        kernel = kernel * weights.read(f"{name}.weight_g", [1, 1, width]) / norms
        biases = np.split(weights.read(f"{name}.bias", [size]), model.position_groups)
        self.positions = [
            Convolution(part, bias, 1, width // 2)
            for part, bias in zip(np.split(kernel, len(biases)), biases, strict=True)
        ]
        self.last_norm = None
        if not model.final_norm:
            self.last_norm = Norm(weights, ENCODER_NORM, size, model.epsilon, 1)

    def least_samples(self, steps: int) -> int:
        return self._span + (steps - 1) * SAMPLES_IN_STEP

    def __call__(self, samples: tf.Tensor) -> tf.Tensor:
        x = samples[:, None]
        if self.standardises:
            mean, variance = tf.nn.moments(x, [0])
            x = (x - mean) * tf.math.rsqrt(variance + SAMPLE_EPSILON)
        for i, convolution in enumerate(self.convolutions):
            x = convolution(x)
            x = tf.nn.gelu(self.norms[i](x) if i < len(self.norms) else x)
        x = self.projection(self.projection_norm(x))
        groups = zip(self.positions, tf.split(x, len(self.positions), axis=1), strict=True)
        positions = tf.concat([convolution(group) for convolution, group in groups], axis=1)
        x += tf.nn.gelu(positions[: tf.shape(x)[0]])
        return self.last_norm(x) if self.last_norm else x
