"""From text and files to words and their offsets, around a back end that tags by letter case."""

from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfkit.errors import InputError
from tfkit.inference.predictors import open_predictor
from tfkit.inference.streaming import Argument, stream
from tfkit.segmentation.learning import learn_conventions


def capitals(inputs):
    assert inputs["words"].size <= 2000 or len(inputs["words"]) == 1
    tag = np.frompyfunc(lambda word: word and ("I-X" if word.istitle() else "O"), 1, 1)
    is_past = np.char.endswith(inputs["words"].astype(str), "ed")
    found = {"is_predicate": is_past, "predicate_confidence": 0.75 * is_past}
    return {"tags": tag(inputs["words"]), **found}


def answers(kind, *inputs, backend=capitals, **card):
    card = {"predictor": kind, "spans": True, **card}
    return list(stream(open_predictor(backend, card), inputs))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Zoë Berg left Oslo\n\nWe didn't.\n"),
        ("a.txt", "Zoë X\nBerg X\nleft X\nOslo X\n\nWe X\ndid X\nn't X\n. X\n"),
        ("a.conll", "Zoë\nBerg\nleft\nOslo\n\nWe\ndid\nn't\n.\n"),
        ("a.jsonl", '{"tokens":["Zoë","Berg","left","Oslo"]}\n{"tokens":["We","did","n\'t","."]}'),
    ],
)
def test_input_to_predict_needs_no_tags(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    found = answers("tagger", Argument(str(tmp_path / name)))
    assert [x.words for x in found] == [("Zoë", "Berg", "left", "Oslo"), ("We", "did", "n't", ".")]


@pytest.mark.parametrize(
    ("typed", "words"),
    [("我在北京", "我 在 北 京"), ("我 在 北京", "我 在 北京"), ("दिल्ली में है।", "दिल्ली में है ।")],
)
def test_typed_text_in_other_scripts(typed, words):
    assert [x.words for x in answers("tagger", typed)] == [tuple(words.split())]


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("tset.conll", "no such file"),
        ("data/mistyped", "no such file"),
        (" ", "no word here"),
    ],
    ids=["no file", "no path", "empty"],
)
def test_bad_input_to_predict(argument, message):
    (error,) = answers("tagger", Argument(argument))
    assert isinstance(error, InputError)
    assert message in str(error)


@pytest.mark.parametrize(
    ("typed", "words", "predicates"),
    [
        ("She didn't [give up], O'Hara said.", "She did n't give up , O'Hara said .", [3]),
        ("[Pay] $1,200.50 to Dr. Li and [go]!", "Pay $ 1,200.50 to Dr. Li and go !", [0, 7]),
        ("It [\u2019s] a 15-year U.S. plan...", "It 's a 15 - year U.S. plan ...", [1]),
    ],
)
def test_typed_sentences_are_split_as_the_treebank_is(typed, words, predicates):
    (found,) = answers("srl", Argument(typed))
    assert " ".join(found.words) == words
    assert [frame.predicate.start for frame in found.frames] == predicates


PIECES = [
    "Zoë",
    "Ab",
    "n\u2019t",
    "x",
    " ",
    "\t",
    "\n",
    "\xa0",
    "語",
    "🙂",
    "e\u0301",
    ".",
    "\0",
    "]",
]
texts = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


any_text = st.text(st.characters(codec="utf-8")) | texts


@settings(max_examples=100)
@given(st.lists(any_text, max_size=20), st.lists(any_text, max_size=20), st.integers(0, 5))
def test_offsets_point_into_the_very_string_and_no_character_is_lost(inputs, corpus, passage):
    learnt = learn_conventions((words, None) for text in corpus if (words := text.split()))
    conventions = learnt.to_json() | {"passage_words": passage, "is_lower_case": False}
    found = answers("tagger", *inputs, conventions=conventions)
    for text, result in zip(inputs, found, strict=True):
        assert [i for x in result.sentences for i in range(*x)] == list(range(len(result.words)))
        assert result.text == text
        pieces = [text[start:stop] for start, stop in result.offsets]
        assert [piece.replace("\u2019", "'") for piece in pieces] == list(result.words)
        assert "".join(pieces) == "".join(text.split())
        assert list(result.tags) == ["I-X" if word.istitle() else "O" for word in result.words]
        for span in result.spans:
            assert text[span.start_char : span.end_char] == span.text
            assert "".join(span.text.split()) == "".join(pieces[span.start : span.stop])


@given(texts, texts)
def test_a_bracketed_predicate_is_found_wherever_it_stands(before, after):
    text = f"{before}[ went up ]{after}"
    ((frame,),) = (result.frames for result in answers("srl", Argument(text)))
    assert (frame.predicate.text, frame.predicate.start_char) == ("went", len(before) + 2)


@pytest.mark.parametrize(
    ("kind", "value", "message"),
    [
        ("tagger", None, "got NoneType"),
        ("tagger", float("nan"), "got float"),
        ("tagger", b"Anna", "got bytes"),
        ("tagger", ["Anna", "left"], "words=[...]"),
        ("tagger", "half \ud83d", "half of a character"),
        ("tagger", {"words": "Anna left"}, "Give a list of strings"),
        ("tagger", {"words": ["Anna", ""]}, "word 1 is empty"),
        ("tagger", {"words": ["a"] * 2001}, "over the limit"),
        ("tagger", {"text": "a", "words": ["a"]}, "one of them"),
        ("tagger", {"text": "a", "predicates": [0]}, "'predicates' is not read"),
        ("srl", "She [left].", "has not learnt to find predicates"),
        ("srl", {"words": ["She", "left"]}, "Give predicates=[...]"),
        ("srl", {"words": ["She", "left"], "predicates": [2]}, "among the 2 words"),
        ("srl", {"words": ["She", "left"], "predicates": [-1]}, "counted from 0"),
        ("srl", {"text": "She left", "predicates": [True]}, "the predicate is True"),
    ],
)
def test_a_bad_input_is_named_and_its_neighbours_are_answered(kind, value, message):
    before, error, after = answers(kind, Argument("She [left]"), value, Argument("He [came]"))
    assert (before.words[0], after.words[0], error.place) == ("She", "He", "inputs[1]")
    assert str(error).startswith("inputs[1]: ")
    assert message in str(error)


@pytest.mark.parametrize("kind", ["tagger", "srl"])
def test_a_bad_line_does_not_stop_its_file(kind, tmp_path):
    lines = [b"\xff", b"  A [b] c", b"x" * 250_000, b"", b"D [e] f"]
    (path := tmp_path / "lines.txt").write_bytes(b"\r\n".join(lines))
    found = answers(kind, path)
    assert [getattr(x, "text", None) for x in found] == [None, "  A [b] c", None, "D [e] f"]
    places = [x.place if isinstance(x, InputError) else x.source for x in found]
    assert places == [f"{path}:{line}" for line in (1, 2, 3, 5)]


def test_a_document_of_any_length_is_read_a_sentence_at_a_time():
    text = "We met Ann. Bo waved!\n\n" * 3000 + "and on " * 3000
    (result,) = answers("tagger", text, conventions={"passage_words": 0})
    assert result.sentences[:3] == ((0, 4), (4, 7), (7, 11))
    assert [span.text for span in result.spans] == ["We", "Ann", "Bo"] * 3000
    assert result.spans[-1].start_char == text.rindex("Bo")
    assert len(result.tags) == 7 * 3000 + 6000


def test_a_span_over_a_full_stop_shows_that_no_sentence_ends_there():
    def everything(inputs):
        return {"tags": np.where(inputs["words"] == "", "", "I-X")}

    (result,) = answers("tagger", "Panic! At the Disco", backend=everything)
    assert result.sentences == ((0, 5),)
    assert answers("tagger", "Panic! At the Disco")[0].sentences == ((0, 2), (2, 5))


def test_splitting_can_be_left_to_whitespace_and_lines():
    splitting = {"words": "whitespace", "sentences": "lines"}
    (result,) = answers("tagger", "We didn't. Go,\nnow", splitting=splitting)
    assert (result.words, result.sentences) == (("We", "didn't.", "Go,", "now"), ((0, 3), (3, 4)))


def test_a_model_of_lower_case_text_reads_lower_case():
    (result,) = answers("tagger", "Play Jazz", conventions={"is_lower_case": True})
    assert (result.words, result.tags) == (("Play", "Jazz"), ("O", "O"))


@pytest.mark.parametrize(
    ("train", "read"),
    [
        ("Zo\xe9 left", ["Zo\xe9", "Zo\xe9"]),
        ("Ann left", ["Zo\xe9", "Zo\xe9"]),
        ("Zoe\u0301 left", ["Zoe\u0301", "Zoe\u0301"]),
        ("Zoe\u0301 Zo\xe9", ["Zoe\u0301", "Zo\xe9"]),
    ],
)
def test_words_reach_the_model_in_trains_normal_form(train, read):
    def echo(inputs):
        return {"tags": "B-" + inputs["words"]}

    conventions = learn_conventions([(train.split(), None)]).to_json()
    inputs = "Zoe\u0301 Zo\xe9", {"words": ["Zoe\u0301", "Zo\xe9"]}
    for result in answers("tagger", *inputs, backend=echo, conventions=conventions):
        assert [x.label for x in result.spans] == read
        assert [(x.text, x.end_char) for x in result.spans] == [("Zoe\u0301", 4), ("Zo\xe9", 8)]


def test_a_byte_order_mark_is_no_part_of_a_document(tmp_path):
    (path := tmp_path / "a.txt").write_bytes("\ufeffso\r\nAnn".encode())
    (result,) = answers("tagger", Argument(str(path), is_document=True))
    assert (result.text, result.spans[0].start_char) == ("so\r\nAnn", 4)


def test_a_folder_is_no_document(tmp_path):
    (error,) = answers("tagger", Argument(str(tmp_path), is_document=True))
    assert f"Give the files in it, as with {tmp_path}/*.txt" in str(error)


def test_a_documents_label_is_its_passages_vote():
    def first_word(inputs):
        sure = np.full(len(inputs["words"]), 0.9)
        return capitals(inputs) | {"label": inputs["words"][:, 0], "label_confidence": sure}

    one, many, none = answers("tagger", "a b", "x\n\ny 2 3 4 5 6 7 8\n\nx", "", backend=first_word)
    assert (one.label, one.label_confidence) == ("a", 0.9)
    assert (many.label, many.label_confidence, none.label) == ("y", 0.72, None)


def test_predicates_are_found_wherever_none_is_given():
    text = "Ann [waved] and smiled. Hello. Then Bo nodded."
    inputs = [text, Argument(text), {"text": text, "predicates": [12]}, Argument("Hello!")]
    found = answers("srl", *inputs, finds_predicates=True, conventions={"passage_words": 0})
    assert [[(x.predicate.text, x.passage) for x in result.frames] for result in found] == [
        [("waved", (0, 7)), ("smiled", (0, 7)), ("nodded", (9, 13))],
        [("waved", (0, 5))],
        [(".", (9, 13))],
        [],
    ]
    last = found[0].frames[-1]
    assert (last.predicate.confidence, last.tags) == (0.75, ("I-X", "I-X", "O", "O"))
    assert [(x.text, x.start, x.start_char) for x in last.roles] == [("Then Bo", 9, 31)]


def test_frames_are_drawn_under_their_words():
    (result,) = answers("srl", "Ann Li waved <b>. Hi.", finds_predicates=True)
    first, second = ElementTree.fromstring(result._repr_html_())
    words, frame = ([(x.text, int(x.get("colspan"))) for x in row] for row in first)
    assert [word for word, _ in words] == ["Ann", "Li", "waved", "<", "b", ">", "."]
    assert frame == [("X", 2), ("V", 1), (None, 4)]
    assert len(second) == 1
