"""What a run stores about its text encoder, and that encoder as the run knew it."""

import dataclasses

from tfkit.pretrained.text.families import TextArchitecture
from tfkit.pretrained.text.files import locate
from tfkit.tasks.encoder.choice import Choice, choose
from tfkit.tasks.recipe import Vocabularies
from tfkit.tasks.tagging.config import TaggingModel

# From 2, layers that train have their config's attention dropout, and standardised vectors.
_VERSION = 2


def record_of(config: TaggingModel) -> Vocabularies:
    """Return what a new run stores about its encoder, if it has one."""
    if not config.encoder:
        return {}
    choice = choose(config, locate(config.encoder, config.encoder_revision))
    known = {"encoder_version": _VERSION, "encoder_padding": choice.files.architecture.padding_id}
    return choice.record() | {key: [x] for key, x in known.items() if x is not None}


def as_recorded(config: TaggingModel, record: Vocabularies) -> Choice[TextArchitecture]:
    """Return the encoder as it was when a run stored `record`, whichever release that was."""
    files = locate(str(config.encoder), config.encoder_revision)
    model = files.architecture
    if "encoder_padding" not in record:
        model = dataclasses.replace(model, padding_id=None)
    if "encoder_version" not in record:
        model = dataclasses.replace(model, attention_dropout=model.dropout)
    return choose(config, dataclasses.replace(files, architecture=model), record["encoder"])
