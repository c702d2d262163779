"""Spans by character offset: what does not fit the words, and each tool's own habits."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfkit
from tests.fixtures.make_readings import CASES
from tests.inference.test_sentences import answers
from tfkit.corpora import tagged
from tfkit.corpora.reading import Options, Reading
from tfkit.corpora.text import Line, Place
from tfkit.segmentation.conventions import Conventions
from tfkit.segmentation.splitter import Splitter

pytestmark = pytest.mark.filterwarnings("error::tfkit.errors.DataWarning")


def from_records(*records, **settings):
    lines = [Line(Place("a", i), json.dumps(x)) for i, x in enumerate(records, start=1)]
    reading = Reading(CASES / "a.jsonl", Options.of(settings), lines=lines, strict=True)
    return list(tagged.read_sentences(reading)), reading


def from_files(folder, files, **settings):
    for name, content in files.items():
        (folder / name).write_text(content, newline="")
    reading = Reading(folder / next(iter(files)), Options.of(settings))
    return list(tagged.read_sentences(reading)), reading


def marked(sentences):
    return [(y.label, " ".join(x.words[y.start : y.stop])) for x in sentences for y in x.spans]


def test_a_record_gives_words_spaces_and_a_label():
    record = {"text": " Call  Omar, don\u2019t wait.", "spans": [[6, 11, "PER"]], "label": "call"}
    (found,), reading = from_records(record)
    assert found.shown() == "[call] Call/O Omar/B-PER ,/O do/O n't/O wait/O ./O"
    assert found.spaces == (True, False, True, False, True, False, True)
    assert not reading.amended  # A space at a span's edge cuts no word.


def test_records_of_both_kinds_mix():
    found, _ = from_records(
        {"tokens": ["Ada"], "tags": ["B-PER"], "text": "Ada", "spans": [[0, 3, "LOC"]]},
        {"text": "Call Omar", "spans": [[5.0, "9", "PER"]]},
        {"text": "to Oslo", "tags": "O B-LOC", "entities": []},
        ["in Lima", {"entities": [[3, 7, "LOC"]], "cats": {}}],
    )
    assert marked(found) == [("PER", "Ada"), ("PER", "Omar"), ("LOC", "Oslo"), ("LOC", "Lima")]


def test_what_does_not_fit_the_words_is_counted_and_named():
    spans = [[5, 9, "PER"], [17, 21, "LOC"], [17, 26, "ORG"], [17, 26, "ORG"], [4, 5, "X"]]
    records = [{"text": "Call Annas at my Oslo Bank", "spans": spans}]
    other = [{"text": "Call Bo", "spans": [[5, 7, "PER"]]}]
    assert marked(from_records(*records)[0]) == [("PER", "Annas"), ("ORG", "Oslo Bank")]
    report = tfkit.validate_corpus("tagger", train=records, dev=other)
    assert {x.message: x.examples for x in report.findings if x.code == "amended"} == {
        "train has 1 span widened for cutting a word.": (
            "train[0]: PER 'Anna' at 5 is read as 'Annas'",
        ),
        "train has 1 span left out for overlapping another.": (
            "train[0]: LOC 'Oslo' at 17 shares a word with ORG 'Oslo Bank' at 17",
        ),
        "train has 1 span left out for holding no word.": ("train[0]: X ' ' at 4",),
    }


@given(st.data(), st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")))
def test_no_character_or_span_is_lost(data, text):
    text += "ab"
    ends = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    spans = [[*x, f"L{i}"] for i, x in enumerate(data.draw(st.lists(ends, max_size=4)))]
    found, reading = from_records({"text": text, "spans": spans})
    bare = "".join(text.replace("\u2019", "'").split())
    assert "".join(word for x in found for word in x.words) == bare
    left_out = sum(len(x) for what, x in reading.amended.items() if "left out" in what)
    assert len(marked(found)) + left_out == len(spans)
    for label, words in marked(found):
        start, end, _ = spans[int(label[1:])]
        assert "".join(text[start:end].replace("\u2019", "'").split()) in words.replace(" ", "")


def test_a_document_is_split_but_never_through_a_span():
    text = "We saw Help! The Movie. It was long.\n\nAda left."
    found, _ = from_records({"text": text, "spans": [[7, 22, "FILM"], [38, 41, "PER"]]})
    sentences = ["We saw Help ! The Movie .", "It was long .", "Ada left ."]
    assert [" ".join(x.words) for x in found] == sentences
    assert marked(found) == [("FILM", "Help ! The Movie"), ("PER", "Ada")]


def test_a_text_with_a_label_stays_whole_unless_labels_are_ignored():
    record = {"text": "Hello. Call Omar.", "entities": [[12, 16, "PER"]], "cats": ["call"]}
    assert [(x.label, x.length) for x in from_records(record)[0]] == [("call", 5)]
    found, _ = from_records(record, ignore=["label"])
    assert [(x.label, x.length) for x in found] == [(None, 2), (None, 3)]


def test_a_label_of_too_long_a_text_goes_to_each_sentence():
    found, reading = from_records({"text": "Call Omar. " * 700, "spans": [], "label": "call"})
    assert [(x.label, x.length) for x in found] == [("call", 3)] * 700
    assert "given to each sentence" in next(iter(reading.amended))


def test_text_to_score_is_split_as_its_run_would_whatever_the_spans():
    splitter = Splitter(Conventions(joins=frozenset(["a-a"]), passage_words=0))
    record = {"text": "Re-run Help! The Movie. Now.", "spans": [[7, 22, "FILM"]]}
    found, _ = from_records(record, splitter=splitter)
    assert [(" ".join(x.words), x.cuts) for x in found] == [
        ("Re-run Help ! The Movie .", (3,)),
        ("Now .", ()),
    ]
    (whole,), _ = from_records(record | {"label": "play"}, splitter=splitter)
    assert (whole.length, whole.cuts) == (8, (3, 6))


def test_dev_is_whole_documents_in_any_order(tmp_path):
    rows = [[f"Ada has {i}. Bo has {i}.", {"entities": [[0, 3, "PER"]]}] for i in range(3000)]

    def dev(rows):
        (tmp_path / "a.json").write_text(json.dumps(rows))  # One line, longer than a line may be.
        return {x.words for x in tfkit.read_splits("tagger", data=tmp_path)["dev"]}

    found = dev(rows)
    assert len(found) == 2 * len({x[2] for x in found}) > 100
    assert dev(rows[::-1]) == found


FAMILY = "\U0001f468\u200d\U0001f469\u200d\U0001f467"


@pytest.mark.parametrize(("start", "is_unusual"), [(9, False), (6, True), (2, True)])
def test_doccano_counts_utf_16_units_or_characters_or_graphemes(start, is_unusual):
    record = {"text": f"{FAMILY} Omar stayed here", "label": [[start, start + 4, "PER"]]}
    found, reading = from_records(record)
    assert (marked(found), bool(reading.amended)) == ([("PER", "Omar")], is_unusual)


@pytest.mark.parametrize(
    ("key", "unit", "expected"),
    [("label", "auto", "北 京"), ("label", "characters", "京 好"), ("spans", "auto", "京 好")],
)
def test_where_every_unit_fits_the_format_or_the_setting_decides(key, unit, expected):
    found, _ = from_records({"text": "🙂北京好", key: [[2, 4, "LOC"]]}, offsets=unit)
    assert marked(found) == [("LOC", expected)]


def test_doccanos_label_ids_need_their_names():
    record = {"data": "Ada", "annotations": [{"label": 1, "start_offset": 0, "end_offset": 3}]}
    assert marked(from_records(record, labels=["LOC", "PER"])[0]) == [("PER", "Ada")]
    with pytest.raises(tfkit.DataError, match=r"an id for its label.*data\.labels"):
        from_records(record)


def test_of_two_lists_of_spans_one_must_be_named():
    record = {"text": "Ada", "entities": [[0, 3, "PER"]], "label": []}
    with pytest.raises(tfkit.DataError, match=r"both 'entities' and 'label'.*data\.column"):
        from_records(record)
    assert marked(from_records(record, column="label")[0]) == []


def test_a_scheme_for_other_files_leaves_spans_alone():
    found, _ = from_records({"text": "Ada Berg", "spans": [[0, 8, "PER"]]}, scheme="io")
    assert marked(found) == [("PER", "Ada Berg")]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"spans": [[5, 10, "PER"]]}, "5 to 10 is not in the text"),
        ({"spans": [[5, 5, "PER"]]}, "does not start before it ends"),
        ({"spans": [[-4, 9, "PER"]]}, "does not start before it ends"),
        ({"spans": [["PER", 5, 9]]}, "is not a span"),
        ({"spans": [[5.5, 9, "PER"]]}, "is not a span"),
        ({"spans": [5, 9, "PER"]}, "For spans by character offset, write"),
        ({"spans": [[5, 9, "PER"]], "tokens": ["Call", "Omar"]}, "data.word_column=text"),
        ({"spans": [[5, 9]]}, "is not a span"),
        ({"spans": [[5, 9, "PER"], 3]}, "is not a span"),
        ({"spans": [[5, 9, " "]]}, "no name for its label"),
        ({"spans": [{"start": 4, "end": 8, "label": "P", "text": "Omar"}]}, "is ' Oma', and not"),
        ({"spans": [], "tfkit_words": [["Call", "Bo"]]}, "tfkit_words.* at ' Omar'"),
        ({"spans": [], "text": "a\0"}, "not text"),
        ({"spans": [[0, 4001, "X"]], "text": "a " * 2001}, "over the limit.*Shorten its spans"),
    ],
)
def test_a_bad_record_is_named(record, message):
    with pytest.raises(tfkit.DataError, match=f"^a:1: .*{message}"):
        from_records({"text": "Call Omar"} | record)


def annotation(label, **others):
    value = {"start": 5, "end": 9, "text": "Omar", "labels": [label]}
    return {"result": [{"type": "labels", "from_name": "ner", "value": value}], **others}


def task(*annotations):
    return {"id": 7, "data": {"text": "Call Omar"}, "annotations": annotations}


def test_label_studio_reads_one_finished_annotation_of_each_task():
    found, reading = from_records(
        task(annotation("A"), annotation("B", was_cancelled=True)),
        task(annotation("C", was_cancelled=True)),
        task() | {"predictions": [annotation("D")]},
        task(annotation("E", ground_truth=True), annotation("F", updated_at="2024")),
        task(annotation("G", updated_at="2025", id=1), annotation("H", updated_at="2024")),
    )
    assert [label for label, _ in marked(found)] == ["A", "E", "G"]
    assert reading.notes == {"skipped task(s)": 1, "task(s) with no annotation": 1}
    assert list(reading.amended.values()) == [["a:5: task 7, annotation 1"]]
    assert "predictions" in reading.ignored


def test_label_studios_choice_is_the_sentences_label():
    made = annotation("PER")
    for name, choice in [("intent", "call"), ("mood", "calm")]:
        made["result"].append(
            {"type": "choices", "from_name": name, "value": {"choices": [choice]}}
        )
    with pytest.raises(tfkit.DataError, match=r"intent and mood.*data\.columns\.label"):
        from_records(task(made))
    assert from_records(task(made), columns={"label": "mood"})[0][0].label == "calm"
    assert from_records(task(made), ignore=["mood"])[0][0].label == "call"


def test_label_studio_refuses_a_control_that_no_task_has():
    with pytest.raises(tfkit.DataError, match=r"data\.column is 'entities'.* ner"):
        from_records(task(annotation("PER")), column="entities")


def test_brats_fragments_and_other_lines(tmp_path):
    text = "Ada left.\nNorth and South America, New\nyork.\n"
    lines = [
        "T1\tLOC 10 15;26 33\tNorth America",
        "T2\tLOC 35 38;39 43\tNew york",
        *("E1\tMove:T1", "A1\tNegated E1", "*\tEquiv T1 T2", "#1\tAnnotatorNotes T1\tsure?"),
        "N1\tReference T2 Wikipedia:1\tNew York",
    ]
    found, reading = from_files(tmp_path, {"a.txt": text, "a.ann": "\n".join(lines)})
    assert marked(found) == [("LOC", "North"), ("LOC", "America"), ("LOC", "New york")]
    assert [(x.place.line, x.document) for x in found] == [(1, "a.txt"), (2, "a.txt")]
    assert list(reading.amended.values()) == [[f"{tmp_path / 'a.ann'}:1: LOC 'America' at 26"]]
    assert (reading.notes.total(), reading.companions) == (5, [tmp_path / "a.ann"])
    assert from_files(tmp_path, {"a.ann": "\n".join(lines)})[0] == found


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("Hi.\r\nAda", 5),
        ("Hi.\r\nAda", 4),
        ("Hi.\nAda", 5),
        ("\ufeffHi.\r\nAda", 6),
        ("🙂.\nAda", 4),
    ],
)
def test_brats_quotes_show_how_its_text_was_counted(tmp_path, text, start):
    found, _ = from_files(tmp_path, {"a.txt": text, "a.ann": f"T1\tPER {start} {start + 3}\tAda"})
    assert marked(found) == [("PER", "Ada")]


@pytest.mark.parametrize(
    ("line", "message"),
    [("T1\tPER 0 3\tAda", "is 'Now', and not 'Ada'"), ("T1\tPER 4\tAda", "not one of brat's")],
)
def test_a_bad_line_of_brats_is_named(tmp_path, line, message):
    with pytest.raises(tfkit.DataError, match=rf"a\.ann:2: .*{message}"):
        from_files(tmp_path, {"a.txt": "Now Ada left.", "a.ann": f"\n{line}"})


def test_annotations_without_their_text_are_mentioned(tmp_path):
    from_files(tmp_path, {"a.txt": "Ada left.", "a.ann": "T1\tPER 0 3\tAda", "b.ann": ""})
    with pytest.warns(tfkit.DataWarning, match=r"Not reading .*b\.ann.* b\.txt"):
        tfkit.read_splits("tagger", data=tmp_path)


FILES = [
    "brat/dev/notes.txt",
    "brat/dev/notes.ann",
    "doccano-offsets/dev.jsonl",
    "label-studio-json/dev.json",
    "spacy-offsets/dev.json",
]


@pytest.mark.parametrize("name", FILES)
def test_predict_takes_their_texts(name):
    found = answers("tagger", CASES / name)
    assert [x.text for x in found] == ["Bram lives in Port Wennet.", "Tilda Marrow left."]


@pytest.mark.slow
def test_evaluate_scores_them_as_it_does_the_same_words_and_tags(trained, tmp_path):
    run = tfkit.load(trained.copy("tagger", tmp_path))
    tags = ["B-PER O O B-LOC I-LOC O", "B-PER I-PER O O"]
    words = ["Bram lives in Port Wennet .", "Tilda Marrow left ."]
    expected = run.evaluate([{"words": a, "tags": b} for a, b in zip(words, tags, strict=True)])
    for name in FILES:
        found = run.evaluate(CASES / name)
        assert (found.scores, found.breakdown) == (expected.scores, expected.breakdown)


def test_several_labels_of_one_text_are_named():
    record = {"text": "Help", "spans": [], "cats": {"urgent": 1, "lost": 1, "bill": 0}}
    (found,), reading = from_records(record)
    assert (found.label, list(reading.amended.values())) == ("lost#urgent", [["a:1: lost#urgent"]])


def test_a_choice_in_prodigy_is_read_and_one_in_json_min_is_mentioned():
    record = {"text": "Help", "spans": [], "accept": ["lost"], "answer": "accept"}
    assert from_records(record)[0][0].label == "lost"
    record = {"text": "Help", "annotation_id": 1, "created_at": "2024", "topic": "lost"}
    with pytest.warns(tfkit.DataWarning, match=r"data\.columns\.label=topic") as caught:
        from_records(record, record)
    assert len(caught) == 1
    assert from_records(record, columns={"label": "topic"})[0][0].label == "lost"
    assert from_records(record, ignore=["topic"])[0][0].label is None


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.zip": "PK\x03\x04\0"}, "an archive. Unpack it"),
        ({"a.spacy": "x\0"}, "DocBin"),
        ({"a.csv": 'text,label\nCall Bo,"[{""start"": 5, ""end"": 7}]"\n'}, "Export them as JSON"),
        ({"a.txt": "".join(f"Call Bo {'very ' * n}soon now\n" for n in range(5))}, "no labels"),
        ({"a.txt": "Call Bo", "b.txt": "Hi", "b.ann": ""}, r"add an empty a\.ann"),
    ],
)
def test_what_cannot_be_read_gets_its_own_remedy(tmp_path, files, message):
    with pytest.raises(tfkit.DataError, match=message):
        from_files(tmp_path, files)


def test_texts_that_share_a_greeting_are_not_versions_of_one(tmp_path):
    for i in range(3):
        from_files(tmp_path, {f"{i}.txt": f"Hi.\nHello.\nThanks.\nBike {i} broke.", f"{i}.ann": ""})
    assert sum(map(len, tfkit.read_splits("tagger", data=tmp_path).values())) == 12
