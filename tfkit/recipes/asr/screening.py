"""Finding, before the first step, the utterances that cannot be used."""

import dataclasses
import hashlib
import itertools
from collections.abc import Sequence

import numpy as np

from tfkit.corpora.records import Records
from tfkit.corpora.speech import audio
from tfkit.corpora.speech.alphabet import spell
from tfkit.corpora.speech.utterance import SILENCE, Utterance
from tfkit.corpora.split import Reason, Split
from tfkit.recipes.asr.config import AsrConfig
from tfkit.recipes.asr.threads import side_by_side


def measured(utterance: Utterance) -> Utterance:
    """Only decoding the whole clip shows that it is sound, and how long it really is."""
    samples, rate = audio.decode(utterance.clip, utterance.reading)
    digest = hashlib.blake2b(samples.data, digest_size=16).digest()
    return dataclasses.replace(
        utterance,
        seconds=len(samples) / rate,
        digest=digest,
        is_silent=bool(np.ptp(samples) < SILENCE),
    )


def readable(split: Split[Utterance]) -> Split[Utterance]:
    split = split.without(
        Reason("skipped-notes", "by data.notes=skip"),
        lambda utterance: any(doubt.kind == "skipped" for doubt in utterance.doubts),
    )
    split = split.without(
        Reason("empty-sequence", "for having no transcript"), lambda utterance: not utterance.text
    )

    def attempt(utterance: Utterance) -> Utterance | str:
        try:
            return measured(utterance)
        except audio.UnreadableAudio as error:
            return f"{utterance}: {error.cause}"

    kept: Records[Utterance] = Records()
    failures: list[str] = []
    for result in side_by_side(attempt, split.records):
        if isinstance(result, str):
            failures.append(result)
        else:
            kept.append(result)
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

    def is_infeasible(utterance: Utterance) -> bool:
        labels = spell(utterance.text, tokens=config.data.has_tokens)
        return count_frames(utterance, config) < least_frames(labels, config.model.stride)

    reason = Reason("ctc-infeasible", "for labels too long for their frames")
    return split.without(reason, is_infeasible)


def least_frames(labels: Sequence[object], stride: int) -> int:
    """The fewest frames of features from which the model can spell `labels`."""
    steps = len(labels) + sum(a == b for a, b in itertools.pairwise(labels))
    return (steps - 1) * stride + 1


def count_frames(utterance: Utterance, config: AsrConfig) -> int:
    rate = config.features.sample_rate
    return -(-round(utterance.seconds * rate) // (rate // 100))
