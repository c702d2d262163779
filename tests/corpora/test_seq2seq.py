import gzip
import json

import pytest

import tfkit
from tfkit.corpora import seq2seq
from tfkit.corpora.reading import Options, Reading

PAIRS = [(f"{a}{b}x", f"{a.upper()} {b.upper()} K S") for a in "bdfgh" for b in "aeiou"]
SOURCES, TARGETS = ("".join(f"{text}\n" for text in side) for side in zip(*PAIRS, strict=True))
DIRECTED = {"source": "en", "target": "de"}


def lines(pattern):
    return "".join(pattern.format(*pair) + "\n" for pair in PAIRS)


def read(folder, files, **data):
    for name, text in files.items():
        content = text.encode()
        (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    splits = tfkit.read_splits("seq2seq", data=folder, settings={"data": data})
    return sorted(pair.content for name in ("train", "dev") for pair in splits[name])


@pytest.mark.filterwarnings("error::tfkit.DataWarning")
@pytest.mark.parametrize(
    ("files", "data"),
    [
        ({"train.src": SOURCES, "train.tgt": TARGETS}, {}),
        ({"src-train.txt": SOURCES + "\n", "TGT-train.txt": TARGETS}, {}),
        ({"train.src": TARGETS, "train.tgt": SOURCES}, {"source": "tgt", "target": "src"}),
        ({"train.tok.en.gz": SOURCES, "train.tok.de.gz": TARGETS, "train.tok.fr": "x"}, DIRECTED),
        ({"train.de-en.en": SOURCES, "train.de-en.de": TARGETS}, DIRECTED),
        ({"words.txt": SOURCES, "sounds.txt": TARGETS}, {"source": "Words", "target": "sounds"}),
        ({"a.tsv": lines("{}\t{}")}, {}),
        ({"a.txt": lines("{}\t{}")}, {}),
        ({"a.csv": lines("{};{}")}, {}),
        ({"a.csv": "My list\n\nPhonemes,Note,WORD\n" + lines("{1},,{0}")}, {}),
        ({"a.tsv": "de\ten\n" + lines("{1}\t{0}")}, DIRECTED),
        ({"a.tsv": lines("{1}\tCC-BY\t{0}")}, {"source": 3, "target": 1}),
        ({"a.csv": lines("7,{},{},").replace("S,\n", "S,ok\n", 9)}, {"source": 2, "target": 3}),
        ({"a.jsonl": lines('{{"input": "{}", "output": "{}", "id": 1}}')}, {}),
        ({"a.jsonl": lines('{{"translation": {{"de": "{1}", "en": "{0}"}}}}')}, DIRECTED),
        ({"a.json": json.dumps(PAIRS)}, {}),
        ({"cmudict-0.7b": ";;; A notice\n" + lines("{}(1)  {}")}, {}),
        ({"en.dict": lines("{} {} # a remark")}, {}),
        ({"lexiconp.txt": lines("{} 1.0 {}")}, {}),
        ({"english.dict": lines("{}\t0.99\t0.1\t{}")}, {}),
        ({"words.txt": lines("{} {}")}, {}),
    ],
    ids=lambda value: " ".join(value),
)
def test_every_layout_gives_the_same_pairs(tmp_path, files, data):
    assert read(tmp_path, files, **data) == PAIRS


@pytest.mark.parametrize(
    ("files", "data", "message"),
    [
        ({"a.src": SOURCES + "more\n", "a.tgt": TARGETS}, {}, r"a.src:26: a.tgt ends before"),
        (
            {"a.src": SOURCES, "a.tgt": TARGETS + "more\n"},
            {},
            r"a.tgt:26: a.src .* have 25 and 26 lines",
        ),
        ({"a.csv": "Text,de\n" + lines("{},{}")}, DIRECTED, r"the source: en; .* is 'Text,de'"),
        ({"a.en": SOURCES, "a.de": TARGETS}, {}, r"names \(de, en\) do not say .* data.source="),
        ({"a.en": SOURCES, "a.fr": TARGETS}, DIRECTED, "do not have both en and de"),
        ({"a.txt": "Hello there, you.\nOh, good day.\n"}, {}, "no file beside it has the other"),
        ({"a.csv": "en,de\n" + lines("{},{}")}, {}, "a.csv:1: .* a header of languages"),
        ({"a.tsv": lines("{}\t{}\tV;PST")}, {}, "a.tsv:1: the row has 3 cells"),
        ({"a.jsonl": '{"source": "one", "target": 1}'}, {}, "a.jsonl:1: 1 is not text"),
        ({"a.jsonl": '{"source": "a", "target": ["A", "B"]}'}, {}, "its tokens or its references"),
        ({"a.jsonl": '{"en": "a", "de": "b"}'}, {}, "none of en, de is the source"),
        ({"a.tsv": f"{'a' * 4001}\tb"}, {}, "over the limit of 4,000 characters"),
    ],
)
def test_what_would_be_a_guess_is_refused(tmp_path, files, data, message):
    with pytest.raises(tfkit.DataError, match=message):
        read(tmp_path, files, **data)


def test_a_header_above_numbered_columns_is_pointed_out(tmp_path):
    files = {"a.csv": "ID,As written,As said\n" + lines("7,{},{}")}
    with pytest.warns(tfkit.DataWarning, match="a.csv:1: 'ID,As written,As said' is read as an"):
        read(tmp_path, files, source=2, target=3)


@pytest.mark.filterwarnings("error::tfkit.DataWarning")
@pytest.mark.parametrize(
    ("name", "text", "columns"),
    [
        ("a.csv", 'ID,En\n1,"a, b"\n2,word\n', DIRECTED),
        ("a.csv", 'Source\n"a, b"\nword\n', DIRECTED),
        ("a.csv", 'word\n"a, b"\nword\n', {}),
        ("a.csv", '"a, b"\nword\n', {}),
        ("a.csv", '"a, b"\nword\n', {"source": 2, "target": 3}),
        ("a.csv", '1,"a, b"\n2,word\n', {"source": 2, "target": 3}),
        ("a.csv", '"a, b",X\nword,Y\n', {}),
        ("a.tsv", "de\ten\nX\ta, b\nY\tword\n", DIRECTED),
        ("a.jsonl", '{"en": "a, b"}\n{"source": "word", "target": ["one", "other"]}\n', DIRECTED),
    ],
)
def test_a_table_to_predict_on_needs_no_targets(tmp_path, name, text, columns):
    (tmp_path / name).write_text(text)
    reading = Reading(tmp_path / name, Options(columns=columns, takes_own_names=True), strict=True)
    assert not seq2seq.is_a_list(reading)
    assert [pair.source for pair in seq2seq.read_sources(reading)] == ["a, b", "word"]


def test_features_follow_the_source(tmp_path):
    columns = {"source": 1, "target": 2, "features": 3}
    found = read(tmp_path, {"eng.tsv": "go\twent\tV;PST\nox\toxen\tN;PL\n"}, columns=columns)
    assert found == [("go V;PST", "went"), ("ox N;PL", "oxen")]


def test_a_sources_references_are_held_out_together(tmp_path):
    (tmp_path / "a.dict").write_text(lines("{} {}") + lines("{}(2) {} Z"))
    splits = tfkit.read_splits("seq2seq", data=tmp_path, settings={"data.dev_fraction": 0.2})
    train, dev = ({pair.source for pair in splits[name]} for name in ("train", "dev"))
    assert (len(splits["dev"]), len(dev), train & dev) == (10, 5, set())


def test_real_corpora(shared_data):
    found = tfkit.read_splits("seq2seq", data=shared_data / "cmudict")
    assert {name: len(x) for name, x in found.items()} == {
        "train": 107327,
        "dev": 6111,
        "test": 12753,
    }
    found = tfkit.read_splits(
        "seq2seq", data=shared_data / "multi30k/raw", settings={"data": DIRECTED}
    )
    assert {name: len(x) for name, x in found.items()} == {
        "train": 29000,
        "dev": 1014,
        "test": 1000,
    }
