"""Word vectors in the text formats of GloVe and word2vec."""

import math
import os
import re
from collections.abc import Container

from tfkit.corpora.text import read_lines

_NUMBER = re.compile(r"[-+]?\d*\.?\d+(e[-+]?\d+)?", re.IGNORECASE)


def read_vectors(
    path: str | os.PathLike[str], wanted: Container[str], size: int
) -> dict[str, list[float]]:
    """The vectors of the wanted words, from lines of a word and `size` numbers.

    word2vec's first line, "count size", is optional. A word's first vector counts.
    """
    vectors: dict[str, list[float]] = {}
    lines = (line for line in read_lines(path) if line.text)
    for position, line in enumerate(lines):
        fields = line.fields()
        is_header = position == 0 and len(fields) == 2 and all(map(str.isdecimal, fields))
        found = int(fields[1]) if is_header else len(fields) - 1
        # Extra fields that are not numbers belong to a word with spaces, such as GloVe's ". . .".
        too_many = found > size and (is_header or _NUMBER.fullmatch(fields[-size - 1]))
        if found < size or too_many:
            raise line.error(
                f"expected vectors of {size} numbers, found {found}. Give the embedding the "
                "file's size, or use another file."
            )
        word = " ".join(fields[:-size])
        if is_header or word not in wanted or word in vectors:
            continue
        try:
            vectors[word] = [float(field) for field in fields[-size:]]
        except ValueError as error:
            raise line.error(f"{error}. Write numbers as 0.5 or 5e-1.") from error
        if not all(map(math.isfinite, vectors[word])):
            raise line.error(f"the vector of {word!r} is not finite. Remove the line.")
    return vectors
