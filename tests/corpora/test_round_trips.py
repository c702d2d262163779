"""What is written in each layout is what is read. `test_chat.py` has the conversations'."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfkit.corpora.speech import read_utterances
from tfkit.corpora.srl import read_propositions
from tfkit.corpora.vectors import read_vectors

WORDS = st.text("a1#*()-é\u00a0語", min_size=1, max_size=3)
SPOKEN = st.lists(st.text("aZ1',;\"é語", max_size=3).map("x{}".format), min_size=1, max_size=4)


def bracketed(label, size):
    return [f"{f'({label}' * (i == 0)}*{')' * (i == size - 1)}" for i in range(size)]


SRL_LINES = {
    "conll2005": lambda i, word, mark, cell: f"{word} {mark} {cell}",
    "propbank": lambda i, word, mark, cell: f"d 0 {i} {word} X * {mark} {mark} {cell}",
    "conll2012": lambda i, word, mark, cell: f"d 0 {i} {word} X * {mark} {mark} - - * {cell} -",
}


@pytest.mark.parametrize("layout", SRL_LINES)
@given(st.lists(st.tuples(st.sampled_from(["ARG0", "C-ARG1", None]), st.integers(1, 3))), st.data())
def test_spans(layout, tmp_path_factory, pieces, data):
    pieces.insert(data.draw(st.integers(0, len(pieces))), ("V", 1))
    lines, spans, words = [], [], []
    for label, size in pieces:
        spans += [(label, len(lines), len(lines) + size)] * bool(label)
        for cell in bracketed(label, size) if label else "*" * size:
            words.append(data.draw(WORDS))
            mark = "do.01" if label == "V" else "-"
            lines.append(SRL_LINES[layout](len(lines), words[-1], mark, cell))
    path = tmp_path_factory.mktemp("spans") / "corpus.conll"
    path.write_text("\n".join(lines))
    (got,) = read_propositions(path)
    assert (got.words, got.spans) == (tuple(words), tuple(spans))


@given(st.lists(st.tuples(WORDS, st.sampled_from(["ARG0", "ARGM-TMP", "_"]))), st.data())
def test_head_words(tmp_path_factory, rows, data):
    rows.insert(data.draw(st.integers(0, len(rows))), ("do", "V"))
    path = tmp_path_factory.mktemp("heads") / "corpus.conllu"
    path.write_text(
        "".join(
            "\t".join([str(i), word, *"_" * 8, "do.01" if role == "V" else "_", role]) + "\n"
            for i, (word, role) in enumerate(rows, start=1)
        )
    )
    (got,) = read_propositions(path)
    assert got.words == tuple(word for word, _ in rows)
    assert got.spans == tuple((x, i, i + 1) for i, (_, x) in enumerate(rows) if x != "_")


def lines(template, texts):
    return "".join(template.format(name=name, text=text) + "\n" for name, text in texts.items())


def as_csv(texts):
    out = io.StringIO()
    csv.writer(out).writerows([("path", "text"), *((f"{k}.wav", v) for k, v in texts.items())])
    return out.getvalue()


# The first file of each is the one to read.
SPEECH_FILES = {
    "json": lambda texts: {
        "m.json": "\n".join(json.dumps({"feat": f"{k}.wav", "text": v}) for k, v in texts.items())
    },
    "csv": lambda texts: {"m.csv": as_csv(texts)},
    "tsv": lambda texts: {"m.tsv": "path\tsentence\n" + lines("{name}.wav\t{text}", texts)},
    "list": lambda texts: {"1-2.trans.txt": lines("{name} {text}", texts)},
    "kaldi": lambda texts: {
        "text": lines("{name} {text}", texts),
        "wav.scp": lines("{name} {name}.wav", texts),
    },
    "sphinx": lambda texts: {
        "a.transcription": lines("<s> {text} </s> ({name})", texts),
        "a.fileids": lines("{name}", texts),
    },
}


@pytest.mark.parametrize("layout", SPEECH_FILES)
@given(st.dictionaries(st.text("abé1", min_size=1, max_size=3), SPOKEN.map(" ".join), min_size=1))
def test_utterances(layout, tmp_path_factory, texts):
    folder, files = tmp_path_factory.mktemp("speech"), SPEECH_FILES[layout](texts)
    for name, content in (files | {f"{name}.wav": "" for name in texts}).items():
        (folder / name).write_text(content)
    got = [(u.clip.path, u.text) for u in read_utterances(folder / next(iter(files)))]
    assert got == [(folder / f"{name}.wav", text) for name, text in texts.items()]


@given(st.dictionaries(WORDS, st.lists(st.floats(-1e9, 1e9), min_size=3, max_size=3), min_size=1))
def test_word_vectors(tmp_path_factory, vectors):
    path = tmp_path_factory.mktemp("vectors") / "v.txt"
    path.write_text("".join(f"{word} {' '.join(map(repr, x))}\n" for word, x in vectors.items()))
    assert read_vectors(path, set(vectors), 3) == vectors
