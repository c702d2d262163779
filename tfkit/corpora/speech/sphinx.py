"""CMU Sphinx: `etc/NAME.fileids` and `etc/NAME.transcription`, with the audio in `wav/`."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from tfkit.corpora.reading import Reading
from tfkit.corpora.speech.audio import locate
from tfkit.corpora.speech.utterance import Clip, Utterance
from tfkit.corpora.text import read_lines

_TRANSCRIPTION = re.compile(r"(.*)\(([^()]+)\)")
# Sentence marks, and the number of a word's other pronunciation, as in READ(2).
_MARKUP = re.compile(r"</?s>|(?<=\S)\(\d+\)", re.I)


def read(reading: Reading) -> Iterator[Utterance]:
    path = reading.path
    files = [path.with_suffix(".fileids"), path.with_suffix(".transcription")]
    if reading.is_unlabelled and path == files[0]:
        yield from (Utterance(x.place, _clip(reading, x.text)) for x in read_lines(path) if x.text)
        return
    reading.used = {"audio": files[0].name, "transcript": files[1].name}
    columns = ([line for line in read_lines(file) if line.text] for file in files)
    for file_id, line in itertools.zip_longest(*columns):
        if file_id is None or line is None:
            shorter = files[line is None].name
            raise (line or file_id).error(f"{shorter} has no line to match this. Add it there.")
        name, match = file_id.text.replace("\\", "/"), _TRANSCRIPTION.fullmatch(line.text)
        if not match or Path(match[2].strip()).name.lower() != Path(name).name.lower():
            raise line.error(
                f"expected the line to end in ({Path(name).name}), as at {file_id.place}. Keep "
                "the two files in the same order."
            )
        text, speaker = _MARKUP.sub("", match[1]).strip(), Path(name).parent.name or None
        yield Utterance(line.place, _clip(reading, name), text, speaker)


def _clip(reading: Reading, name: str) -> Clip:
    folder = reading.path.parent
    return Clip(
        locate(name, [folder / ".." / "wav", folder / "wav", folder], reading.version).resolve()
    )
