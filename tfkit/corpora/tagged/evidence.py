"""What the cells of a file with a word a line show of the columns that no header names."""

import itertools
import re
from collections.abc import Collection, Sequence

from tfkit.corpora.reading import SAMPLE_LINES, Reading
from tfkit.corpora.tagged.schemes import are_span_tags
from tfkit.corpora.text import MAX_SENTENCE_WORDS, Line
from tfkit.corpora.words import is_unspaced
from tfkit.errors import DataError
from tfkit.tags import OUTSIDE

_ID = re.compile(r"[A-Za-z_#]*\d+([-._:/][\w-]*\d)*(E\+\d+)?")
_LANGUAGE = re.compile(r"[a-z]{2,3}(-[a-z]+)*:(?=.)")
_CHUNKS = {"NP", "VP", "PP"}
_SENTENCE_ENDS = {".", "!", "?", "。", "।"}
_LONGEST_LONE_SENTENCE = 200
_LEAST_FOR_A_PATTERN = 30
TEXT_COMMENT = "# text = "  # Above some words, it shows that they are meant as one example.


def may_be_several_sentences(words: Sequence[str]) -> bool:
    """Whether a file of only these words would seem to lack its blank lines."""
    return _ends(words) > 1 or len(words) > _LONGEST_LONE_SENTENCE


class Cells:
    """The sample's full rows, by column and by sentence."""

    def __init__(self, lines: Sequence[Line], rows: Sequence[Sequence[str]], width: int) -> None:
        self._first, self._width = lines[0], width
        full = [(line, row) for line, row in zip(lines, rows, strict=True) if len(row) == width]
        self._columns = list(zip(*(row for _, row in full), strict=True)) or [()] * width
        # A sentence's lines follow one another, so their numbers keep step with their positions.
        runs = itertools.groupby(enumerate(zip(lines, rows, strict=True)), _distance)
        self._sentences = [[row for _, (_, row) in run if len(row) == width] for _, run in runs]

    def word_and_tag(
        self, reading: Reading, word: int | None, tag: int | None, *, tagged: bool
    ) -> tuple[int, int | None]:
        """Fill in the positions that neither a setting nor a header gives."""
        is_guessed = word is None and tag is None
        if tag is None and tagged:
            tag = self._tag(reading, word)
        if word is None:
            others = [x for x in range(self._width) if x != tag] or [0]
            wordy = (x for x in others if not (self._is_id(x) or self._marks_spans(x)))
            word = next(wordy, max((x for x in others if x < (tag or 0)), default=others[0]))
        if is_guessed and tag is not None:
            self._require_words_and_tags(reading, word, tag)
        return word, tag

    def numbering(self, besides: Collection[int | None]) -> int | None:
        """Return the column that counts the words of each sentence from its start."""

        def counts(position: int) -> bool:
            cells = self._columns[position]
            numbers = [int(x) if x.isdecimal() and len(x) < 9 else -1 for x in cells]
            steps = [b - a == 1 or b in (0, 1) for a, b in itertools.pairwise(numbers)]
            starts = [rows[0][position] in ("0", "1") for rows in self._sentences if rows]
            is_steady = max(numbers, default=0) > 1 and sum(steps) >= 0.9 * len(steps)
            return is_steady and 2 * sum(starts) > len(starts)

        return next((x for x in range(self._width) if x not in besides and counts(x)), None)

    def sentence_ids(self, reading: Reading, word: int) -> int | None:
        """Return the column that parts the sentences, if no blank line does."""
        if len(self._sentences) > 1:
            return None
        for position, cells in enumerate(self._columns):
            runs = [value for value, _ in itertools.groupby(cells)]
            are_ids = position != word and self._is_id(position) and len(runs) == len({*runs})
            if are_ids and 1 < len(runs) <= len(cells) / 2:
                return position
        has_marks = any("EndOfSentence" in cell for cell in self._columns[-1])
        if has_marks or reading.first.text.startswith(TEXT_COMMENT):
            return None
        words = self._columns[word]
        # A full sample with no sentence's end is left to the limit on a sentence's words.
        if _ends(words) > 1 or _LONGEST_LONE_SENTENCE < len(words) < SAMPLE_LINES:
            reading.refuse_to_guess(
                self._first,
                "nothing parts its sentences. Put a blank line after each, or name the column that "
                "numbers them as data.columns.sentence. If this is one sentence, within the limit "
                f"of {MAX_SENTENCE_WORDS:,} words, set data.format=columns.",
            )
        return None

    def decoration(self, word: int) -> str:
        """Return a pattern of what every word has around it: a language, or a position."""
        words = [cell for cell in self._columns[word] if cell]
        match = _LANGUAGE.match(words[0]) if len(set(words)) > 1 else None
        if match and all(cell.startswith(match[0]) for cell in words):
            return f"^{match[0]}"
        are_numbered = all(re.fullmatch(r".\d{1,2}", cell) for cell in words)
        return r"(?<=.)\d+$" if are_numbered and any(is_unspaced(x[0]) for x in words) else ""

    def is_empty(self, column: int) -> bool:
        return not any(self._columns[column])

    def require_no_spans_in(self, reading: Reading, misc: int) -> None:
        """Some treebanks keep their entities among the attributes of MISC."""
        for cell in self._columns[misc]:
            if match := re.search(r"(?:^|\|)(\w+)=[BI]-", cell):
                reading.refuse_to_guess(
                    self._first,
                    f"it has both parts of speech and spans. Set data.column=misc:{match[1]} for "
                    "the spans, or data.column=upos.",
                )

    def _tag(self, reading: Reading, word: int | None) -> int:
        """The last column, unless the spans are in others."""
        last = self._width - 1
        with_spans = [x for x in range(self._width) if x != word and self._marks_spans(x)]
        # CoNLL-2003 has chunks before its entities, which are what is wanted of it.
        with_spans = [x for x in with_spans if x == last or not self._labels(x) & _CHUNKS]
        if with_spans in ([], [last]):
            return last
        first, after = with_spans[0], range(with_spans[0] + 1, self._width)
        if self._width == 2 or all(self._adds_nothing(x, first) for x in after):
            return first
        raise DataError(
            f"{self._first.place}: column {first + 1} marks spans, but the tags are usually in the "
            f"last. Set data.column={first + 1}, or data.column={last + 1}."
        )

    def _adds_nothing(self, column: int, outer: int) -> bool:
        """Whether it has one value, or only spans that lie inside the outer column's."""
        cells = self._columns[column]
        if len(set(cells)) == 1:
            return True
        pairs = zip(self._columns[outer], cells, strict=True)
        is_inside = all(a != OUTSIDE for a, b in pairs if b != OUTSIDE)
        is_sparser = cells.count(OUTSIDE) > self._columns[outer].count(OUTSIDE)
        return self._marks_spans(column) and is_inside and is_sparser

    def _require_words_and_tags(self, reading: Reading, word: int, tag: int) -> None:
        words, tags = self._columns[word], self._columns[tag]
        if self._marks_spans(tag):
            return
        remedy = "Set data.word_column and data.column, or data.separator."
        if 2 * sum(bool(re.search(r"\S[,; ]\S", cell)) for cell in tags) > len(tags):
            reading.refuse_to_guess(self._first, f"tags such as {tags[0]!r} hold several. {remedy}")
        if len(tags) >= _LEAST_FOR_A_PATTERN and len(set(tags)) > 1.2 * len(set(words)):
            reading.refuse_to_guess(
                self._first,
                f"column {tag + 1} has more different values than column {word + 1}, so it does "
                f"not look like its tags. {remedy}",
            )

    def _marks_spans(self, column: int) -> bool:
        cells = self._columns[column]
        fitting = sum(are_span_tags([cell.strip()]) for cell in cells)
        return bool(self._labels(column)) and fitting >= 0.8 * len(cells)

    def _labels(self, column: int) -> set[str]:
        cells = set(self._columns[column]) - {OUTSIDE}
        return {cell[2:] for cell in cells if are_span_tags([cell])}

    def _is_id(self, column: int) -> bool:
        """Whether it is empty, numbers something, or stays the same through each sentence."""
        cells = self._columns[column]
        if sum(not cell or bool(_ID.fullmatch(cell)) for cell in cells) >= 0.9 * len(cells):
            return True
        longer = [rows for rows in self._sentences if len(rows) > 1]
        return bool(longer) and all(len({row[column] for row in rows}) == 1 for rows in longer)


def _ends(words: Sequence[str]) -> int:
    pairs = itertools.pairwise(words)
    return sum(a in _SENTENCE_ENDS and b not in _SENTENCE_ENDS for a, b in pairs)


def _distance(numbered: tuple[int, tuple[Line, Sequence[str]]]) -> int:
    position, (line, _) = numbered
    return line.place.line - position
