"""The predictor of a chatbot."""

import os
import zlib
from collections.abc import Sequence
from pathlib import Path

from tfkit.corpora import chat
from tfkit.corpora.chat.pair import checked_turn
from tfkit.corpora.text import Line
from tfkit.inference.backend import Arrays
from tfkit.inference.generation.predictor import SEEDS, GenerationPredictor, Request
from tfkit.inference.generation.results import Candidate, ChatResult
from tfkit.inference.predictor import Given, looks_like_a_path


class ChatPredictor(GenerationPredictor):
    """Its card also has `context`, the number of turns that are read."""

    takes_blank_argument = True

    def names_file(self, argument: str) -> bool:
        is_like_one = " " not in argument and chat.is_corpus_file(Path(argument), version=1)
        return os.path.isfile(argument) or is_like_one or looks_like_a_path(argument)

    def prepare(self, given: Given) -> Request:
        fields = given.fields("text", "turns", "seed")
        turns = fields.get("turns", [fields.get("text")])
        is_one = ("text" in fields) != ("turns" in fields)
        if not (is_one and isinstance(turns, list | tuple) and turns):
            raise given.error(
                'expected a prompt, or {"turns": [...]} with the conversation so far.'
            )
        if len(turns) > 1 and "context" not in self.card:
            raise given.error("this export does not say how many turns it reads. Export it again.")
        context = self.card.get("context", 1)
        prompt = "\n".join(checked_turn(Line(given.place, given.text(x))) for x in turns[-context:])
        if (seed := self.seed_of(given, fields)) is not None:
            # The turns that the model does not read still make a repeated prompt get a new reply.
            unread = "".join(f"{given.text(turn)}\n" for turn in turns[:-context])
            seed = (seed + zlib.crc32(unread.encode())) % SEEDS
        return Request(str(given.place), prompt, seed)

    def answer(self, items: Sequence[Request]) -> list[ChatResult]:
        found = zip(items, map(self._replies, self.outputs(items)), strict=True)
        return [ChatResult(best[0].text, x.text, best, source=x.source) for x, best in found]

    def _replies(self, row: Arrays) -> tuple[Candidate, ...]:
        if "scores" not in row:
            return (Candidate(str(row["reply"]), None),)
        return self.best(row["replies"], row["scores"])
