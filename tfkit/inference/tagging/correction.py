"""Results in the forms and the order in which people correct them, to be trained on again."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from tfkit.corpora.tagged.evidence import TEXT_COMMENT, may_be_several_sentences
from tfkit.corpora.tagged.offsets.document import WORDS_KEY
from tfkit.errors import InputError, UsageError
from tfkit.inference.results import Result
from tfkit.inference.speech.results import AsrResult
from tfkit.inference.tagging.results import SrlResult, TaggerResult

R = TypeVar("R", bound=Result)
_NOT_A_CELL = re.compile(r"[\0\t\n\r]|^\s|\s$")


def to_conll(result: TaggerResult) -> str:
    """Return a tagger's result as CoNLL: a word and its tag on each line, with a tab between.

    A blank line follows each passage that the model read at once, which is mostly a sentence. Its
    label, if it has one, is above it as `# intent = LABEL`.

    Args:
        result: A result of the `tagger` recipe.

    Returns:
        The lines. Those of several results, joined, are a corpus that `tfkit.train` reads.

    Raises:
        tfkit.InputError: A word that was given has a tab or a line break, or a space at its end.

    Example:
        ```python
        import tfkit

        lines = tfkit.results.to_conll(tfkit.load("runs/ner").predict("Anna Berg moved to Oslo."))
        print(lines.split()[:4])  # -> ['Anna', 'B-PER', 'Berg', 'I-PER']
        ```
    """
    _require_a_taggers(result, "CoNLL")
    for word in filter(_NOT_A_CELL.search, result.words):
        raise InputError(
            f"{result.source}: CoNLL cannot hold the word {word!r}. Remove its tab, line break or "
            "outer spaces.",
            result.source,
        )
    rows = [f"{word}\t{tag}\n" for word, tag in zip(result.words, result.tags, strict=True)]
    whole = [(0, len(rows), result.label)] * bool(rows)
    lines = []
    for start, stop, label in result.passages if len(result.passages) > 1 else whole:
        if may_be_several_sentences(words := result.words[start:stop]):
            lines.append(f"{TEXT_COMMENT}{' '.join(words)}\n")
        lines += [*[f"# intent = {label}\n"] * (label is not None), *rows[start:stop], "\n"]
    return "".join(lines)


def to_doccano(result: TaggerResult) -> str:
    """Return a tagger's result as a line of the JSONL that doccano imports.

    It is for a Sequence Labeling project or, if the result has a label, for one of Intent Detection
    and Slot Filling. Offsets count UTF-16 units, as doccano's do. The line also has the result's
    source, its lowest confidence and its words, which doccano keeps as metadata.

    Args:
        result: A result of a `tagger` whose tags mark spans.

    Returns:
        The line with its line break, or "" if the text has no word. `tfkit.train` reads a file of
        them, as it does doccano's export.

    Example:
        ```python
        import json
        import tfkit

        line = tfkit.results.to_doccano(tfkit.load("runs/ner").predict("Anna Berg moved to Oslo."))
        print(json.loads(line)["label"][0])  # -> [0, 9, 'PER']
        ```
    """
    _require_a_taggers(result, "doccano's format")
    if not result.marks_spans:
        raise UsageError(
            "doccano's format holds spans, and this model's tags mark none. Use CoNLL."
        )
    if not result.text.strip():
        return ""
    spans, done, units = [], 0, 0
    for span in result.spans:
        start = units + _utf_16_length(result.text[done : span.start_char])
        done, units = span.end_char, start + _utf_16_length(span.text)
        spans.append([start, units, span.label])
    labels = (
        {"label": spans} if result.label is None else {"entities": spans, "cats": [result.label]}
    )
    words = [result.text[start:end].strip() for start, end in result.offsets]
    sentences = result.sentences or [(0, len(words))]
    metadata = {
        "source": result.source,
        "confidence": _lowest_confidence(result),
        WORDS_KEY: [list(filter(None, words[start:stop])) for start, stop in sentences],
    }
    # In ASCII, since doccano can be set to guess a file's encoding, and may guess wrongly.
    return json.dumps({"text": result.text} | labels | metadata) + "\n"


def least_confident_first(results: Iterable[R]) -> list[R]:
    """Sort results by their lowest confidence, so that the likeliest mistakes are seen first.

    Every word counts, in a span or not, and so does a text's label. All the results are held in
    memory.

    Args:
        results: Results of `tagger`, `srl` or `asr`.

    Returns:
        The same results. Those that are equally confident keep their order, and one with no word
        or frame comes last.

    Raises:
        tfkit.UsageError: The results have no confidences.

    Example:
        ```python
        import tfkit

        results = tfkit.load("runs/ner").predict(["Anna Berg moved to Oslo.", "Zork Quux frobs"])
        print(tfkit.results.least_confident_first(results)[0].text)  # -> Zork Quux frobs
        ```
    """

    def key(result: Result) -> float:
        if (lowest := _lowest_confidence(result)) is None:
            raise UsageError("This export gives no confidences to sort by. Export its run again.")
        return lowest

    # Each is checked as it comes, and not after a long wait for them all.
    return [x for _, x in sorted(((key(x), x) for x in results), key=lambda pair: pair[0])]


def _lowest_confidence(result: Result) -> float | None:
    found: Sequence[float | None]
    match result:
        case TaggerResult():
            found = [*result.confidences, *[result.label_confidence] * (result.label is not None)]
        case SrlResult():
            found = [x for y in result.frames for x in (y.predicate.confidence, *y.confidences)]
        case AsrResult():
            found = [word.confidence for word in result.words]
        case _:
            raise UsageError(
                f"Expected results of tagger, srl or asr, which have confidences, and got "
                f"{type(result).__name__}."
            )
    known = [x for x in found if x is not None]
    return min(known, default=1.0) if len(known) == len(found) else None


def _require_a_taggers(result: object, form: str) -> None:
    if not isinstance(result, TaggerResult):
        raise UsageError(
            f"Expected one result of a tagger to write in {form}, and got {type(result).__name__}."
        )


def _utf_16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
