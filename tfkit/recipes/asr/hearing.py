"""The features of whole clips: as they are, or as the varied copies that training keeps."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import tensorflow as tf

from tfkit.corpora.speech import audio
from tfkit.corpora.speech.utterance import Utterance
from tfkit.features import silence
from tfkit.features.log_mel import LogMel
from tfkit.inference.speech.cutting import Cutting, cut
from tfkit.recipes.asr.config import AsrAugmentation, AsrConfig
from tfkit.recipes.asr.encoder import Encoder

Features = LogMel | Encoder
Hear = Callable[[Iterable[np.ndarray]], list[np.ndarray]]

_MOST_COPIES = 5
_SECONDS_OF_COPIES = {Encoder: 45 * 60, LogMel: 3 * 3600}


def hearing(features: Features) -> Hear:
    """Return the function from clips' samples to each one's features [T, W]."""

    @tf.function(input_signature=[tf.TensorSpec([None, None])], autograph=False)
    def compute(clips: tf.Tensor) -> tf.Tensor:
        found, frames = features(clips, tf.fill(tf.shape(clips)[:1], tf.shape(clips)[1]))
        return found[:, : frames[0]]

    graph = compute.get_concrete_function()

    def hear(clips: Iterable[np.ndarray]) -> list[np.ndarray]:
        # Half of a short clip's time is the call itself, so those of one length share it.
        batches = (np.stack(list(alike)) for _, alike in itertools.groupby(clips, len))
        return [heard for batch in batches for heard in graph(tf.constant(batch)).numpy()]

    return hear


def count_copies(train: Sequence[Utterance], features: Features, config: AsrConfig) -> int:
    if config.augmentation.copies:
        return config.augmentation.copies
    seconds = sum(utterance.seconds for utterance in train)
    return min(max(math.floor(_SECONDS_OF_COPIES[type(features)] / seconds), 1), _MOST_COPIES)


def varied_copies(
    utterance: Utterance, copies: int, features: Features, config: AsrAugmentation, cutting: Cutting
) -> Iterator[np.ndarray]:
    """Yield the samples of each copy. They depend on the clip alone, so seeds share the cache."""
    rate, random = features.sample_rate, np.random.default_rng(list(utterance.digest))
    samples = _as_predicted(audio.load(utterance.clip, rate), rate, cutting)
    # All get the same amount, since a batch is padded to the longest.
    added = round(rate * silence.draw_seconds(config.silence, random))
    for copy in range(copies):
        changed = samples
        if copy and isinstance(features, Encoder):  # Spectra change speed in each batch.
            speed = round(random.uniform(1 - config.speed, 1 + config.speed), 2)
            changed = np.concatenate([*audio.resampled([samples], round(rate * speed), rate)])
        yield silence.with_silence(changed, added, random.random() < config.noise, random)


def _as_predicted(samples: np.ndarray, rate: int, cutting: Cutting) -> np.ndarray:
    """Trim the ends as prediction does, or a model may learn to write its last letters there."""
    if not (pieces := list(cut([samples], rate, cutting))):
        return samples
    return samples[pieces[0].start : pieces[-1].start + len(pieces[-1].samples)]
