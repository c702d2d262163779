"""Results are written for people to correct, and read back as a corpus."""

import dataclasses
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfkit
from tests.support import succeeds, tfkit_command
from tfkit.corpora import tagged
from tfkit.inference.predictors import open_predictor
from tfkit.inference.streaming import stream
from tfkit.results import ChatResult, least_confident_first, to_conll, to_doccano

pytestmark = pytest.mark.filterwarnings("ignore:.*every sentence is one word")
FORMS = {"a.conll": to_conll, "a.jsonl": to_doccano}
PIECES = [
    "Ada",
    "Zoë",
    "left",
    "北京",
    "🙂",
    "don\u2019t",
    "#tag",
    "#",
    '"',
    "3",
    "O",
    "a/B",
    "\x1b",
]
PIECES += [" ", " ", " ", ". ", ",", "\n", "\r\n", "\t", "\u2028", "\u202e", "=", "\\n", "[", "{"]


def capitals(inputs):
    """A capital is a span, and a longer word is less certain."""
    words = inputs["words"]
    tag = np.frompyfunc(lambda word: word and ("B-Given name" if word.istitle() else "O"), 1, 1)
    return {"tags": tag(words), "confidence": 1 / (np.vectorize(len)(words) + 1.0)}


def answers(*inputs, backend=capitals, **card):
    card = {"predictor": "tagger", "spans": True} | card
    return list(stream(open_predictor(backend, card), inputs))


def read_back(folder, name, results):
    (folder / name).write_text("".join(map(FORMS[name], results)), newline="")
    return list(tagged.read_sentences(folder / name))


@pytest.mark.parametrize("name", FORMS)
@given(
    texts=st.lists(st.lists(st.sampled_from(PIECES)).map("".join), max_size=4),
    label=st.sampled_from([None, "call", "flight#fare", "play music"]),
    words=st.sampled_from(["learnt", "whitespace"]),
)
def test_results_read_back_as_they_were(tmp_path_factory, name, texts, label, words):
    def labelling(inputs):
        labels = np.full(len(inputs["words"]), label, object)
        return capitals(inputs) | {"label": labels, "label_confidence": np.ones(len(labels))}

    backend = labelling if label else capitals
    results = answers("Ada left. So did Bo.", *texts, backend=backend, splitting={"words": words})

    def examples(result):
        if name == "a.conll":
            return [(start, stop) for start, stop, _ in result.passages]
        return [(0, len(result.words))] if label and result.words else result.sentences

    expected = [(x.words[a:b], x.tags[a:b], label) for x in results for a, b in examples(x)]
    found = read_back(tmp_path_factory.getbasetemp(), name, results)
    assert [(x.words, x.tags, x.label) for x in found] == expected


@pytest.mark.parametrize("name", FORMS)
def test_given_words_stay_one_sentence(tmp_path, name):
    words = ("New York", "didn't", ".", "Ada", "a-b")
    (found,) = read_back(tmp_path, name, answers({"words": words}))
    assert (found.words, [x.start for x in found.spans]) == (words, [0, 3])


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("sentences", [3, 300, 5000])
def test_one_document_of_any_length_reads_back(tmp_path, name, sentences):
    (result,) = answers("Zoë left early. " * sentences)
    found = read_back(tmp_path, name, [dataclasses.replace(result, label="call")])
    assert [tag for x in found for tag in x.tags] == ["B-Given name", "O", "O", "O"] * sentences


def test_conll_gives_each_passage_its_own_label():
    def first_word(inputs):
        sure = np.ones(len(inputs["words"]))
        return capitals(inputs) | {"label": inputs["words"][:, 0], "label_confidence": sure}

    (result,) = answers("a b\n\nc", backend=first_word)
    assert to_conll(result) == "# intent = a\na\tO\nb\tO\n\n# intent = c\nc\tO\n\n"


def test_the_lines_are_those_that_doccano_imports():
    (result,) = answers("🙂 call Omar\x9b")
    assert to_conll(result) == "🙂\tO\ncall\tO\nOmar\tB-Given name\n\x9b\tO\n\n"
    assert to_doccano(result).isascii()
    assert json.loads(to_doccano(result)) == {
        "text": "🙂 call Omar\x9b",
        "label": [[8, 12, "Given name"]],
        "source": "inputs[0]",
        "confidence": 0.2,
        "tfkit_words": [["🙂", "call", "Omar", "\x9b"]],
    }
    line = json.loads(to_doccano(dataclasses.replace(result, label="call", label_confidence=0.1)))
    assert (line["entities"], line["cats"]) == ([[8, 12, "Given name"]], ["call"])
    assert "label" not in line


def test_a_correction_keeps_the_words_that_the_model_read(tmp_path):
    (result,) = answers("ask o'neil-berg. then go", splitting={"words": "whitespace"})
    exported = {"id": 1, **json.loads(to_doccano(result)), "label": [[4, 21, "X"]], "Comments": []}
    (tmp_path / "a.jsonl").write_text(json.dumps(exported))
    (found,) = tagged.read_sentences(tmp_path / "a.jsonl")
    assert found.shown() == "ask/O o'neil-berg./B-X then/I-X go/O"


def test_words_outside_spans_and_labels_count_in_the_order():
    results = answers("Al", "", "so unbelievable", "Omar", "Bo", "I")
    results[-1] = dataclasses.replace(results[-1], label="x", label_confidence=0.1)
    order = [x.text for x in least_confident_first(iter(results))]
    assert order == ["so unbelievable", "I", "Omar", "Al", "Bo", ""]


def test_what_does_not_fit_is_refused():
    (result,) = answers("Ada")
    with pytest.raises(tfkit.UsageError, match="no confidences"):
        least_confident_first([dataclasses.replace(result, confidences=(None,))])
    with pytest.raises(tfkit.UsageError, match="got ChatResult"):
        least_confident_first([ChatResult("a", "b", ())])
    with pytest.raises(tfkit.UsageError, match=r"one result of a tagger.*got list"):
        to_conll([result])
    with pytest.raises(tfkit.UsageError, match="tags mark none"):
        to_doccano(*answers("Ada", spans=False))
    with pytest.raises(tfkit.InputError, match=r"inputs\[0\]: CoNLL cannot hold the word 'a\\tb'"):
        to_conll(*answers({"words": ["a\tb"]}))


@pytest.mark.slow
@pytest.mark.parametrize(("form", "write"), [("conll", to_conll), ("doccano", to_doccano)])
def test_the_command_writes_for_a_run_and_its_export(trained, tmp_path, form, write):
    texts = tmp_path / "texts.txt"
    texts.write_text("Anna Berg moved to Oslo.\nZork Quux frobs\nOmar left. He saw New York.\n")
    run = tfkit.load(trained.copy("tagger", tmp_path))
    in_order = run.predict(texts)
    results = sorted(in_order, key=lambda x: min(x.confidences))
    assert results != in_order
    for path in (run.path, trained.export("tagger")):
        done = tfkit_command("predict", path, texts, "--format", form, "--least-confident-first")
        assert succeeds(done) == "".join(map(write, results))
    (tmp_path / "out.txt").write_text(done.stdout)
    assert run.evaluate(tmp_path / "out.txt").scores["examples"] == 4


@pytest.mark.slow
def test_a_bad_input_stays_out_of_the_corpus(trained, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"words": ["a\\tb"]}\n{"words": [""]}\n{"words": ["we"]}\n')
    done = tfkit_command("predict", trained("tagger"), tmp_path / "a.jsonl", "--format=conll")
    assert (done.returncode, done.stdout) == (1, "we\tO\n\n")
    assert "a.jsonl:1: CoNLL cannot hold" in done.stderr
    assert "a.jsonl:2: word 0 is empty" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "flags", "message"),
    [
        ("srl", ["--format=doccano"], "--format doccano is for tagger"),
        ("chatbot", ["--least-confident-first"], "is for srl, tagger and asr"),
        ("tagger", ["--format=conll", "--json"], "cannot be combined with --json"),
        ("tagger", ["--format=conll", "--confidence"], "cannot be combined with --confidence"),
    ],
)
def test_the_command_refuses_flags_that_do_not_fit(trained, recipe, flags, message):
    done = tfkit_command("predict", trained(recipe), "Ada left.", *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
