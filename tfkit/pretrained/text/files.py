"""Finds a text encoder's config, tokenizer and weights, and checks that tfkit supports them."""

from tfkit.pretrained.files import EncoderFiles, Source
from tfkit.pretrained.text.families import TextArchitecture, architecture_of
from tfkit.pretrained.text.tokenizer_files import (
    BESIDE_VOCABULARY,
    TOKENIZER,
    VOCABULARY,
    opened_tokenizer,
)

TextFiles = EncoderFiles[TextArchitecture]


def locate(name: str, revision: str | None = None) -> TextFiles:
    """Find the files in the folder `name` or, if there is none, on the Hugging Face hub."""
    source = Source(name, revision, f"{TOKENIZER} or {VOCABULARY}")
    architecture = architecture_of(name, source.config())
    tokenizer = source.optional(TOKENIZER) or source.optional(VOCABULARY) or source.find(TOKENIZER)
    beside = BESIDE_VOCABULARY if tokenizer.name == VOCABULARY else ()
    others = list(filter(None, map(source.optional, beside)))
    with opened_tokenizer(tokenizer):
        return source.files(architecture, tokenizer, others)
