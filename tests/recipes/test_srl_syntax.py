"""SRL learns from a corpus's parses, and needs none to predict or to go on."""

import gzip
import re

import numpy as np
import pytest

import tfkit
from tests import parses
from tests.fixtures import make_parses
from tests.support import read_json
from tfkit.corpora.reading import Options, Reading
from tfkit.corpora.srl import read_propositions
from tfkit.features.word_features import WordFeatures
from tfkit.recipes.srl import syntax
from tfkit.recipes.srl.config import SrlModel

SENTENCE = parses.SENTENCE.format("Ann", "saw", "box")
EDGES = {"opens": ["(S(NP", "(VP", "(NP", "", ""], "closes": ["NP)", "", "", "VP))", "S)"]}


def read(tmp_path, text, **options):
    (path := tmp_path / "a.conll").write_text(text)
    reading = Reading(path, Options(**options))
    return list(read_propositions(reading)), reading


def edges_of(record, vocabularies):
    ids = syntax.Targets(vocabularies)(record)
    return {name: [vocabularies[name][i] for i in ids[name]] for name in syntax.EDGES}


def test_each_word_has_the_phrases_that_it_opens_and_closes(tmp_path):
    records, reading = read(tmp_path, SENTENCE + SENTENCE.replace("(VP*", "(UCP*"))
    assert (reading.used["parse"], list(reading.ignored)) == ("column 6", ["lemma"])
    vocabularies = syntax.build_vocabularies(records[:1], SrlModel())
    assert edges_of(records[0], vocabularies) == EDGES
    assert edges_of(records[1], vocabularies)["opens"][:3] == ["(S(NP", "<rare>", "(NP"]
    assert set(syntax.build_vocabularies(records, SrlModel(parse_weight=0))) == {"parts_of_speech"}


@pytest.mark.parametrize("flaw", ["VP*", "*", "(VP(VP*", "-"])
def test_a_malformed_parse_is_named_and_its_roles_are_kept(flaw, tmp_path):
    (sound, flawed), reading = read(tmp_path, SENTENCE + SENTENCE.replace("(VP*", flaw))
    assert reading.notes == {"sentence(s) with no usable parse": 1}
    (place,) = reading.amended["malformed parse(s) left out"]
    assert re.match(rf"{re.escape(str(reading.path))}:(7|8|11): ", place)
    assert flawed.spans == sound.spans
    vocabularies = syntax.build_vocabularies([sound, flawed], SrlModel())
    assert edges_of(flawed, vocabularies) == dict.fromkeys(EDGES, ["<none>"] * 5)


@pytest.mark.parametrize("placeholder", ["*", "-", "_", "(TOP*)", "(TOP(NOPARSE*))"])
def test_a_placeholder_is_no_parse(placeholder, tmp_path):
    unparsed = f"d 0 0 Go VB {placeholder} go go.01 (V*)\n\n"
    (record,), reading = read(tmp_path, unparsed)
    assert (record.phrases, reading.notes, "parse" in reading.used) == ((), {}, False)
    records, reading = read(tmp_path, 200 * unparsed + SENTENCE)
    assert (reading.notes, reading.amended) == ({"sentence(s) with no usable parse": 200}, {})
    assert records[-1].phrases


def test_the_syntax_can_be_ignored(tmp_path):
    (record,), reading = read(tmp_path, SENTENCE, ignore=["Parse", "part_of_speech"])
    assert (record.phrases, record.parts_of_speech) == ((), None)
    assert list(reading.ignored) == ["lemma", "part of speech", "parse"]
    assert list(reading.used) == ["word", "predicate", "roles"]


@pytest.mark.parametrize(
    ("settings", "ignored"),
    [
        ({"model.parse_weight": 0}, ["parse"]),
        ({"data.ignore": [6]}, ["parse"]),
        ({"model.pos_weight": 0}, ["part of speech"]),
        ({"data.ignore": ["POS"]}, ["part of speech"]),
    ],
)
def test_syntax_that_is_not_learnt_is_reported_as_ignored(settings, ignored, tmp_path):
    (tmp_path / "train.conll").write_text(SENTENCE)
    (tmp_path / "dev.conll").write_text(SENTENCE.replace("Ann", "Bo"))
    report = tfkit.validate_corpus("srl", data=tmp_path, settings=settings)
    (account,) = report.splits["train"]["read_as"]
    assert account["ignored"] == ["lemma", *ignored]
    assert account["used"].keys().isdisjoint(ignored)
    assert "doubtful-reading" not in str(report)


def test_universal_propositions_go_without_their_parts_of_speech(tmp_path):
    line = "1 Go go VERB VB _ 0 root _ _ go.01 V\n".replace(" ", "\t")
    assert read(tmp_path, line)[0][0].parts_of_speech == ("VB",)
    (record,), reading = read(tmp_path, line, ignore=["pos"])
    assert (record.parts_of_speech, list(reading.used)) == (None, ["word", "roles"])


def test_real_phrases_are_the_brackets_of_the_file(shared_data):
    path = shared_data / "propbank-ewt/ewt.dev.gold_conll.gz"
    rows = filter(None, map(str.split, gzip.decompress(path.read_bytes()).decode().splitlines()))
    brackets = sum(row[5].count("(") - row[5].count("(TOP") for row in rows)
    records = [x for record in read_propositions(path) for x in (record, *record.unmarked)]
    assert sum(map(len, {id(x.words): x.phrases for x in records}.values())) == brackets


@pytest.mark.slow
def test_a_run_learns_the_phrases_and_goes_on_without_them(tmp_path):
    run = make_parses.train(tmp_path)
    vocabularies = read_json(run.path / "vocabularies.json")
    words = np.array([["Ann", "saw", "the", "box", "."]])
    inputs = {"features": WordFeatures(vocabularies["features"])(words), "predicate": np.int32([1])}
    outputs = run.model.encode(inputs)[2]
    assert {x: [vocabularies[x][i] for i in np.argmax(outputs[x][0], 1)] for x in EDGES} == EDGES

    new = {
        "words": ["Bo", "left", "today"],
        "predicate": 1,
        "tags": ["B-ARG0", "B-V", "B-ARGM-TMP"],
    }
    dev = new | {"words": ["Cy", "left", "today"]}
    out = tmp_path / "later"
    later = tfkit.train("srl", train=[new] * 8, dev=[dev], out=out, start_from=run.path, epochs=8)
    export = tfkit.load(later.export(tmp_path / "export", format="onnx"))
    (frame,) = export.predict("Bo left today", predicates=[1]).frames
    assert [role.label for role in frame.roles] == ["ARG0", "ARGM-TMP"]
