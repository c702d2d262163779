"""The sentences that an argument of `tfkit predict` stands for."""

import os
from collections.abc import Iterable
from pathlib import Path

from tfkit.corpora import tagged
from tfkit.corpora.tagged.sentence import Column, Sentence
from tfkit.corpora.text import Line
from tfkit.corpora.typed import argument_line, sentence_lines, split_words, within_limit
from tfkit.corpora.words import words
from tfkit.errors import DataError


def read_input(
    argument: str, position: int, word_column: Column | None = None
) -> Iterable[Sentence]:
    """A sentence, a file of them ("-" is standard input), or a corpus file, tagged or not."""
    if argument != "-" and not os.path.exists(argument):
        if " " not in argument and "." in argument and tagged.is_corpus_file(Path(argument)):
            raise DataError(f"{argument} does not exist. Check the path.")
        return [_sentence(argument_line(argument, position))]
    # A pipe can be read only once, so its layout is not looked into.
    if argument != "-" and os.path.isfile(argument) and not tagged.is_running_text(Path(argument)):
        return tagged.read_untagged(Path(argument), word_column)
    return (_sentence(line) for line in sentence_lines(argument) if line.text.strip())


def _sentence(line: Line) -> Sentence:
    found = split_words(line.text)
    if not found:
        raise line.error("there is no word here. Give a sentence, or a file of them.")
    if " " not in line.text:  # Corpora of scripts without spaces mostly tag characters.
        found = [piece for word in found for piece in words(word)]
    return Sentence(line.place, line.place.path, within_limit(line, found))
