"""A chatbot's subwords: learnt from train, or those of a pretrained model."""

from collections.abc import Sequence

import numpy as np

from tfkit.corpora.chat.pair import Pair
from tfkit.features.subwords import Subwords, learn_pieces
from tfkit.pretrained.text import gpt2
from tfkit.recipes.chatbot.config import PRETRAINED, ChatConfig
from tfkit.recipes.chatbot.pretrained import Gpt2Spelling
from tfkit.tasks.generation.examples import Spelling
from tfkit.tasks.pinning import checked_digests, record_of
from tfkit.tasks.recipe import Vocabularies


def pretrained_files(config: ChatConfig) -> gpt2.Gpt2Files | None:
    name = config.model.pretrained
    return gpt2.locate(name, config.model.pretrained_revision) if name else None


def learn(train: Sequence[Pair], config: ChatConfig) -> Vocabularies:
    if files := pretrained_files(config):
        return record_of(files, checked_digests(files, None), PRETRAINED)
    texts = (text for pair in train for text in pair.content)
    return {"subwords": learn_pieces(texts, config.model.subwords)}


def spelling_of(config: ChatConfig, vocabularies: Vocabularies) -> Spelling:
    if files := pretrained_files(config):
        return Gpt2Spelling(files)
    return Spelling(subwords := Subwords(vocabularies["subwords"]), subwords)


def lengths(pairs: Sequence[Pair], config: ChatConfig, vocabularies: Vocabularies) -> np.ndarray:
    texts = ((pair.prompt(config.data.context), pair.reply) for pair in pairs)
    return spelling_of(config, vocabularies).lengths(texts)
