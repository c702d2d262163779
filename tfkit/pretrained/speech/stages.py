"""A speech encoder in two stages: frozen layers that make features, and the rest that train.

A frame of features stands for `stride` of the encoder's steps. It holds their mean in each frozen
layer that is read and then, if any layer trains, the states that those layers start from.
"""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tfkit.inference.slots import FIRST_WORD, PADDING
from tfkit.pretrained.backbone import Backbone, load_blocks
from tfkit.pretrained.projection import Frozen, Projection
from tfkit.pretrained.speech.families import SAMPLE_RATE, SAMPLES_IN_STEP, Whisper
from tfkit.pretrained.speech.files import SpeechFiles, standardises_audio
from tfkit.pretrained.speech.fronts import Wav2Vec2Front, WhisperFront
from tfkit.pretrained.stage import Stage, split_stages
from tfkit.pretrained.weights import opened_weights

Front = WhisperFront | Wav2Vec2Front


class FrozenSpeech:
    """The frozen layers. They are outside the model, so checkpoints omit them."""

    sample_rate = SAMPLE_RATE

    def __init__(self, front: Front, stage: Stage | None, stride: int, *, is_whole: bool) -> None:
        self.front, self.stage, self.stride, self._is_whole = front, stage, stride, is_whole
        self.frame_seconds = stride * SAMPLES_IN_STEP / SAMPLE_RATE
        self.resources = [*front.variables, *(w.value for w in (stage.weights if stage else ()))]

    def least_samples(self, frames: int) -> int:
        return self.front.least_samples(frames * self.stride)

    def __call__(self, audio: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """From samples [B, N] and their counts [B] to features [B, T, W] and theirs."""
        stride, least = self.stride, self.least_samples(1)
        steps = tf.maximum(tf.shape(audio)[1], least) // (SAMPLES_IN_STEP * stride) + 1

        def of_clip(row: tuple[tf.Tensor, tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
            samples, length = row
            x = self.front(tf.pad(samples[:length], [[0, tf.maximum(least - length, 0)]]))
            frames = tf.shape(x)[0] // stride
            x = tf.pad(x[: frames * stride], [[0, (steps - frames) * stride], [0, 0]])
            return x, tf.where(length > 0, frames, 0)

        # One clip at a time, since wav2vec2's first layer takes 6.5 MB for each second.
        states, frames = tf.map_fn(
            of_clip,
            (audio, lengths),
            fn_output_signature=(tf.float32, tf.int32),
            parallel_iterations=1,
        )
        parts = []
        if self.stage:
            states, parts = self.stage(states, _slots(frames, steps, stride), steps)
        if not self._is_whole:
            parts.append(tf.reshape(states, [tf.size(frames), steps, stride * states.shape[2]]))
        return tf.concat(parts, axis=2)[:, : tf.maximum(tf.reduce_max(frames), 1)], frames


class EncodedSpeech(Projection):
    """Takes the frozen layers' features through the layers that train, and projects them."""

    def __init__(
        self,
        tuned: Stage | None,
        frozen_size: int,
        size: int,
        dropout: float,
        *,
        stride: int,
        state_size: int,
    ) -> None:
        super().__init__(tuned, frozen_size, size, dropout)
        self._frozen_size, self.stride, self.state_size = frozen_size, stride, state_size
        self.input_size = frozen_size + (stride * state_size if tuned else 0)

    def adapt_to(self, clips: Sequence[np.ndarray]) -> None:
        """Fit the standardisation to the features [T, W] of some clips."""
        batches = (self._inputs(tf.constant(x[None]), tf.constant([len(x)])) for x in clips)
        self.adapt([{name: x[0].numpy() for name, x in batch.items()} for batch in batches])

    def call(
        self, features: tf.Tensor, frames: tf.Tensor, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the projection [B, T, size], and the vectors of the layers that are read."""
        vectors = self.vectors(self._inputs(features, frames), tf.shape(features)[1], training)
        return self.projected(vectors, training), vectors

    def _inputs(self, features: tf.Tensor, frames: tf.Tensor) -> Frozen:
        size, stride, steps = self._frozen_size, self.stride, tf.shape(features)[1]
        found = {"vectors": features[..., :size]} if size else {}
        if self.tuned:
            shape = [tf.size(frames), steps * stride, self.state_size]
            found["states"] = tf.reshape(features[..., size:], shape)
            found["slots"] = _slots(frames, steps, stride)
        return found


def _slots(frames: tf.Tensor, steps: tf.Tensor, stride: int) -> tf.Tensor:
    """A frame is to the encoder's steps as a word is to its subwords."""
    frame = tf.range(steps * stride) // stride
    return tf.where(frame < frames[:, None], FIRST_WORD + frame, PADDING)


def load_stages(
    files: SpeechFiles, read: Sequence[int], frozen: int, *, stride: int, size: int, dropout: float
) -> tuple[FrozenSpeech, EncodedSpeech]:
    """Load the frozen and the trainable stage, up to the highest of the layers to `read`."""
    model = files.architecture
    with opened_weights(files.weights, model.family.prefix) as weights:
        front = (
            WhisperFront(model, weights)
            if isinstance(model, Whisper)
            else Wav2Vec2Front(model, weights, standardises_audio(files))
        )
        backbone = Backbone(model, None, load_blocks(model, weights, max(read)))
    lower, upper = split_stages(backbone, read, frozen)
    return (
        FrozenSpeech(front, lower, stride, is_whole=upper is None),
        EncodedSpeech(
            upper, lower.size if lower else 0, size, dropout, stride=stride, state_size=model.size
        ),
    )
