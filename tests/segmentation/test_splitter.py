"""Words and sentences, by default and as small corpora teach them."""

import json

import pytest

from tfkit.segmentation.conventions import Conventions
from tfkit.segmentation.learning import learn_conventions
from tfkit.segmentation.splitter import Splitter


def words(text, conventions=None):
    return " ".join(text[start:stop] for start, stop in Splitter(conventions).words(text))


def taught(*sentences):
    learnt = learn_conventions((sentence.split(), None) for sentence in sentences * 3)
    stored = Conventions.from_json(json.loads(json.dumps(learnt.to_json())))
    assert stored == learnt
    return stored


@pytest.mark.parametrize(
    "whole",
    [
        *("@ada_99", "#NLP2026", "ada.b+x@mail.example.org", "https://example.org/a?b=1&c=d#e"),
        *("👩‍👩‍👧‍👦", "🇩🇰", "👍🏽", "1️⃣", "Zoe\u0308", "दिल्ली", "مُحَمَّد", "O'Hara", "1,200.50"),
    ],
)
def test_some_things_stay_whole_under_any_conventions(whole):
    for conventions in (None, taught("big - eyed , item # one @ home .")):
        assert words(f"({whole}), then", conventions) == f"( {whole} ) , then"


@pytest.mark.parametrize(
    ("corpus", "text", "expected"),
    [
        (
            ["I do n't e - mail Bo 's dog ."],
            "Ann's son won't re-run.",
            "Ann 's son wo n't re - run .",
        ),
        (
            ["I don't e-mail Bo's big-eyed dog ."],
            "Ann's son won't re-run.",
            "Ann's son won't re-run .",
        ),
        (["l' eau et d' autres"], "l'ami d'Anne", "l' ami d' Anne"),
        (["wow !!! so good !!"], "Yes!!!!", "Yes !!!!"),
        (["det er bl.a. godt ."], "Han har bl.a. en kat.", "Han har bl.a. en kat ."),
        (
            ["我 在 北京 工作 。", "他 在 上海 。"],
            "他在北京用iPhone工作。",
            "他 在 北京 用 iPhone 工作 。",
        ),
        (["我 在 北 京 用 iPhone 。"], "他在北京用iPhone 15。", "他 在 北 京 用 iPhone 15 。"),
    ],
)
def test_text_is_split_as_the_corpus_was(corpus, text, expected):
    assert words(text, taught(*corpus)) == expected


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Li met J. Smith in the U.S. today.", "He paid $3.50!", '"Why?" she asked.'],
        ["A title\n\n", "The text goes\non here."],
        ["他来了。", "你呢\uff1f"],
        ["Great 🙂!", "see you... maybe"],
    ],
)
def test_sentences(sentences):
    text = ("" if sentences[0].endswith("。") else " ").join(sentences)
    found = [text[x[0][0] : x[-1][1]] for x in Splitter().sentences(text)]
    assert found == [sentence.strip() for sentence in sentences]


def test_only_a_new_run_reads_on_after_more_abbreviations():
    text = "It costs approx. 5 euros, cf. Smith. Pay now."
    found = [len(list(Splitter(x).sentences(text))) for x in (taught("Ann left ."), None)]
    assert found == [2, 4]
