"""A run's speech encoder, and whether the run starts from its CTC head."""

import logging
from collections.abc import Collection

from tfkit.errors import UsageError
from tfkit.pretrained.speech.families import Wav2Vec2, Whisper
from tfkit.pretrained.speech.files import CtcHead, head_of, locate
from tfkit.recipes.asr.config import AsrConfig
from tfkit.tasks.encoder.choice import Choice, choose
from tfkit.tasks.recipe import Vocabularies

_log = logging.getLogger(__name__)
SpeechChoice = Choice[Whisper | Wav2Vec2]
HEAD = "encoder_head"  # The key of the spellings that a run took from the head.


def as_recorded(config: AsrConfig, record: Vocabularies) -> SpeechChoice:
    model = config.model
    return choose(model, locate(str(model.encoder), model.encoder_revision), record.get("encoder"))


def head_in(choice: SpeechChoice, config: AsrConfig) -> CtcHead | None:
    return head_of(choice.files, lower_case=config.data.normalise)


def record_of(config: AsrConfig, spellings: Collection[str]) -> Vocabularies:
    """Return what a new run stores about its encoder, given the labels of train."""
    if not config.model.encoder:
        return {}
    choice = as_recorded(config, {})
    head = None if config.model.encoder_head is False else head_in(choice, config)
    obstacle = _obstacle(head, choice, config, spellings)
    if obstacle and (config.model.encoder_head or config.training.epochs == 0):
        remedy = "Leave model.encoder_head out" if config.model.encoder_head else "Give --epochs"
        raise UsageError(
            f"The run cannot start from a CTC head of {config.model.encoder}: {obstacle}. "
            f"{remedy}, or change that."
        )
    if obstacle and head:
        _log.info("The encoder's own CTC head is not used: %s.", obstacle)
    return choice.record() | ({HEAD: list(head.classes)} if head and not obstacle else {})


def _obstacle(
    head: CtcHead | None, choice: SpeechChoice, config: AsrConfig, spellings: Collection[str]
) -> str | None:
    if config.model.encoder_head is False:
        return "model.encoder_head is false"
    if not head:
        return "it has none"
    if config.data.has_tokens:
        return "the labels are tokens"
    if choice.read[-1] != choice.files.architecture.depth:
        return "model.encoder_layers leaves out the last layer"
    if config.model.encoder_stride != 1:
        return "model.encoder_stride is not 1"
    known = sum(spelling in head.classes for spelling in spellings)
    if config.model.encoder_head is None and known < len(spellings) / 2:
        return f"it has only {known} of train's {len(spellings):,} characters"
    return None
