"""Word vectors in the text formats of GloVe and word2vec."""

import math
import os
from collections.abc import Container

from tfkit.corpora.text import read_lines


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
        # After the first line, extra fields are a word with spaces, as GloVe's ". . ." is.
        if found < size or (position == 0 and found != size):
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
