"""Speech recognition in DeepSpeech2's shape: convolutions, clipped BiLSTMs and CTC."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfkit.analysis.bootstrap import Tally
from tfkit.corpora import speech
from tfkit.corpora.reading import Reading
from tfkit.corpora.speech import manifests
from tfkit.corpora.speech.alphabet import Alphabet, spell
from tfkit.corpora.speech.utterance import Utterance
from tfkit.corpora.split import Split
from tfkit.errors import UsageError
from tfkit.inference.backend import Card
from tfkit.recipes.asr import language_model, pretrained, scoring, screening
from tfkit.recipes.asr.config import AsrConfig
from tfkit.recipes.asr.findings import check_transcripts
from tfkit.tasks.encoder.recipe import EncoderRecipe
from tfkit.tasks.recipe import Mistake, Task, Vocabularies
from tfkit.validation.findings import Finding


class AsrRecipe(EncoderRecipe):
    config_type = AsrConfig
    metric = "cer"
    higher_is_better = False
    replaced_by_encoder = (
        *("features.*", "model.strides", "model.channels"),
        *("augmentation.tone", "augmentation.band_*"),
    )

    def is_corpus_file(self, path: Path, version: int) -> bool:
        return speech.is_corpus_file(path, version)

    def read(self, reading: Reading, config: AsrConfig) -> Iterable[Utterance]:
        clean = config.data.normaliser
        for found in speech.read_utterances(reading):
            (text, doubts), tokens = clean.with_doubts(found.text), config.data.has_tokens
            yield dataclasses.replace(found, text=text, has_tokens=tokens, doubts=doubts)

    def self_contained(self, record: Any) -> Any:
        return manifests.with_absolute_audio(record)

    def usable(self, split: Split[Utterance]) -> Split[Utterance]:
        return screening.readable(split)

    def within_limits(
        self, split: Split[Utterance], name: str, config: AsrConfig
    ) -> Split[Utterance]:
        return screening.within_limits(split, name, config)

    def findings(self, split: Split[Utterance], name: str, config: AsrConfig) -> Iterable[Finding]:
        return check_transcripts(name, split, config.data)

    def vocabularies(self, train: Sequence[Utterance], config: AsrConfig) -> Vocabularies:
        spellings = _spellings(train, config)
        encoder = pretrained.record_of(config, spellings)
        # The blank spells nothing, so it comes first.
        return {"characters": sorted({"", *spellings, *encoder.get(pretrained.HEAD, ())})} | encoder

    def grown(
        self, known: Vocabularies, train: Sequence[Utterance], config: AsrConfig
    ) -> Vocabularies:
        had = known["characters"]
        if Alphabet(had).has_tokens != config.data.has_tokens:
            raise UsageError(
                f"The earlier run's labels are not {config.data.alphabet}. Leave data.alphabet "
                "out, or train without --start-from."
            )
        new = _spellings(train, config) - set(had)
        return {**known, "characters": [*had, *sorted(new)]}

    def as_json(self, record: Utterance) -> dict[str, Any]:
        clip = record.clip
        times = {"start": clip.start, "end": clip.end} if clip.start or clip.end else {}
        row: dict[str, Any] = {
            "audio_filepath": os.path.abspath(clip.file),
            "text": record.text,
            **times,
        }
        row |= {"channel": clip.channel, "speaker": record.speaker}
        return {key: value for key, value in row.items() if value is not None}

    def fields(self, record: Utterance) -> dict[str, Any]:
        sound = {"digest": record.digest, "frames": round(100 * record.seconds)}
        labels = record.text.split() if record.has_tokens else list(record.text)
        return {**sound, "transcript": labels, "speaker": record.speaker or ""}

    def lengths(
        self, records: Sequence[Utterance], config: AsrConfig, vocabularies: Vocabularies
    ) -> np.ndarray:
        return np.fromiter((screening.count_frames(r, config) for r in records), int)[:, None]

    def mistake(self, prediction: dict[str, Any]) -> Mistake:
        rows = {"reference": prediction["reference"], "heard": prediction["text"]}
        tokens = "tokens" in prediction
        found = scoring.align_words([rows["reference"]], [rows["heard"]], tokens=tokens)
        errors = found.substitutions + found.insertions + found.deletions
        return Mistake(errors, "word error(s)", prediction["audio"], rows)

    def identity(self, record: Utterance) -> dict[str, Any]:
        return {"audio": record.digest.hex(), "text": record.text}

    def tallies(self, predictions: list[dict[str, Any]]) -> dict[str, Tally]:
        references, texts = ([x[side] for x in predictions] for side in ("reference", "text"))
        return scoring.tallies(references, texts, tokens=any("tokens" in x for x in predictions))

    def with_decoding(self, card: Card, config: AsrConfig, changed: Mapping[str, Any]) -> Card:
        card = language_model.with_settings(card, config.decoding, changed)
        return card | {"cutting": config.decoding.cutting._asdict()}

    def task(self, config: AsrConfig, vocabularies: Vocabularies) -> Task:
        from tfkit.recipes.asr.task import AsrTask

        return AsrTask(config, vocabularies)


def _spellings(train: Sequence[Utterance], config: AsrConfig) -> set[str]:
    tokens = config.data.has_tokens
    return {x for utterance in train for x in spell(utterance.text, tokens=tokens)}


RECIPE = AsrRecipe()
