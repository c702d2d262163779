"""A conversation with a chatbot."""

from collections.abc import Iterable

from tfkit.corpora.text import Place
from tfkit.errors import UsageError
from tfkit.inference.generation.chat import ChatPredictor
from tfkit.inference.generation.results import ChatResult
from tfkit.inference.predictor import Given


class Conversation:
    """A conversation, as `Run.conversation` returns it. The model reads its last turns.

    Where the model samples, a prompt that is repeated has its reply drawn afresh, and the same
    conversation under the same seed gets the same replies.

    Args:
        predictor: The chatbot's.
        turns: What has been said so far.
        seed: A seed in place of `decoding.seed`.

    Attributes:
        turns: All that has been said, by both sides. It is a list that you may change.

    Example:
        ```python
        import tfkit

        conversation = tfkit.load("runs/chat").conversation()
        conversation.say("Hello!")
        print(conversation.say("Will there be sun?").text)
        print(len(conversation.turns))  # -> 4
        ```
    """

    def __init__(
        self, predictor: ChatPredictor, turns: Iterable[str] = (), seed: int | None = None
    ) -> None:
        if isinstance(turns, str):
            raise UsageError("The turns are a list of texts. For one, give [text].")
        self.turns, self._predictor = list(turns), predictor
        self._seed = predictor.seed_of(Given(Place("seed", 0), seed), {"seed": seed})

    def say(self, text: str | Given) -> ChatResult:
        """Add a turn, and the model's reply to it.

        Args:
            text: The turn.

        Returns:
            The reply.

        Raises:
            tfkit.InputError: The turn cannot be used. It is not added.
        """
        given = text if isinstance(text, Given) else Given(Place("turn", len(self.turns) + 1), text)
        fields = {"turns": [*self.turns, given.value], "seed": self._seed}
        (reply,) = self._predictor.answer([self._predictor.prepare(given._replace(value=fields))])
        self.turns += [given.value, reply.text]
        return reply

    def __repr__(self) -> str:
        return f"<tfkit.Conversation {self.turns!r}>"
