"""The ASR recipe's settings. The defaults were chosen on `an4` dev, for two CPU cores."""

import math
import os
import re
from collections.abc import Iterable, Mapping, Set
from typing import Annotated, ClassVar, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
)

from tfkit.corpora.reading import Column
from tfkit.corpora.speech import FORMATS
from tfkit.corpora.speech.audio import MAX_SECONDS
from tfkit.corpora.speech.transcripts import Normaliser
from tfkit.corpora.speech.transcripts.numerals import rules_for
from tfkit.inference.speech.cutting import Cutting
from tfkit.tasks.config import (
    Config,
    CorpusConfig,
    DevFraction,
    Dropped,
    LayerSize,
    Probability,
    Section,
    one_of,
)
from tfkit.tasks.encoder.config import EncoderModel, EncoderTraining

Stride = Annotated[int, Field(ge=1, le=5)]
Perturbation = Annotated[float, Field(ge=0, le=0.5)]
MaskCount = Annotated[float, Field(ge=0, le=20)]
Part = Literal["audio", "transcript", "speaker", "start", "end", "duration", "channel", "split"]


def _as_replacements(table: object) -> object:
    if not isinstance(table, Mapping):
        return table
    if not all(isinstance(x, str) for pair in table.items() for x in pair):
        raise ValueError('both sides should be text, so in YAML quote any such as no, 1 or ""')
    if not all(key.strip() for key in table):
        raise ValueError("what is replaced cannot be blank")
    return {key.strip(): value for key, value in table.items()}


def _as_language(code: str) -> str:
    if not (found := re.fullmatch(r"([A-Za-z]{2,3})(?:[-_]([A-Za-z]{2}|[A-Za-z]{4}))?", code)):
        raise ValueError("it should be a code such as en or pt-BR")
    language, variant = found[1].lower(), found[2] or ""
    return f"{language}_{variant.upper() if len(variant) == 2 else variant.title()}".rstrip("_")


class AsrData(CorpusConfig):
    format: Annotated[str, one_of(FORMATS)] = "auto"
    columns: dict[Part, Column] = Field(default={})  # type: ignore[assignment]
    dev_fraction: DevFraction = 0.05
    max_tokens: PositiveInt = 4000
    """The most 10 ms frames in a batch, with padding, over all replicas."""
    min_seconds: NonNegativeFloat = 0.0
    """Shorter train and dev clips are removed and counted."""
    max_seconds: PositiveFloat | None = 40.0
    """Longer train and dev clips are removed and counted."""
    alphabet: Literal["characters", "tokens"] = "characters"
    """What the model's labels are: a transcript's `characters`, or its space-separated `tokens`,
    such as phonemes. Tokens are kept as they are written, whatever `normalise` says."""
    normalise: bool = True
    """Whether to put transcripts in lower case, without punctuation or tags such as `<unk>`."""
    replace: Annotated[dict[str, str], BeforeValidator(_as_replacements)] = Field(default={})
    """Words, phrases and symbols of the transcripts, each with what was spoken for it, such as
    `{"%": percent, "dr.": doctor}`."""
    notes: Literal["remove", "skip", "spoken"] | None = None
    """What to do with notes such as `(silence)`: `remove` them, `skip` their utterances, or keep
    their words as `spoken`. With null, validation warns of them."""
    language: Annotated[str, AfterValidator(_as_language)] | None = None
    """The transcripts' language, as a code such as `en` or `pt-BR`. `numbers=spell` needs it, and
    `tr` and `az` have their own lower case."""
    numbers: Literal["spell", "keep"] | None = None
    """Whether to `spell` out numbers in `language`, or `keep` their digits as labels. With null
    they are kept, and validation warns of them."""

    @field_validator("numbers")
    @classmethod
    def _can_spell(cls, numbers: str | None, info: ValidationInfo) -> str | None:
        if numbers == "spell":
            if info.data.get("alphabet") == "tokens":
                raise ValueError("numbers cannot be spelt in tokens, so give them data.replace")
            rules_for(info.data.get("language") or "")
        return numbers

    @property
    def has_tokens(self) -> bool:
        return self.alphabet == "tokens"

    @property
    def normaliser(self) -> Normaliser:
        return Normaliser.of(dict(self))


class AsrFeatures(Section):
    sample_rate: Annotated[int, Field(ge=4000, le=96000, multiple_of=100)] = 16000
    """The sample rate, in hertz, that audio is resampled to."""
    bands: Annotated[int, Field(ge=8, le=256)] = 40
    """The number of mel bands."""
    mean: Literal["speech", "clip"] = "speech"
    """What each band's mean is taken over: the frames of `speech`, so that silence does not change
    it, or the whole `clip`."""


class AsrAugmentation(Section):
    silence: Annotated[float, Field(ge=0, le=5)] = 0.25
    """The mean seconds of silence added around a clip. Half of the clips get none."""
    noise: Annotated[float, Field(ge=0, le=1)] = 0.5
    """The chance that steady noise, 15 to 50 dB below the clip, fills that silence or the whole."""
    copies: Annotated[int, Field(ge=1, le=20)] | None = None
    """How many copies of a clip are cached, each with its own silence and noise and, under an
    encoder, its own speed. With null, it is as many as fit in three hours, or in 45 minutes with an
    encoder, up to 5."""
    speed: Perturbation = 0.1
    """The largest relative change of speed, either way. Pitch changes with it."""
    tempo: Perturbation = 0.1
    """The largest relative change of tempo, either way. Pitch stays as it is."""
    tone: Perturbation = 0.15
    """The size of a random change of contrast and of equalisation."""
    band_masks: MaskCount = 2
    """The number of frequency masks for each clip."""
    band_mask_width: NonNegativeInt = 8
    """The most bands in a frequency mask, which never covers more than a fifth of them."""
    time_masks: MaskCount = 1.0
    """The number of time masks for each second."""
    time_mask_width: NonNegativeInt = 12
    """The most frames in a time mask, which never covers more than a fifth of its clip."""


class AsrModel(EncoderModel):
    encoder_stride: Stride = 1
    """How many of the encoder's 20 ms steps are averaged into one. 2 halves the cache and the
    BiLSTMs' work, and allows 25 characters a second."""
    encoder_head: bool | None = None
    """Whether to start from the encoder's own CTC layer. With null, it is used if there is one and
    it has half of train's characters."""
    strides: Annotated[tuple[Stride, ...], Field(min_length=1, max_length=4)] = (2, 2)
    """Each convolution's stride in time. Each convolution also halves the bands."""
    channels: LayerSize = 32
    """The channels of each convolution."""
    layers: Annotated[int, Field(ge=1, le=64)] = 3
    """The number of BiLSTM layers."""
    units: LayerSize = 96
    """The units of each direction of a BiLSTM."""
    guess_weight: Probability = 0.4
    """The share of the loss that goes to the intermediate CTC outputs between the BiLSTMs. With 0,
    or with one layer, there are none."""
    cell_clip: PositiveFloat | None = 50.0
    """The largest magnitude of an LSTM's cell state. With null, it is not clipped."""
    dropout: Probability = 0.15
    """Dropout on what each BiLSTM and the CTC layer read."""
    recurrent_dropout: Probability = 0.1
    """Dropout on each LSTM's recurrent connection."""
    recurrent_dropout_on: Dropped = "auto"

    @property
    def stride(self) -> int:
        """The number of 10 ms frames that a step of the output stands for."""
        return 2 * self.encoder_stride if self.encoder else math.prod(self.strides)


def _as_entries(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        return value
    entries = sorted(value, key=str) if isinstance(value, Set) else list(value)
    if not all(isinstance(entry, str) for entry in entries):
        raise ValueError("each entry should be text, so in YAML quote any such as yes, no or 1")
    return entries


Entries = Annotated[str | list[str] | None, BeforeValidator(_as_entries)]


class AsrDecoding(Section):
    lm: str | None = None
    """An n-gram language model: an ARPA file, plain or gzipped, or `train` to estimate one from the
    training text (interpolated Kneser-Ney)."""
    lm_order: Annotated[int, Field(ge=1, le=6)] = 3
    """The order of the model that `lm=train` estimates."""
    lm_weight: NonNegativeFloat | None = None
    """The language model's weight. With null, it is tuned on about 15 minutes of dev at most, once
    for each model, and kept in the run's `decoding/` folder."""
    word_bonus: float | None = None
    """With `lm` or a list, what each word adds to the score. With null, it is tuned as `lm_weight`
    is, or is 0 without `lm`."""
    boost: Entries = None
    """Names or phrases to favour: a file with one on each line, or a list."""
    boost_weight: Annotated[float, Field(ge=0, le=20)] = 1.0
    """What each letter or token of a boosted phrase adds to the score, in nats."""
    word_list: Entries = None
    """The only words or phrases that the output may have, besides those of `boost`: a file with one
    on each line, or a list."""
    beam_width: Annotated[int, Field(ge=1, le=4096)] | None = None
    """The width of the prefix beam search. With null it is 1, or 32 with `lm` or a list."""
    word_times: bool = False
    """Whether to print each word's start and end, as `--times`. They come from forced alignment.
    CTC marks a moment within a sound, so expect errors of 0.1 to 0.2 seconds."""
    pause_seconds: Annotated[float, Field(ge=0.1, le=10)] = Cutting().pause_seconds
    """The shortest pause that ends an utterance."""
    max_utterance_seconds: Annotated[float, Field(ge=2, le=30)] = Cutting().max_utterance_seconds
    """Speech that goes on for longer without such a pause is cut at its quietest point."""
    uncut_seconds: Annotated[float, Field(ge=0, le=MAX_SECONDS)] = 0.0
    """A recording of up to this length is recognised whole, with its silence and noise. It is 600
    for a run from before recordings were cut."""

    @property
    def cutting(self) -> Cutting:
        return Cutting(self.pause_seconds, self.max_utterance_seconds, self.uncut_seconds)

    @property
    def needs_search(self) -> bool:
        """Whether decoding takes more than the graph's own search."""
        return any(x is not None for x in (self.lm, self.boost, self.word_list))

    @field_validator("boost")
    @classmethod
    def _nothing_to_boost(cls, boost: Entries) -> Entries:
        return None if boost == [] else boost


class AsrTraining(EncoderTraining):
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.2
    evaluation_steps: NonNegativeInt = 500
    patience: PositiveInt | None = None


class AsrConfig(Config):
    in_earlier_runs: ClassVar = {
        **Config.in_earlier_runs,
        "decoding.uncut_seconds": MAX_SECONDS,
        "features.mean": "clip",
        "augmentation.silence": 0,
        "augmentation.noise": 0,
        "augmentation.copies": 1,
    }
    decoding_files: ClassVar = ("lm", "boost", "word_list")

    data: AsrData = AsrData()
    training: AsrTraining = AsrTraining()
    features: AsrFeatures = AsrFeatures()
    augmentation: AsrAugmentation = AsrAugmentation()
    model: AsrModel = AsrModel()
    decoding: AsrDecoding = AsrDecoding()

    def can_start_trained(self) -> bool:
        return bool(self.model.encoder) or super().can_start_trained()

    def exports_without_decoder(self) -> bool:
        return not (self.decoding.boost or self.decoding.word_list)
