"""Utterances as training examples, changed afresh in each epoch."""

import functools
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit.corpora.speech.utterance import Utterance
from tfkit.pipelines import augmentation
from tfkit.pipelines.audio_features import FRAMES_PER_SECOND, LogMel
from tfkit.pipelines.feature_cache import FeatureCache
from tfkit.recipes.asr.config import AsrAugmentation, AsrConfig
from tfkit.recipes.asr.screening import least_frames
from tfkit.runs.recipe import TrainingData


def training_data(
    records: list[Utterance],
    cache: FeatureCache,
    characters: list[str],
    log_mel: LogMel,
    config: AsrConfig,
) -> TrainingData:
    ids = {character: position for position, character in enumerate(characters)}
    labels = tf.constant(np.fromiter((ids[c] for r in records for c in r.text), np.int32))
    offsets = np.cumsum([0, *(len(record.text) for record in records)])
    least = np.array([least_frames(r.text, config.model.stride) for r in records], np.int32)
    order = np.argsort(cache.frames, kind="stable")

    def load(index: tf.Tensor, start: tf.Tensor, stop: tf.Tensor, least: tf.Tensor) -> Any:
        features = cache.read(index)
        inputs = {"features": features, "frames": tf.shape(features)[0], "least_frames": least}
        return inputs, labels[start:stop]

    rows = (order, offsets[order], offsets[order + 1], least[order])
    return TrainingData(
        rows=tf.data.Dataset.from_tensor_slices(rows),
        load=load,
        length=lambda inputs, _: tf.shape(inputs["features"])[-2],
        augment=functools.partial(augment, config.augmentation, log_mel),
        shortest_first=True,
    )


def augment(config: AsrAugmentation, log_mel: LogMel, inputs: Any, labels: tf.Tensor) -> Any:
    """A change of speed scales time and frequency together, as playing the audio faster would."""
    features, frames = inputs["features"], inputs["frames"]
    rows, steps = tf.shape(features)[0], tf.shape(features)[1]
    shape = [None, None, log_mel.bands]
    speed, tempo = (tf.random.uniform([rows], 1 - x, 1 + x) for x in (config.speed, config.tempo))
    wanted = tf.cast(tf.round(tf.cast(frames, tf.float32) / (speed * tempo)), tf.int32)
    # A row must still be able to spell its labels, and must fit its bucket.
    new_frames = tf.minimum(tf.maximum(wanted, inputs["least_frames"]), steps)
    features = augmentation.resample_time(features, frames, new_frames)
    features = augmentation.scale_frequencies(features, speed, log_mel)
    features = augmentation.change_tone(tf.ensure_shape(features, shape), config.tone)

    seconds = tf.cast(new_frames, tf.float32) / FRAMES_PER_SECOND
    hidden_frames = augmentation.random_spans(
        steps, new_frames, config.time_masks * seconds, config.time_mask_width
    )
    hidden_bands = augmentation.random_spans(
        log_mel.bands,
        tf.fill([rows], log_mel.bands),
        tf.fill([rows], float(config.band_masks)),
        config.band_mask_width,
    )
    hidden_frames |= ~tf.sequence_mask(new_frames, steps)
    features = tf.where(hidden_frames[:, :, None] | hidden_bands[:, None, :], 0.0, features)
    return {"features": tf.ensure_shape(features, shape), "frames": new_frames}, labels
