"""Writing the results of `predict` as subtitles: one file for each recording."""

import itertools
import logging
from collections.abc import Iterable
from pathlib import Path

from tfkit.cli import terminal
from tfkit.errors import UsageError
from tfkit.files import replacing
from tfkit.inference.speech import subtitles
from tfkit.inference.speech.results import AsrResult

_log = logging.getLogger(__name__)


def write_subtitles(results: Iterable[AsrResult], form: subtitles.Form, out: Path | None) -> None:
    """A recording's channels, and the stretches of it that a manifest lists, share its file."""
    by_file: dict[Path, list[subtitles.Cue]] = {}
    sources: dict[Path, Path] = {}
    for file, group in itertools.groupby(results, lambda x: Path(str(x.file)).absolute()):
        if file not in by_file:
            if by_file and out is None:
                raise UsageError(
                    f"Subtitles are for one recording, and {file} is a second. Give --out "
                    "FOLDER, for a file each."
                )
            target = (out or Path()) / f"{file.stem}.{form}"
            if sources.setdefault(target, file) != file:
                raise UsageError(
                    f"{sources[target]} and {file} would both be written to {target}. Give each "
                    "its own --out."
                )
            if out and target.exists():
                raise UsageError(f"{target} exists, and is left as it is. Choose another --out.")
        cues = by_file.setdefault(file, [])
        for result in group:
            cues += subtitles.cues_of(result.words, result.segments, result.channel)
        if out:  # At once, so that a later failure loses nothing.
            with replacing(out / f"{file.stem}.{form}") as partial:
                partial.write_text(subtitles.written(cues, form), encoding="utf-8")
    for target, file in sources.items():
        if out:
            _log.info("Wrote %s.", target)
        else:
            terminal.print_corpus(subtitles.written(by_file[file], form))
