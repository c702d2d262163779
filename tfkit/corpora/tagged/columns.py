"""Files with a word a line: CoNLL's columns, CoNLL-U, and PropBank's or CoNLL-2012's layout."""

import collections
import itertools
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence

from tfkit.corpora.reading import SAMPLE_LINES, Reading
from tfkit.corpora.srl.brackets import read_spans
from tfkit.corpora.tagged import labels
from tfkit.corpora.tagged.layout import DOCUMENT_MARK, Layout, find_layout
from tfkit.corpora.tagged.schemes import are_span_tags
from tfkit.corpora.tagged.sentence import Written
from tfkit.corpora.text import Line, blocks
from tfkit.errors import DataWarning
from tfkit.tags import OUTSIDE, spans_to_tags

_METADATA = re.compile(r"#(\s*\w[\w. ]* = |\s+(id|newdoc|newpar)\b|(begin|end) document)")
_REMARK = re.compile(r"# [\w:.]+ = [^\t]*|(#+[A-Z]+|[A-Z]*ID):\d+|##+ [^\t]*[ \t_].*")
_NEW_DOCUMENT = re.compile(r"#\s*(newdoc|begin document)\b")
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # In CoNLL-U, a multiword token or an empty node.
_NO_SPACE = "SpaceAfter=No"
# For the layouts that number their words: the column, and the first number.
_NUMBERING = {"conllu": (0, 1), "propbank": (2, 0)}

Row = tuple[Line, list[str]]


def read(reading: Reading, *, kind: str, tagged: bool = True) -> Iterator[Written]:
    layout = find_layout(reading, kind, tagged=tagged)
    lines = itertools.dropwhile(lambda line: not line.text.strip(" \t"), reading.lines(strip=False))
    if layout is None:
        for line in itertools.islice(lines, SAMPLE_LINES, SAMPLE_LINES + 1):
            raise line.error("there is no word before this line. Remove the empty lines.")
        return
    _account(reading, layout)
    name = document = reading.path.name
    body: Iterator[Line] = (line for line in lines if line.place.line >= layout.first_line)
    named: list[Line] = []  # The labels in comments that no sentence has taken yet.
    if not reading.is_first_version:
        body = _without_labels(body, named, reading)
    tells_spaces = kind == "conllu" and not reading.is_first_version and _tells_spaces(reading)
    body = _with_breaks(body, layout)
    if layout.kind == "columns" and not reading.is_first_version:
        body = _without_remarks(body, layout, reading)
    for block in blocks(body if layout.sentence is None else _by_sentence_column(body, layout)):
        comments = list(itertools.takewhile(lambda line: _is_comment(line, layout), block))
        for line in block[: len(comments) + 1]:
            if _starts_a_document(line, layout):
                # Not the whole path: a held-out dev split must not change when the file is moved.
                is_named = "=" in line.text or "(" in line.text
                document = line.text if is_named else f"{name}:{line.place.line}"
        if layout.kind == "columns" and comments:
            reading.notes["comment line(s)"] += len(comments)
        with reading.row():
            rows = [(line, _cells(line, layout, reading)) for line in block[len(comments) :]]
            if words := [row for row in rows if _is_a_word(*row, layout)]:
                label = _take_label(words, named, layout, reading)
                _check_columns(words, layout)
                spaces = _spaces(rows, layout) if tells_spaces else None
                written = _written(words, document, layout, reading.notes)
                yield written._replace(spaces=spaces, label=label)
    for line in named:
        raise line.error("no sentence follows this label. Put each label above its sentence.")


def _without_labels(lines: Iterable[Line], named: list[Line], reading: Reading) -> Iterator[Line]:
    for line in lines:
        if line.text.startswith("#") and (label := labels.in_comment(reading, line)) is not None:
            named.append(line._replace(text=label))
        else:
            yield line


def _take_label(rows: list[Row], named: list[Line], layout: Layout, reading: Reading) -> str | None:
    """Remove the sentence's label from the comments above it, or from the end of its rows."""
    found = [line for line in named if line.place.line < rows[-1][0].place.line]
    del named[: len(found)]
    if layout.ends_in_label and len(rows) > len(rows[-1][1]) == 1:
        line, (label,) = rows.pop()
        if labels.take(reading, "label", "each sentence's last line"):
            found.append(line._replace(text=label))
    if layout.label is not None and labels.take(reading, layout.name(layout.label)):
        found += (x._replace(text="".join(cells[layout.label :][:1])) for x, cells in rows)
    found = [line for line in found if line.text]
    for line in found:
        if line.text != found[0].text:
            raise line.error(
                f"this sentence has two labels, {found[0].text!r} and {line.text!r}. Give it one, "
                "or set data.ignore=[label]."
            )
    return labels.of_value(reading, found[0], found[0].text) if found else None


def _tells_spaces(reading: Reading) -> bool:
    """A treebank that never says SpaceAfter=No has not kept its text's spaces."""
    return any(_NO_SPACE in line.text for line in reading.lines())


def _spaces(rows: Sequence[Row], layout: Layout) -> tuple[bool, ...]:
    """The words of a multiword token have no space between them, and its line tells the last's."""
    spaces, last, is_spaced = [], None, True
    for line, cells in rows:
        if _is_a_word(line, cells, layout):
            is_spaced = is_spaced if last else _NO_SPACE not in line.text
            last = None if cells[0] == last else last
            spaces.append(is_spaced and not last)
        elif cells and _NOT_A_WORD.fullmatch(cells[0]) and "-" in cells[0]:
            last, is_spaced = cells[0].partition("-")[2], _NO_SPACE not in line.text
    return tuple(spaces)


def _account(reading: Reading, layout: Layout) -> None:
    if layout.kind == "columns":
        reading.layout += f", split by {layout.split.name}"
    used = {"word": layout.word, "tag": layout.tag, "sentence": layout.sentence}
    reading.used = {role: layout.name(x) for role, x in used.items() if x is not None}
    taken = {*used.values(), layout.label}
    reading.ignore(layout.name(x) for x in range(layout.width) if x not in taken)
    if layout.decoration:
        prefix = layout.decoration.startswith("^") and repr(layout.decoration[1:])
        reading.used["word"] += f", without {prefix or 'the digits after it'}"
    if layout.attribute:
        reading.used["tag"] += f":{layout.attribute}"


def _cells(line: Line, layout: Layout, reading: Reading) -> list[str]:
    cells = layout.split(line)
    is_chosen = "tag" in reading.options.columns and not reading.is_first_version
    is_ragged = layout.kind == "columns" and layout.split.separator == "\t" and is_chosen
    if is_ragged and len(cells) > layout.width:
        reading.ignore([f"the columns after column {layout.width}"])
        return cells[: layout.width]
    # Between spaces, a word that is itself a space leaves its line a cell short.
    is_short = len(cells) == layout.width - 1 and line.text[0] == " " and not layout.word
    is_blank = is_short and not reading.is_first_version and are_span_tags(cells[-1:])
    return ["", *cells] if is_blank else cells


def _with_breaks(lines: Iterable[Line], layout: Layout) -> Iterator[Line]:
    """The lines, with an empty one wherever a sentence ends."""
    separator, latest = layout.split.separator, -1
    for line in lines:
        gap = Line(line.place, "")
        if layout.numbering is not None:
            number = "".join(layout.split(line)[layout.numbering :][:1])
            if number in ("0", "1") and int(number) <= latest:
                yield gap
            latest = int(number) if number.isdecimal() and len(number) < 9 else -1
        if not line.text.strip(" \t" + separator):
            # A comma tagged with a comma, and not quoted, looks like a wider empty row.
            is_ambiguous = separator in ",;" and line.text.count(separator) == 3 > layout.width
            yield line if is_ambiguous else gap
        elif DOCUMENT_MARK in line.text.lower() and _starts_a_document(line, layout):
            yield from (gap, line, gap)
        else:
            yield line


def _without_remarks(lines: Iterable[Line], layout: Layout, reading: Reading) -> Iterator[Line]:
    """Leave out lines such as `# key = value` or `IMGID:7`, and heed HIPE's `EndOfSentence`."""
    for line in lines:
        if _REMARK.fullmatch(line.text) and not _NEW_DOCUMENT.match(line.text):
            reading.notes["comment line(s)"] += 1
            continue
        yield line
        if layout.headings and "EndOfSentence" in line.text.rpartition("\t")[2].split("|"):
            yield Line(line.place, "")


def _by_sentence_column(lines: Iterable[Line], layout: Layout) -> Iterator[Line]:
    """A sentence ends where that column has a new value. It may be empty after the first word."""
    sentence, gap = "", None
    for line in lines:
        if not line.text:
            gap = line
            continue
        name = unicodedata.normalize("NFKC", "".join(layout.split(line)[layout.sentence :][:1]))
        if gap and name and name == sentence:
            message = f"{gap.place}: sentence {name} goes on after this empty row. Remove the row."
            warnings.warn(message, DataWarning, stacklevel=2)
        elif gap or name not in ("", sentence):
            yield Line(line.place, "")
        sentence, gap = name or sentence, None
        yield line


def _is_comment(line: Line, layout: Layout) -> bool:
    """A word can start with # too, but then its line has the usual columns."""
    text = line.text.lstrip(" \t")
    if not text.startswith("#"):
        return False
    if layout.kind != "columns" or layout.numbering == 0 or _METADATA.match(text):
        return True
    spaced = re.match(r"#+ +\S", text)
    return bool(spaced) and not (
        layout.split.is_in(line) and len(layout.split(line)) == layout.width
    )


def _starts_a_document(line: Line, layout: Layout) -> bool:
    if line.text.startswith("#"):
        return bool(_NEW_DOCUMENT.match(line.text))
    return DOCUMENT_MARK in map(str.lower, layout.split(line)[: layout.word + 1])


def _is_a_word(line: Line, cells: list[str], layout: Layout) -> bool:
    if layout.kind != "columns" and line.text.startswith("#"):
        return False
    if layout.kind == "conllu" and cells and _NOT_A_WORD.fullmatch(cells[0]):
        return False
    return not (layout.is_header(cells) and cells) and DOCUMENT_MARK not in map(
        str.lower, cells[: layout.word + 1]
    )


def _check_columns(rows: Sequence[Row], layout: Layout) -> None:
    width, separator = layout.width, layout.split.name
    if layout.kind != "columns":
        width = max(width, collections.Counter(len(x) for _, x in rows).most_common(1)[0][0])
    for position, (line, cells) in enumerate(rows):
        # Under a header, columns after the word and its tag may be left empty.
        needed = max(layout.word, layout.tag or 0) + 1 if layout.kind == "columns" else width
        if not (needed if layout.headings else width) <= len(cells) <= width:
            quoting = "" if separator in ("tabs", "spaces") else ", quote a word that holds one"
            raise line.error(
                f"expected {width} columns, found {len(cells)}. Give each word its tag, separate "
                f"the columns with {separator}{quoting}, and start a title with '# '."
                + " If some rows just have more, set data.column."
                * (len(cells) > width)
            )
        if not layout.split.is_in(line) and len(cells) > 1:
            message = (
                f"{line.place}: there are no {separator} in this line, so it is split at spaces."
            )
            warnings.warn(message, DataWarning, stacklevel=2)
        column, first = _NUMBERING.get(layout.kind, (None, 0))
        if layout.numbering is not None and not position and cells[layout.numbering] != "0":
            column, first = layout.numbering, 1
        if column is not None and cells[column] != str(first + position):
            raise line.error(
                f"expected word number {first + position}, found {cells[column]!r}. Look for a "
                "missing line, or a blank line missing or out of place."
            )


def _written(
    rows: Sequence[Row], document: str, layout: Layout, notes: collections.Counter[str]
) -> Written:
    lines = [line for line, _ in rows]
    words, tags = (_column(rows, position) for position in (layout.word, layout.tag))
    if layout.decoration:
        words = [re.sub(layout.decoration, "", word) for word in words]
    if layout.attribute:
        pairs = (dict(pair.partition("=")[::2] for pair in cell.split("|")) for cell in tags)
        tags = [found.get(layout.attribute, OUTSIDE) for found in pairs]
    if layout.kind == "propbank":
        document = rows[0][1][0]
        if set(words) == {"[WORD]"}:
            raise lines[0].error(
                "this is a skeleton file, with [WORD] for every word. Fill the words in first."
            )
        if tags and all("*" in tag for tag in tags):  # Such as OntoNotes' entities.
            tags = spans_to_tags(read_spans(lines, tags, notes), len(tags))
    return Written(lines, document, words, tags)


def _column(rows: Sequence[Row], position: int | None) -> list[str]:
    if position is None:
        return []
    line, cells = rows[0]
    if position >= len(cells):
        raise line.error(f"this sentence has no column {position + 1}. Choose one that all have.")
    return [cells[position] for _, cells in rows]
