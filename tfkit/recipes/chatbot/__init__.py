"""A chatbot, from nothing or on GPT-2, with anti-language-model decoding."""

import collections
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfkit.analysis.bootstrap import Tally
from tfkit.corpora import chat
from tfkit.corpora.chat.pair import MAX_CONTEXT, Pair
from tfkit.corpora.reading import Reading
from tfkit.corpora.split import Reason, Split
from tfkit.corpora.words import words
from tfkit.recipes.chatbot.config import PRETRAINED, ChatConfig
from tfkit.tasks.generation.recipe import GenerationRecipe
from tfkit.tasks.recipe import Mistake, Task, Vocabularies


class ChatRecipe(GenerationRecipe):
    config_type = ChatConfig
    metric = "bits_per_char"
    shows_dev_table = True
    # A prompt has many good replies, and subwords spell any word.
    expected_findings = frozenset(
        {"conflicting-labels", "unseen-labels", "unknown-words", "length-mismatch"}
    )

    def is_corpus_file(self, path: Path, version: int) -> bool:
        return chat.is_corpus_file(path, version)

    def read(self, reading: Reading, config: ChatConfig) -> Iterable[Pair]:
        return chat.read_pairs(reading)

    def usable(self, split: Split[Pair]) -> Split[Pair]:
        return split.without(
            Reason("empty-sequence", "for an empty prompt or reply"),
            lambda pair: not all(pair.content),
        )

    def within_limits(self, split: Split[Pair], name: str, config: ChatConfig) -> Split[Pair]:
        if (most := config.data.max_characters) is not None:
            context = config.data.context
            split = split.without(
                Reason("too-long", f"by max_characters={most}"),
                lambda pair: max(len(pair.prompt(context)), len(pair.reply)) > most,
            )
        if config.data.deduplicate:
            split = split.without(Reason("duplicates", "as repeats"), _seen_before())
        return split

    def vocabularies(self, train: Sequence[Pair], config: ChatConfig) -> Vocabularies:
        from tfkit.recipes.chatbot.spelling import learn

        return learn(train, config)

    def grown(self, known: Vocabularies, train: Sequence[Pair], config: ChatConfig) -> Vocabularies:
        """The subwords spell any text, and new ones would change how known text is read."""
        return known

    def as_json(self, record: Pair) -> dict[str, Any]:
        """Only the assistant's turn is a reply."""
        before = record.turns[max(record.position - MAX_CONTEXT, 0) : record.position]
        turns = [*(("user", turn) for turn in before), ("assistant", record.reply)]
        return {"messages": [{"role": role, "content": text} for role, text in turns]}

    def fields(self, record: Pair) -> dict[str, Any]:
        prompt, reply = map(words, record.content)
        return {"prompt": prompt, "reply": reply, "dialogue": record.dialogue}

    def lengths(
        self, records: Sequence[Pair], config: ChatConfig, vocabularies: Vocabularies
    ) -> np.ndarray:
        from tfkit.recipes.chatbot.spelling import lengths

        return lengths(records, config, vocabularies)

    def mistake(self, prediction: dict[str, Any]) -> Mistake:
        shown = ["prompt", "reference", "reply"]
        rows = {key: prediction[key] for key in shown if key in prediction}
        return Mistake(prediction["bits"], "bits for the reference", prediction["source"], rows)

    def identity(self, record: Pair) -> dict[str, Any]:
        return {"prompt": record.prompt(), "reply": record.reply}

    def tallies(self, predictions: list[dict[str, Any]]) -> dict[str, Tally]:
        bits = [x["bits"] for x in predictions]
        characters = [len(x["reference"]) + 1 for x in predictions]  # With the end mark.
        return {self.metric: Tally(bits, characters, bits, "bits for the reference")}

    def with_copies(self, config: ChatConfig, run: Path) -> ChatConfig:
        if config.model.pretrained is None:
            return config
        copy = {"pretrained": str(run.absolute() / PRETRAINED), "pretrained_revision": None}
        return config.model_copy(update={"model": config.model.model_copy(update=copy)})

    def task(self, config: ChatConfig, vocabularies: Vocabularies) -> Task:
        from tfkit.recipes.chatbot.task import ChatTask

        return ChatTask(config, vocabularies)


def _seen_before() -> Callable[[Pair], bool]:
    counts: collections.Counter[int] = collections.Counter()

    def seen(pair: Pair) -> bool:
        counts[key := hash(pair.content)] += 1
        return counts[key] > 1

    return seen


RECIPE = ChatRecipe()
