import numpy as np
import pytest
from seqscore.encoding import get_encoding

from tests.support import normal
from tfkit.corpora.srl import read_propositions
from tfkit.recipes.srl.config import SrlModel
from tfkit.recipes.srl.model import Finder
from tfkit.recipes.srl.scoring import end_to_end, score, sentences
from tfkit.tags import Span, spans_to_tags, tags_to_spans


def counts(gold, predicted):
    _, by_role = score([tags_to_spans(gold.split())], [tags_to_spans(predicted.split())])
    return {role: (row["correct"], row["predicted"], row["gold"]) for role, row in by_role.items()}


@pytest.mark.parametrize(
    ("gold", "predicted", "expected"),
    [
        ("B-A0 I-A0 B-V", "B-A0 O B-V", {"A0": (0, 1, 1)}),
        ("B-V O B-C-V", "O B-V O", {}),
        ("B-A1 B-V B-C-A1", "B-A1 B-V B-C-A1", {"A1": (1, 1, 1)}),
        ("B-A1 B-V B-C-A1", "B-A1 B-V O", {"A1": (0, 1, 1)}),
        ("B-A1 B-V B-C-A1", "B-A1 B-V B-A1", {"A1": (0, 2, 1)}),
        ("O B-V B-A1", "O B-V B-C-A1", {"A1": (1, 1, 1)}),
        ("B-A1 B-A1 B-C-A1", "B-A1 O O", {"A1": (1, 1, 2)}),
        ("B-A0 B-R-A0", "B-A0 B-A0", {"A0": (1, 2, 1), "R-A0": (0, 0, 1)}),
    ],
    ids=["exact", "V", "whole", "piece missed", "not joined", "orphan", "latest", "reference"],
)
def test_conll_2005_rules(gold, predicted, expected):
    assert counts(gold, predicted) == expected


def test_percentages():
    gold = [[Span("A0", 0, 1), Span("A1", 2, 3)], [Span("A0", 0, 2), Span("A1", 3, 4)]]
    overall, _ = score(gold, [[Span("A0", 0, 1)], []])
    assert overall == {"precision": 100, "recall": 25, "f1": 40}
    assert score([[]], [[]])[0] == {"precision": 0, "recall": 0, "f1": 0}


def test_equals_seqscore_where_no_argument_continues(shared_data):
    random, decode = np.random.default_rng(0), get_encoding("BIO").decode_labels
    gold, predicted, correct, total = [], [], 0, 0
    for record in read_propositions(shared_data / "propbank-ewt/ewt.dev.gold_conll.gz"):
        spans = [span for span in record.spans if not span.label.startswith("C-")]
        cut = [s._replace(stop=s.start + 1) if random.random() < 0.3 else s for s in spans]
        gold.append(spans)
        predicted.append([span for span in cut if random.random() < 0.9])
        a, b = (
            {m for m in decode(spans_to_tags(side[-1], record.length)) if m.type != "V"}
            for side in (gold, predicted)
        )
        correct, total = correct + len(a & b), total + len(a) + len(b)
    assert score(gold, predicted)[0]["f1"] == pytest.approx(200 * correct / total)


def test_end_to_end_counts_missed_and_spurious_predicates_and_every_sentence(tmp_path):
    left = "She - (A0*) (A0*)\nate eat (V*) *\nleft leave * (V*)\n\n"
    (path := tmp_path / "a.txt").write_text(f"Title -\n\n{left}Bye -\n\n{left}")
    records = list(read_propositions(path))
    examples = [*records, *(x for record in records for x in record.unmarked)]
    grouped = sentences(examples)
    assert [(examples[x.first].words[0], x.examples) for x in grouped] == [
        *[("She", {1: 0, 2: 1}), ("She", {1: 2, 2: 3}), ("Title", {}), ("Bye", {})]
    ]
    gold = [{p: records[i].spans for p, i in x.examples.items()} for x in grouped]
    found = [gold[0], {1: [Span("ARG1", 0, 1)]}, {0: [Span("V", 0, 1)]}, {}]
    # Of 4 predicates 3 are among the 4 found, and of 4 arguments 2 are among the 3 found.
    assert end_to_end(gold, found) == pytest.approx({"predicate_f1": 75, "end_to_end_f1": 400 / 7})


def test_an_untrained_model_invents_no_predicates_for_the_first_check_to_label():
    assert np.max(Finder(SrlModel(units=8)).logits(normal(4, 30, 8))) <= 0
