"""Utterances as training examples, changed afresh in each epoch."""

import functools
import itertools
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfkit.corpora.speech import audio
from tfkit.corpora.speech.alphabet import Alphabet
from tfkit.corpora.speech.utterance import Utterance
from tfkit.display import counted
from tfkit.features import augmentation
from tfkit.features.level import masked_mean
from tfkit.features.log_mel import FRAMES_PER_SECOND, LogMel
from tfkit.inference.speech.cutting import Cutting, Piece, cut
from tfkit.recipes.asr.config import AsrAugmentation, AsrConfig
from tfkit.recipes.asr.encoder import Encoder
from tfkit.recipes.asr.hearing import Features, count_copies, hearing, varied_copies
from tfkit.recipes.asr.screening import least_frames
from tfkit.recipes.asr.threads import side_by_side
from tfkit.store.buckets import plan_buckets
from tfkit.store.examples import Example, ExampleStore
from tfkit.store.sampler import Batches
from tfkit.tasks.recipe import TrainingData

_log = logging.getLogger(__name__)
NO_SPEECH = -1
_EVALUATION_SECONDS = 160
_CLIPS_SAMPLED = 64


def training_data(
    records: Sequence[Utterance], alphabet: Alphabet, features: Features, config: AsrConfig
) -> TrainingData:
    """An example has the `features` [T, K, W] of K copies of its clip, and their `frames` [K]."""
    hear, copies = hearing(features), count_copies(records, features, config)
    stride = 1 if isinstance(features, Encoder) else config.model.stride
    cutting = config.decoding.cutting

    def example(record: Utterance) -> Example:
        labels = alphabet.encode(record.text)
        least = least_frames(labels, stride)
        heard = hear(
            np.pad(x, (0, max(features.least_samples(least) - len(x), 0)))
            for x in varied_copies(record, copies, features, config.augmentation, cutting)
        )
        frames = np.array([len(x) for x in heard], np.int32)
        padded = [np.pad(x, [(0, frames.max() - len(x)), (0, 0)]) for x in heard]
        return {
            "features": np.stack(padded, axis=1).astype(np.float16),
            "frames": frames,
            "least_frames": np.array(least, np.int32),
            "labels": np.array(labels, np.int32),
        }

    def adapt(store: ExampleStore) -> None:
        if isinstance(features, Encoder):
            sample = np.unique(np.linspace(0, len(store) - 1, _CLIPS_SAMPLED).astype(int))
            found = (store[i] for i in sample)
            features.layer.adapt_to([x["features"][: x["frames"][0], 0] for x in found])

    varied = config.augmentation.model_dump(include={"speed", "silence", "noise"})
    return TrainingData(
        functools.partial(side_by_side, example),
        ("features",),
        functools.partial(augment, config.augmentation, features),
        [features.settings, stride, copies, varied, cutting],
        shortest_first=True,
        trims=True,
        step_tokens=round(features.frame_seconds * FRAMES_PER_SECOND),
        adapt=adapt,
    )


def evaluation_batches(
    records: list[Utterance], features: Features, cutting: Cutting
) -> tf.data.Dataset:
    """Batches of the pieces that `predict` would cut: places, features and numbers of frames.

    A place is the position of a piece's clip in `records`, and the sample at which it starts.
    A clip with no speech has a token piece, which starts at `NO_SPEECH`.
    """
    hear, rate = hearing(features), features.sample_rate
    dtype = np.float16 if isinstance(features, Encoder) else np.float32  # It has rounded them.

    def examples(position: int) -> Iterator[Example]:
        pieces = cut(audio.blocks(records[position].clip, rate), rate, cutting)
        for start, samples in list(pieces) or [Piece(NO_SPEECH, np.zeros(1, np.float32))]:
            if start == NO_SPEECH:
                silent.append(position)
            heard, place = hear([samples])[0].astype(dtype), np.array([position, start])
            yield {"place": place, "features": heard, "frames": np.array(len(heard), np.int32)}

    silent: list[int] = []
    found = side_by_side(lambda position: list(examples(position)), range(len(records)))
    store = ExampleStore.temporary(itertools.chain.from_iterable(found))
    if silent:
        _log.warning(
            "No speech was found in %s, such as %s, so their words count as missed. If there is "
            "some, set decoding.uncut_seconds=600.",
            *(counted(len(silent), "clip"), records[min(silent)]),
        )
    frames, most = store.shapes["features"][:, :1], _EVALUATION_SECONDS / features.frame_seconds
    buckets = plan_buckets(frames, list(store.shapes.values()), max_tokens=round(most))
    batches = Batches(store, frames, buckets, seed=0, shortest_first=True)

    def without_filling(_: tf.Tensor, fields: dict[str, tf.Tensor]) -> tuple[tf.Tensor, ...]:
        fields["features"] = tf.cast(fields["features"], tf.float32)
        return tuple(fields[x][fields["frames"] > 0] for x in ("place", "features", "frames"))

    return batches.dataset(lambda: (0, batches.steps)).map(without_filling)


def augment(
    config: AsrAugmentation, source: Features, fields: dict[str, tf.Tensor], seed: tf.Tensor
) -> Any:
    """Take one copy of each clip, change its pace, and hide parts of it.

    In spectra, a change of speed scales time and frequency together, as playing faster would.
    """
    rows, steps, copies, _ = tf.unstack(tf.shape(fields["features"]))
    shape, is_spectra = [None, None, fields["features"].shape[3]], isinstance(source, LogMel)
    seeds = iter(tf.unstack(tf.random.split(seed, 5)))
    copy = tf.random.stateless_uniform([rows], tf.random.fold_in(seed, 1), 0, copies, tf.int32)
    features = tf.gather(fields["features"], copy, axis=2, batch_dims=1)
    frames = tf.gather(fields["frames"], copy, batch_dims=1)
    speed, tempo = (
        tf.random.stateless_uniform([rows], next(seeds), 1 - change, 1 + change)
        for change in (config.speed * is_spectra, config.tempo)
    )
    wanted = tf.cast(tf.round(tf.cast(frames, tf.float32) / (speed * tempo)), tf.int32)
    # A row must still be able to spell its labels, and must fit its bucket.
    new_frames = tf.minimum(tf.maximum(wanted, fields["least_frames"]), steps)
    features = augmentation.resample_time(tf.cast(features, tf.float32), frames, new_frames)
    real = tf.sequence_mask(new_frames, steps)[..., None]

    tone_seed, time_seed, band_seed = seeds
    counts = config.time_masks * source.frame_seconds * tf.cast(new_frames, tf.float32)
    widest = config.time_mask_width / (source.frame_seconds * FRAMES_PER_SECOND)
    hidden = augmentation.random_spans(steps, new_frames, counts, widest, time_seed)[..., None]
    if isinstance(source, LogMel):
        features = augmentation.scale_frequencies(features, speed, source)
        features = augmentation.change_tone(
            tf.ensure_shape(features, shape), config.tone, tone_seed
        )
        hidden_bands = augmentation.random_spans(
            source.bands,
            tf.fill([rows], source.bands),
            tf.fill([rows], float(config.band_masks)),
            config.band_mask_width,
            band_seed,
        )
        features = tf.where(hidden | hidden_bands[:, None, :] | ~real, 0.0, features)
    else:  # An encoder's vectors are far from zero.
        features = tf.where(hidden, masked_mean(features, real), features)
    return {"features": tf.ensure_shape(features, shape), "frames": new_frames}, fields["labels"]
