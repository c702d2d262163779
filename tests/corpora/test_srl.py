import collections
import gzip

import pytest

from tfkit import DataError
from tfkit.corpora.reading import Reading, choose
from tfkit.corpora.srl import FORMATS, read_propositions

FILES = {
    "propbank": """\
d 0 0 # NN * - - (ARG0*
d 0 1 Zoë NNP * - - *)
d 0 2 left VBD * leave leave.01 (V*)
d 0 3 * SYM * - - (ARGM-TMP*)

d 1 0 Bye UH * - -
""",
    "conll2012": """\
#begin document (d); part 000
d 0 0 # NN * - - - - * (ARG0* -
d 0 1 Zoë NNP * zoë - - - (PERSON) *) (1)
d 0 2 left VBD * leave 01 1 - * (V*) -
d 0 3 * SYM * - - - - * (ARGM-TMP*) -

d 0 0 Bye UH * - - - - * -
#end document
""",
    "conll2005": """\
# - (A0*
Zoë - *)
left leave (V*)
* - (AM-TMP*)

Bye -
""",
    "up": """\
# sent_id = 1
1 # # X NN _ 2 dep _ _ _ _
2-3 Zoëleft _ _ _ _ _ _ _ _
2 Zoë Zoë X NNP _ 3 dep _ _ _ ARG0
3 left leave X VBD _ 0 root _ _ leave.01 V
3.1 left leave X VBD _ _ _ _ _
4 * * X SYM _ 3 dep _ _ _ ARGM-TMP

1 Bye bye X UH _ 0 root _ _ _
""",
}
SAVED_AS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "trailing spaces": lambda text: text.replace("\n", " \t\n").encode(),
    "blank lines": lambda text: f"\n\n{text}\n\n".replace("\n\n", "\n\n\n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "a title": lambda text: f"# My corpus\n\n{text}".encode(),
    "lower-case roles": lambda text: text.replace("ARG0", "arg0").replace("A0", "a0").encode(),
}


def read(tmp_path, content, name="corpus.conll", notes=None):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    reading = Reading(tmp_path / name)
    reading.notes = reading.notes if notes is None else notes
    return list(read_propositions(reading))


@pytest.mark.parametrize("layout", FILES)
@pytest.mark.parametrize("saved_as", [*SAVED_AS, "gzip"])
def test_each_layout_however_it_is_saved(layout, saved_as, tmp_path):
    notes = collections.Counter()
    if saved_as == "gzip":
        (got,) = read(tmp_path, gzip.compress(FILES[layout].encode()), "a.gz", notes=notes)
    else:
        (got,) = read(tmp_path, SAVED_AS[saved_as](FILES[layout]), notes=notes)
    assert choose(FORMATS, Reading(next(tmp_path.iterdir()))).name == layout
    assert (got.words, got.predicate) == (("#", "Zoë", "left", "*"), 2)
    assert got.spans == (("ARG0", int(layout == "up"), 2), ("V", 2, 3), ("ARGM-TMP", 3, 4))
    assert notes == {"sentence(s) with no predicate": 1}


@pytest.mark.parametrize(
    ("layout", "old", "new", "message"),
    [
        ("propbank", "- - *)", "- - *", r":1: the span \(ARG0 is never closed"),
        ("propbank", "(ARG0*", "*", ":2: '\\*\\)' closes a span that is not open"),
        ("propbank", "(V*)", "(V)", r":3: expected \(ARG0\*.*found '\(V\)'"),
        ("propbank", "Zoë", "Zoë Ann", ":2: this line has 10 columns"),
        ("propbank", "d 0 1 Zoë NNP * - - *)\n", "", ":2: expected token number 1"),
        (
            "propbank",
            "leave leave.01",
            "- -",
            r":1: this sentence marks 0 predicate\(s\) but has 1",
        ),
        ("propbank", "Bye", "[WORD]", ":6: this is a skeleton file"),
        ("propbank", "\n\n", "\n", ":5: this line has 8 columns"),
        ("propbank", " ", ",", ":1: expected PropBank, CoNLL-2005"),
        ("conll2005", "Zoë - *)\nleft leave", "Zoë be *)\nleft -", ":2: .* not in the V span"),
        ("conll2005", "# - (A0*", "My corpus\n\n# - (A0*", ":1: .*Start a title with #"),
        ("up", " _ ARG0", " _", ":4: its sentence has 1 predicate"),
        ("up", "4 * *", "5 * *", ":7: expected word number 4"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(layout, old, new, message, tmp_path):
    with pytest.raises(DataError, match=f"corpus.conll{message}"):
        read(tmp_path, FILES[layout].replace(old, new))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (FILES["propbank"].encode("latin-1"), "a", "a:2: this is not UTF-8"),
        (FILES["propbank"].encode("utf-16"), "a", "a:1: this is not UTF-8"),
        (gzip.compress(FILES["propbank"].encode(), mtime=0)[:-20], "a.gz", "a.gz: damaged"),
        (b"x" * 200_000, "a", "a:1: the line is over the limit"),
        (b"x -\n" * 3000, "a", "a:1: this sentence is over the limit"),
        (b"leave (V*)\n", "a.props", "Put a.words beside it"),
    ],
    ids=["latin-1", "utf-16", "cut gzip", "long line", "long sentence", "no words"],
)
def test_unreadable_files(content, name, message, tmp_path):
    with pytest.raises(DataError, match=message):
        read(tmp_path, content, name)


def test_words_and_props_must_match(tmp_path):
    (tmp_path / "a.words").write_text("She\nleft\n")
    (got,) = read(tmp_path, "- (A0*)\nleave (V*)\n", "a.props")
    assert got.words == ("She", "left")
    with pytest.raises(
        DataError, match=r"a.props:1: this sentence has 1 words, but .*words:1 has 2"
    ):
        read(tmp_path, "leave (V*)\n", "a.props")


def test_a_nested_span_gives_way_to_the_outer_and_is_counted(tmp_path):
    notes = collections.Counter()
    (got,) = read(tmp_path, "a - (A1(A2*)\nb - *)\nc c (V*)\n", notes=notes)
    assert got.spans == (("ARG1", 0, 2), ("V", 2, 3))
    assert sum(notes.values()) == 1


def test_universal_propositions_in_other_languages(tmp_path):
    text = (
        "1\tNew York\t_\tX\tNE\t_\t2\tdep\t_\t_\tA0\n2\tlebt\t_\tX\tVV\t_\t0\troot\tY\tlive.01\t_\n"
    )
    (got,) = read(tmp_path, text)
    assert (got.words, got.spans) == (("New York", "lebt"), (("ARG0", 0, 1), ("V", 1, 2)))


@pytest.mark.parametrize(
    ("name", "predicates"),
    [
        ("propbank-ewt/ewt.dev.gold_conll.gz", 4977),
        ("propbank-ewt/ewt.test.gold_conll.gz", 4799),
        ("up-english-ewt/en_ewt-up-dev.conllu.gz", 4977),
        ("up-english-ewt/en_ewt-up-test.conllu.gz", 4799),
    ],
)
def test_real_corpora_have_their_published_sizes(shared_data, name, predicates):
    assert len(list(read_propositions(shared_data / name))) == predicates


@pytest.mark.parametrize("name", ["conll2005/sample.props", "conll2012/sample.gold_conll"])
def test_real_samples_equal_the_sentences_they_were_made_from(shared_data, name):
    got = list(read_propositions(shared_data / "formats" / name))
    source = read_propositions(shared_data / "propbank-ewt/ewt.dev.gold_conll.gz")
    assert len(got) == 266
    for a, b in zip(got, source, strict=False):
        assert (a.words, a.predicate, a.spans) == (b.words, b.predicate, b.spans)
