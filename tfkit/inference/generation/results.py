"""What a model that writes returns."""

import dataclasses

from tfkit.inference import notebook
from tfkit.inference.results import Result


@dataclasses.dataclass(frozen=True, slots=True)
class Candidate:
    """One of the best replies or outputs.

    Attributes:
        text: What the model wrote.
        score: What the search ranked it by; higher is better. It is None from an export that has
            no `predict` signature.

    Example:
        ```python
        import tfkit

        for reply in tfkit.load("runs/chat", {"decoding.n_best": 3}).predict("Hello").best:
            print(reply.score, reply.text)
        ```
    """

    text: str
    score: float | None


@dataclasses.dataclass(frozen=True, slots=True)
class ChatResult(Result):
    """A reply.

    Attributes:
        text: The best reply.
        prompt: The turns that the model read, a line each.
        best: The `decoding.n_best` best replies, best first.

    Example:
        ```python
        import tfkit

        print(tfkit.load("runs/chat").predict("Will there be sun?").text)
        ```
    """

    text: str
    prompt: str
    best: tuple[Candidate, ...]

    def _repr_html_(self) -> str:
        return _as_html(self.prompt, "reply", self.best)


@dataclasses.dataclass(frozen=True, slots=True)
class Seq2SeqResult(Result):
    """What one text is mapped to.

    Attributes:
        text: The best output.
        input: The text that was given.
        best: The `decoding.n_best` best outputs, best first.
        unknown: The input's characters or tokens that train lacks. The model did not read them.
        is_cut: Whether `text` reached the limit on its length, and so may lack its end.

    Example:
        ```python
        import tfkit

        result = tfkit.load("runs/seq2seq").predict("one two")
        print(result.text, result.best[0].score)
        ```
    """

    text: str
    input: str
    best: tuple[Candidate, ...]
    unknown: tuple[str, ...] = ()
    is_cut: bool = False

    def _repr_html_(self) -> str:
        return _as_html(self.input, "output", self.best)


def _as_html(given: str, heading: str, best: tuple[Candidate, ...]) -> str:
    rows = map(dataclasses.astuple, best)
    return notebook.marked(given, []) + notebook.table([heading, "score"], rows)
