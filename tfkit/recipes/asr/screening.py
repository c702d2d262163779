"""Finding, before the first step, the utterances that cannot be used."""

import concurrent.futures
import dataclasses
import hashlib
import itertools
import os

import numpy as np

from tfkit.corpora.speech import audio
from tfkit.corpora.speech.utterance import SILENCE, Utterance
from tfkit.corpora.split import Reason, Split
from tfkit.recipes.asr.config import AsrConfig

_CHUNK = 1000


def measured(utterance: Utterance) -> Utterance:
    """Only decoding the whole clip shows that it is sound, and how long it really is."""
    samples, rate = audio.decode(utterance.clip)
    digest = hashlib.blake2b(samples.data, digest_size=16).digest()
    return dataclasses.replace(
        utterance,
        seconds=len(samples) / rate,
        digest=digest,
        is_silent=bool(np.ptp(samples) < SILENCE),
    )


def readable(split: Split[Utterance]) -> Split[Utterance]:
    split = split.without(
        Reason("empty-sequence", "for having no transcript"), lambda utterance: not utterance.text
    )

    def attempt(utterance: Utterance) -> Utterance | str:
        try:
            return measured(utterance)
        except audio.UnreadableAudio as error:
            return f"{utterance}: {error.cause}"

    results: list[Utterance | str] = []
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        for start in range(0, len(split.records), _CHUNK):
            results += pool.map(attempt, split.records[start : start + _CHUNK])
    kept = [result for result in results if isinstance(result, Utterance)]
    failures = [result for result in results if isinstance(result, str)]
    return split.keeping(kept, Reason("unreadable", "for unreadable audio"), failures)


def within_limits(split: Split[Utterance], name: str, config: AsrConfig) -> Split[Utterance]:
    least, most = config.data.min_seconds, config.data.max_seconds
    split = split.without(
        Reason("too-short", f"by min_seconds={least:g}"), lambda u: u.seconds < least
    )
    if most is not None:
        split = split.without(
            Reason("too-long", f"by max_seconds={most:g}"), lambda u: u.seconds > most
        )
    if name != "train":  # Dev is scored by decoding, for which any label will do.
        return split
    return split.without(
        Reason("ctc-infeasible", "for labels too long for their frames"),
        lambda u: count_frames(u, config) < least_frames(u.text, config.model.stride),
    )


def least_frames(text: str, stride: int) -> int:
    """The fewest frames of features from which the model can spell `text`."""
    steps = len(text) + sum(a == b for a, b in itertools.pairwise(text))
    return (steps - 1) * stride + 1


def count_frames(utterance: Utterance, config: AsrConfig) -> int:
    rate = config.features.sample_rate
    return -(-round(utterance.seconds * rate) // (rate // 100))
