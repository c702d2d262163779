"""The predictor of a sequence-to-sequence model."""

import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

from tfkit.corpora import seq2seq
from tfkit.corpora.reading import Options, Reading
from tfkit.corpora.seq2seq.pair import checked_text
from tfkit.corpora.text import Line
from tfkit.errors import DataWarning, InputError
from tfkit.inference.backend import Arrays
from tfkit.inference.generation.predictor import GenerationPredictor, Request
from tfkit.inference.generation.results import Seq2SeqResult
from tfkit.inference.predictor import Given, looks_like_a_path

_CUT = "An output reached the limit on its length, and has is_cut. Raise decoding.max_length."


class Seq2SeqPredictor(GenerationPredictor):
    """Its card also has `layout`, the settings that say which side of a corpus is the source."""

    def names_file(self, argument: str) -> bool:
        """Text such as 3/4 or km/h is a usual input, so a path that does not exist needs more."""
        is_like_one = " " not in argument and seq2seq.has_usual_name(Path(argument))
        is_plain_path = looks_like_a_path(argument) and argument.startswith(("./", "../", "~/"))
        return os.path.isfile(argument) or is_like_one or is_plain_path

    def read(self, path: Path) -> Iterable[Given | InputError]:
        """A corpus file gives its sources."""
        options = Options.of(self.card["layout"] | {"takes_own_names": True})
        reading = Reading(path, options, strict=True)
        if not path.is_file() or seq2seq.is_a_list(reading):
            return self.read_lines(path)
        return (Given(pair.place, pair.source) for pair in seq2seq.read_sources(reading))

    def prepare(self, given: Given) -> Request:
        fields = given.fields("text", "seed")
        if not (text := checked_text(Line(given.place, given.text(fields.get("text"))))):
            raise given.error("the text is empty. Give one to map.")
        return Request(str(given.place), text, self.seed_of(given, fields))

    def answer(self, items: Sequence[Request]) -> list[Seq2SeqResult | InputError]:
        rows = zip(items, self.outputs(items), strict=True)
        answers = [_unreadable(item, row) or self._result(item, row) for item, row in rows]
        results = [answer for answer in answers if isinstance(answer, Seq2SeqResult)]
        # The messages name no input, so that a long stream shows each of them once.
        for symbol in dict.fromkeys(x for result in results for x in result.unknown):
            message = f"Train never had {symbol!r}, so the model leaves it out of its input."
            warnings.warn(message, DataWarning, stacklevel=2)
        if any(result.is_cut for result in results):
            warnings.warn(_CUT, DataWarning, stacklevel=2)
        return answers

    def results(self, items: Sequence[Request]) -> list[Seq2SeqResult]:
        """With no error and no warning, for scoring."""
        return list(map(self._result, items, self.outputs(items)))

    def _result(self, item: Request, row: Arrays) -> Seq2SeqResult:
        best = self.best(row["outputs"], row["scores"])
        flaws = tuple(dict.fromkeys(filter(None, row["unknown"]))), bool(row["is_cut"])
        return Seq2SeqResult(best[0].text, item.text, best, *flaws, source=item.source)


def _unreadable(item: Request, row: Arrays) -> InputError | None:
    left_out, whole = (len("".join(text.split())) for text in ("".join(row["unknown"]), item.text))
    if left_out < whole:
        return None
    remedy = "Give text like train's, or train on such text too."
    return InputError(f"{item.source}: train had none of its symbols. {remedy}", item.source)
