"""How the lines of a file with a word a line are split into cells."""

import csv
import dataclasses
import re
from collections.abc import Sequence

from tfkit.corpora.headers import QUOTED, SEPARATORS
from tfkit.corpora.separators import describe
from tfkit.corpora.text import Line

SPACES = " "


@dataclasses.dataclass(frozen=True)
class Splitter:
    separator: str

    @classmethod
    def fitting(cls, sample: Sequence[Line]) -> "Splitter":
        """Tabs if most lines have one, or a mark that leaves no spaces in most, or else spaces."""
        texts = [text for line in sample if (text := line.text.strip(" \t"))]
        texts = [text for text in texts if not text.startswith("# ")]
        for separator in SEPARATORS:
            fits = sum(
                separator in text and (separator == "\t" or not _has_spaces(text, separator))
                for text in texts
            )
            if 2 * fits > len(texts):
                return cls(separator)
        return cls(SPACES)

    @property
    def name(self) -> str:
        return describe(self.separator)

    def is_in(self, line: Line) -> bool:
        return self.separator == SPACES or self.separator in line.text.rstrip(" \t")

    def __call__(self, line: Line) -> list[str]:
        """The cells, without empty ones at the end. A line with no separator splits at spaces."""
        if self.separator == SPACES or (self.separator == "\t" and not self.is_in(line)):
            return line.fields()
        cells = self._between_tabs(line) if self.separator == "\t" else self._as_csv(line)
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def _between_tabs(self, line: Line) -> list[str]:
        """A word can be in quotation marks, so only those that a spreadsheet adds are removed."""
        cells = [cell.strip(" ") for cell in line.text.split("\t")]
        if '"' not in line.text:
            return cells
        quoted = [bool(QUOTED.fullmatch(cell)) for cell in cells if cell]
        every = all(quoted) and any(len(cell) > 2 for cell in cells)
        return [
            cell[1:-1].replace('""', '"')
            if QUOTED.fullmatch(cell) and (every or '""' in cell[1:-1])
            else cell
            for cell in cells
        ]

    def _as_csv(self, line: Line) -> list[str]:
        texts = [line.text.strip(" \t")]
        try:
            cells = next(
                csv.reader(texts, delimiter=self.separator, skipinitialspace=True, strict=True)
            )
        except csv.Error as error:
            raise line.error(
                'a quotation mark is out of place. Write """" for the word ", or separate the '
                "columns with tabs."
            ) from error
        return [cell.strip(" \t") for cell in cells]


def _has_spaces(text: str, separator: str) -> bool:
    return any(re.search("[ \t]", cell.strip(" \t")) for cell in text.split(separator))
