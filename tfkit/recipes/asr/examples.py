"""Utterances as training examples, changed afresh in each epoch."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit.corpora.speech import audio
from tfkit.corpora.speech.alphabet import Alphabet
from tfkit.corpora.speech.utterance import Utterance
from tfkit.features import augmentation
from tfkit.features.log_mel import FRAMES_PER_SECOND, LogMel
from tfkit.recipes.asr.config import AsrAugmentation, AsrConfig
from tfkit.recipes.asr.screening import least_frames
from tfkit.store.buckets import plan_buckets
from tfkit.store.examples import Example, ExampleStore
from tfkit.store.sampler import Batches
from tfkit.tasks.recipe import TrainingData

_EVALUATION_FRAMES = 16_000


def training_data(alphabet: Alphabet, log_mel: LogMel, config: AsrConfig) -> TrainingData:
    hear = _hearing(log_mel, np.float16)

    def encode(chunk: list[Utterance]) -> Iterator[Example]:
        for record in chunk:
            labels = alphabet.encode(record.text)
            yield {
                **hear(record),
                "least_frames": np.array(least_frames(labels, config.model.stride), np.int32),
                "labels": np.array(labels, np.int32),
            }

    batch = functools.partial(augment, config.augmentation, log_mel)
    settings = [config.features.model_dump(), config.model.stride]
    return TrainingData(encode, ("features",), batch, settings, shortest_first=True, trims=True)


def evaluation_batches(records: list[Utterance], log_mel: LogMel) -> tf.data.Dataset:
    """Batches of positions in `records`, features and their numbers of frames."""
    hear = _hearing(log_mel, np.float32)
    store = ExampleStore.temporary(
        {**hear(record), "position": np.array(position)} for position, record in enumerate(records)
    )
    frames = store.shapes["features"][:, :1]
    buckets = plan_buckets(frames, list(store.shapes.values()), max_tokens=_EVALUATION_FRAMES)
    batches = Batches(store, frames, buckets, seed=0, shortest_first=True)

    def without_filling(_: tf.Tensor, fields: dict[str, tf.Tensor]) -> tuple[tf.Tensor, ...]:
        return tuple(fields[x][fields["frames"] > 0] for x in ("position", "features", "frames"))

    return batches.dataset(lambda: (0, batches.steps)).map(without_filling)


def _hearing(log_mel: LogMel, dtype: type[np.floating]) -> Callable[[Utterance], Example]:
    @tf.function(input_signature=[tf.TensorSpec([None])], autograph=False)
    def compute(samples: tf.Tensor) -> tf.Tensor:
        return log_mel(samples[None], tf.shape(samples))[0][0]

    def hear(record: Utterance) -> Example:
        features = compute(audio.load(record.clip, log_mel.sample_rate)).numpy()
        return {"features": features.astype(dtype), "frames": np.array(len(features), np.int32)}

    return hear


def augment(
    config: AsrAugmentation, log_mel: LogMel, fields: dict[str, tf.Tensor], seed: tf.Tensor
) -> Any:
    """A change of speed scales time and frequency together, as playing the audio faster would."""
    features, frames = tf.cast(fields["features"], tf.float32), fields["frames"]
    rows, steps = tf.shape(features)[0], tf.shape(features)[1]
    shape = [None, None, log_mel.bands]
    seeds = iter(tf.unstack(tf.random.split(seed, 5)))
    speed, tempo = (
        tf.random.stateless_uniform([rows], next(seeds), 1 - change, 1 + change)
        for change in (config.speed, config.tempo)
    )
    wanted = tf.cast(tf.round(tf.cast(frames, tf.float32) / (speed * tempo)), tf.int32)
    # A row must still be able to spell its labels, and must fit its bucket.
    new_frames = tf.minimum(tf.maximum(wanted, fields["least_frames"]), steps)
    features = augmentation.resample_time(features, frames, new_frames)
    features = augmentation.scale_frequencies(features, speed, log_mel)
    features = augmentation.change_tone(tf.ensure_shape(features, shape), config.tone, next(seeds))

    seconds = tf.cast(new_frames, tf.float32) / FRAMES_PER_SECOND
    hidden_frames = augmentation.random_spans(
        steps, new_frames, config.time_masks * seconds, config.time_mask_width, next(seeds)
    )
    hidden_bands = augmentation.random_spans(
        log_mel.bands,
        tf.fill([rows], log_mel.bands),
        tf.fill([rows], float(config.band_masks)),
        config.band_mask_width,
        next(seeds),
    )
    hidden_frames |= ~tf.sequence_mask(new_frames, steps)
    features = tf.where(hidden_frames[:, :, None] | hidden_bands[:, None, :], 0.0, features)
    return {"features": tf.ensure_shape(features, shape), "frames": new_frames}, fields["labels"]
