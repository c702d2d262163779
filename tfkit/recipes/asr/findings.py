"""Warnings of transcripts that may not say what was spoken."""

import collections
from collections.abc import Iterator

from tfkit.corpora.speech.utterance import Utterance
from tfkit.corpora.split import Split
from tfkit.display import MOST_EXAMPLES, portion, printable
from tfkit.recipes.asr.config import AsrData
from tfkit.validation.findings import Finding, finding

_LONGEST_SHOWN = 40
_WHAT = {
    "digits": "have digits",
    "notes": "have notes in brackets",
    "symbols": "have symbols that may stand for words",
}
_UNSPELT = "Their reading is not certain. Write them as they were said, or give them data.replace."


def check_transcripts(name: str, split: Split[Utterance], config: AsrData) -> Iterator[Finding]:
    counts: collections.Counter[str] = collections.Counter()
    # The first place of each different thing, so that the examples show as many as they can.
    places: dict[str, dict[str, str]] = collections.defaultdict(dict)
    for utterance in split.records:
        counts.update({doubt.kind for doubt in utterance.doubts})
        for kind, written in utterance.doubts:
            if len(places[kind]) < MOST_EXAMPLES:
                shown = written[:_LONGEST_SHOWN] + "..." * (len(written) > _LONGEST_SHOWN)
                places[kind].setdefault(printable(shown), str(utterance.place))
    for kind, what in _WHAT.items():
        if count := counts[kind]:
            message = portion(count, len(split.records), "transcript", f"in {name}", what)
            examples = (f"{place}: {written}" for written, place in places[kind].items())
            remedy = _UNSPELT * (kind == "digits" and config.numbers == "spell")
            yield finding(f"transcript-{kind}", "warning", name, count, message, examples, remedy)
