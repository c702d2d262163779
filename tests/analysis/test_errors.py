"""Kinds of error, the confusion matrix and reliability, and the page that shows them."""

import collections
import json
import re

import numpy as np
import pytest
import scipy.optimize
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

import tfkit
from tfkit.analysis.confusion import confusion_matrix
from tfkit.analysis.reliability import Bin, reliability
from tfkit.recipes import get_recipe
from tfkit.tasks.tagging.scores import span_scores


def row(gold, tags, **more):
    gold, tags = gold.split(), tags.split()
    words = [f"w{position}" for position in range(len(gold))]
    return {"source": "a:1", "words": words, "gold": gold, "tags": tags, **more}


def errors(rows, recipe="tagger"):
    return get_recipe(recipe).find_errors(rows)


def found(analysis):
    return {kind: count for kind, count in analysis.counts.items() if count}


def cells(matrix):
    assert all(row in matrix.rows and column in matrix.columns for row, column in matrix.cells)
    return {(row.text, column.text): count for (row, column), count in matrix.cells.items()}


@pytest.mark.parametrize(
    ("gold", "tags", "expected"),
    [
        ("B-A I-A O", "B-A I-A O", {"correct": 1}),
        ("B-A E-A S-B", "B-A E-A S-A", {"correct": 1, "wrong_label": 1}),
        ("B-A I-A O", "O O O", {"missed": 1}),
        ("O O O", "O B-A O", {"spurious": 1}),
        ("B-A I-A O", "B-B I-B O", {"wrong_label": 1}),
        ("B-A I-A O", "O B-A I-A", {"wrong_boundary": 1}),
        ("B-A O", "O B-A", {"missed": 1, "spurious": 1}),  # They touch, and share no word.
        ("B-A I-A O", "O B-B I-B", {"missed": 1, "spurious": 1}),
        ("B-A I-A I-A", "B-A B-A I-A", {"wrong_boundary": 1, "spurious": 1}),
        ("B-A O B-A", "B-A I-A I-A", {"wrong_boundary": 1, "missed": 1}),
        ("B-A I-A B-A I-A", "B-A B-A I-A I-A", {"wrong_boundary": 2}),
    ],
)
def test_kinds_of_error(gold, tags, expected):
    assert found(*errors([row(gold, tags, spans=[])])) == expected


def test_a_split_span_is_paired_with_its_larger_part_and_repeats_are_counted():
    rows = [row("B-B O O", "O O O", spans=[]), *[row("B-A I-A I-A", "B-A B-A I-A")] * 2]
    (analysis,) = errors([*rows, *[row("O B-C", "O O")] * 2])
    assert analysis.commonest["wrong_boundary"] == [("A: w0 w1 w2", "A: w1 w2", 2, "a:1")]
    assert analysis.commonest["spurious"] == [("", "A: w0", 2, "a:1")]
    assert [error.gold for error in analysis.commonest["missed"]] == ["C: w1", "B: w0"]


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("B-ARG1 B-V B-C-ARG1", {"correct": 1}),
        ("B-ARG1 O B-C-ARG1", {"correct": 1}),
        ("B-ARG1 B-V O", {"wrong_boundary": 1}),
        ("B-ARG0 B-V B-C-ARG0", {"wrong_label": 1}),
    ],
)
def test_an_argument_in_pieces_is_one_and_the_verb_is_none(tags, expected):
    assert found(*errors([row("B-ARG1 B-V B-C-ARG1", tags)], "srl")) == expected


TAGS = st.sampled_from(["O", "B-A", "I-A", "B-B", "I-B"])


@given(st.lists(st.tuples(TAGS, TAGS), min_size=1, max_size=40))
def test_the_matrix_adds_up_to_the_scorers_counts(pairs):
    gold, tags = zip(*pairs, strict=True)
    matrix = cells(confusion_matrix(*errors([row(" ".join(gold), " ".join(tags), spans=[])])))
    for label, counts in span_scores([gold], [tags])[1].items():
        assert matrix.get((label, label), 0) == counts["correct"]
        assert sum(n for (x, _), n in matrix.items() if x == label) == counts["gold"]
        in_column = sum(n for (_, x), n in matrix.items() if x == label)
        assert in_column + matrix.get((label, "wrong boundary"), 0) == counts["predicted"]


def spans_by_pattern(tags):
    """conlleval's spans as sets of words, with none of tfkit's code."""
    text = "".join(f"{tag}@{position} " for position, tag in enumerate(tags))
    matches = re.finditer(r"[BI]-(\S+)@\d+ (?:I-\1@\d+ )*", text)
    return {frozenset(re.findall(r"@(\d+)", match[0])): match[1] for match in matches}


@pytest.mark.parametrize(
    ("system", "correct", "predicted"),
    [("uh_ritual", 355, 617), ("spinningbytes", 388, 824), ("sjtu_adapt", 365, 727)],
)
def test_the_submissions_to_wnut_2017(wnut, system, correct, predicted):
    wrong_label = wrong_boundary = 0
    for sentence in wnut[system]:
        gold, guesses = spans_by_pattern(sentence["gold"]), spans_by_pattern(sentence["tags"])
        wrong_label += sum(guesses.get(span, label) != label for span, label in gold.items())
        left, right = gold.keys() - guesses.keys(), guesses.keys() - gold.keys()
        if left and right:
            may = np.array([[bool(a & b) and gold[a] == guesses[b] for b in right] for a in left])
            wrong_boundary += may[scipy.optimize.linear_sum_assignment(may, maximize=True)].sum()
    paired = correct + wrong_label + wrong_boundary
    assert errors(wnut[system])[0].counts == {
        "correct": correct,
        "missed": 1079 - paired,
        "spurious": predicted - paired,
        "wrong_label": wrong_label,
        "wrong_boundary": wrong_boundary,
    }


def test_tags_that_mark_no_spans_and_labels_of_sentences_are_only_confused():
    rows = [
        row(
            "N V", "N N", confidence=[1, 0.5], gold_label="ask", label="tell", label_confidence=0.9
        ),
        row("N", "N", gold_label="ask", label="ask", label_confidence=0.92),
        row("V", "V", gold_label=None, label="ask", label_confidence=0.9),
    ]
    tags, labels = errors(rows)
    assert cells(confusion_matrix(tags)) == {("N", "N"): 2, ("V", "N"): 1, ("V", "V"): 1}
    assert cells(confusion_matrix(labels)) == {("ask", "ask"): 1, ("ask", "tell"): 1}
    assert [x[:4] for x in tags.reliability] == [(0.45, 0.55, 1, 0), (0.95, 1.0, 1, 1)]
    assert labels.reliability == [(0.85, 0.95, 2, 1, pytest.approx(0.91))]


def test_a_wrong_sentence_label_is_a_mistake_and_is_counted_by_pair():
    rows = [row(x, x, gold_label="ask", label="tell") for x in ("N", "N V")]
    assert [x[:3] for x in errors(rows)[1].commonest["wrong_label"]] == [("ask", "tell", 2)]
    found = get_recipe("tagger").mistake(rows[0])
    assert (found.size, found.rows["gold label"], found.rows["label"]) == (1, "ask", "tell")


def test_labels_with_few_errors_are_pooled_and_a_label_may_be_named_missed():
    rows = [row("B-A B-A B-B B-C B-missed B-missed", "B-A B-A B-C B-C O O", spans=[])]
    assert cells(confusion_matrix(*errors(rows), most_labels=1)) == {
        ("missed", "missed"): 2,
        ("other labels", "other labels"): 1,
    }
    kinds = collections.Counter(x.is_label for x in confusion_matrix(*errors(rows)).columns)
    assert kinds == {True: 4, False: 2}


def test_bins_and_their_intervals():
    outcomes = [
        (0.0, False),
        (0.8499, True),
        (0.85, True),
        (0.9499, False),
        (0.95, True),
        (1, True),
    ]
    assert [x[:4] for x in reliability(outcomes)] == [
        (0.0, 0.05, 1, 0),
        (0.75, 0.85, 1, 1),
        (0.85, 0.95, 2, 1),
        (0.95, 1.0, 2, 2),
    ]
    for right, size in [(0, 3), (7, 9), (450, 500), (12, 12)]:
        expected = scipy.stats.binomtest(right, size).proportion_ci(method="wilson")
        assert Bin(0, 1, size, right, 0.5).interval == pytest.approx(tuple(expected), abs=1e-6)


def test_the_verb_has_no_part_in_reliability():
    roles = [
        {"role": role, "start": start, "stop": start + 1, "confidence": 0.9}
        for start, role in enumerate(["ARG0", "V", "ARG2"])
    ]
    (analysis,) = errors([row("B-ARG0 B-V B-ARG1", "B-ARG0 B-V B-ARG2", roles=roles)], "srl")
    assert [(x.size, x.right) for x in analysis.reliability] == [(2, 1)]


@pytest.mark.parametrize("recipe", ["tagger", "srl"])
def test_training_leaves_what_the_plot_needs(trained, recipe, tmp_path):
    html = tfkit.Run(trained(recipe)).report(tmp_path / "page.html").read_text()
    assert "share right" in html
    assert "holds no confidences" not in html


def test_the_page_with_and_without_confidences(trained, tmp_path):
    run = tfkit.Run(trained.copy("tagger", tmp_path))
    for path in (run.path / "eval").iterdir():
        if not path.name.startswith("dev."):
            path.unlink()

    def page(rows):
        lines = "".join(json.dumps(x) + "\n" for x in rows)
        (run.path / "eval/dev.predictions.jsonl").write_text(lines)
        html = run.report().read_text()
        assert "<i>" not in html
        return " ".join(re.sub("<[^>]*>", "", html).split())

    span = {"label": "<i>", "start": 0, "stop": 1}
    text = page([row("B-A", "B-<i>", spans=[span])])
    assert "correct 0, missed 0, spurious 0, wrong label 1, wrong boundary 0" in text
    assert "holds no confidences" in text
    more = {"spans": [span | {"confidence": 0.9}], "gold_label": "<i>", "label": "b"}
    text = page([row("B-A", "B-<i>", **more), *[row("B-<i>", "B-<i>", **more)] * 3])
    assert "from 0.85 to 0.95, 75.0% are right: 3 of 4." in text
    assert "Confusion matrix of sentence labels" in text
    assert "Errors in" not in page([])
