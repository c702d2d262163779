import gzip

import pytest

from tfkit.corpora.speech.alphabet import Alphabet
from tfkit.corpora.speech.phrase_lists import read_phrases
from tfkit.corpora.speech.transcripts import Normaliser
from tfkit.errors import DataError, DataWarning

LETTERS = Alphabet(["", *" 'abcdefghijklmnopqrstuvwxyz北京"])
pytestmark = pytest.mark.filterwarnings("error")


def read(source, labels=LETTERS, **settings):
    source = source if isinstance(source, list) else str(source)
    return read_phrases(source, "decoding.boost", labels, Normaliser(**settings))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\ufeff# Staff\r\nAnna Berg \r\n\r\nO\u2019Neil\r\n北 京\r\nanna berg".encode()),
        ("a.csv", "Our staff\n\nName;Note\nAnna Berg;\nO'Neil;\n北京;\n".encode()),
        ("a.txt", "Anna Berg, O'Neil、北京,\n".encode()),
        ("a.md", "1. Anna Berg\n2) O'Neil\n- 北京\n".encode()),
        ("a.txt.gz", gzip.compress("Anna Berg\nO'Neil\n北京".encode(), mtime=0)),
        ("a.csv", 'Name\n"Anna, Berg"\n\nO\'Neil\n北京\n'.encode()),
        ("a.csv", "Anna Berg;O'Neil;北京\n".encode()),
        ("a.json", '["Anna Berg", "O\'Neil", "北京"]'.encode()),
    ],
)
def test_lists_as_people_save_them(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert read(tmp_path / name) == ["anna berg", "o'neil", "北京"]


@pytest.mark.parametrize(
    ("name", "content", "unused"),
    [("a.txt", "\nOslo :2.5\n", "2.5"), ("a.tsv", "id\tword\n7\tOslo\n", "7")],
)
def test_weights_and_other_columns_are_named(name, content, unused, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.warns(DataWarning, match=f"not used.\n.*{name}:2: {unused}$"):
        assert read(tmp_path / name) == ["oslo"]


def test_entries_that_the_run_cannot_spell_are_named():
    with pytest.warns(DataWarning) as caught:
        assert read(["Zoë", "R2D2", "?", "上海"]) == ["zoe"]
    lost, folded = (str(x.message).split("\n  ")[1:] for x in caught)
    assert folded == ["decoding.boost[0]: Zoë as zoe"]
    assert lost == [
        "decoding.boost[1]: R2D2 (no label for '2')",
        "decoding.boost[2]: ? (it has no word)",
        "decoding.boost[3]: 上海 (no label for '上', '海')",
    ]


def test_any_mark_may_be_a_token(tmp_path):
    (tmp_path / "a.txt").write_text("# , AH0\n")
    tokens = Alphabet(["", "# ", ", ", "AH0 "])
    assert read(tmp_path / "a.txt", tokens, alphabet="tokens") == ["# , AH0"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("Anna Berg", None, "cannot be read .* or a list"),
        ("a.txt", b"\n# none\n", "has no entries"),
        ("a.txt", b"42", "no entry that the run can spell.*\n.*a.txt:1: 42"),
        ("a.txt", "Anna\nZoë".encode("latin-1"), "a.txt:2: this is not UTF-8"),
        ("a.txt", "Anna".encode("utf-16"), "a.txt:1: this is not UTF-8"),
        ("a.json", b'{"Anna": 2}', "JSON list of strings"),
        ("a.csv", b'Anna\n"Berg', "a.csv:2: .* quotes"),
    ],
)
def test_a_list_that_cannot_be_used_is_refused(name, content, message, tmp_path):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=message):
        read(tmp_path / name)
