"""A pretrained encoder as the recogniser's features and first layer."""

import numpy as np
import tensorflow as tf

from tfkit.features.level import levelled
from tfkit.features.log_mel import FRAMES_PER_SECOND
from tfkit.pretrained.speech.stages import load_stages
from tfkit.recipes.asr import pretrained
from tfkit.recipes.asr.config import AsrConfig
from tfkit.tasks.recipe import Vocabularies


class Encoder:
    """Calling it maps samples to the features that `layer`, a part of the model, takes."""

    def __init__(self, config: AsrConfig, vocabularies: Vocabularies) -> None:
        choice, model = pretrained.as_recorded(config, vocabularies), config.model
        has_head = pretrained.HEAD in vocabularies
        self.frozen, self.layer = load_stages(
            choice.files,
            choice.read,
            choice.frozen,
            stride=model.encoder_stride,
            size=2 * model.units,
            dropout=model.encoder_dropout,
        )
        self.sample_rate, self.frame_seconds = self.frozen.sample_rate, self.frozen.frame_seconds
        self.resources, self.files = self.frozen.resources, choice.copies()
        self.settings = [choice.read, choice.frozen, model.encoder_stride]
        self.summary = choice.summary(model, vocabularies) + ", from its CTC head" * has_head
        head = pretrained.head_in(choice, config) if has_head else None
        self.head: tuple[np.ndarray, np.ndarray] | None
        self.head = head.weights(vocabularies["characters"]) if head else None

    def least_samples(self, frames: int) -> int:
        return self.frozen.least_samples(frames)

    def __call__(self, audio: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        audio = levelled(audio, lengths, self.sample_rate // FRAMES_PER_SECOND)
        features, frames = self.frozen(audio, lengths)
        # They are rounded as in the cache, so that an export hears what training heard.
        return tf.cast(tf.cast(features, tf.float16), tf.float32), frames
