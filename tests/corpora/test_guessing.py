"""A reader uses what could change the meaning, or refuses and names the setting that decides."""

import json
import warnings

import pytest

import tfkit
from tests.sounds import record
from tfkit.corpora.speech.transcripts import normalise
from tfkit.corpora.split import Split
from tfkit.corpora.tagged.sentence import Sentence
from tfkit.corpora.text import Place

MISC = "1\tOslo\t_\tPROPN\t_\t_\t0\troot\t_\tname=B-LOC\n2\tis\t_\tAUX\t_\t_\t1\tcop\t_\t_\n"


@pytest.fixture
def read(tmp_path):
    record(tmp_path / "a.wav")

    def write_and_read(recipe, name, content, **settings):
        (path := tmp_path / name).write_text(content)
        found = tfkit.read_splits(recipe, train=path, dev=path, settings={"data": settings})
        return [x.shown() for x in found["train"]]

    return write_and_read


@pytest.mark.parametrize(
    ("recipe", "name", "content", "message", "settings", "first"),
    [
        (
            "tagger",
            "a.conllu",
            MISC,
            "data.column=misc:name",
            {"column": "misc:name"},
            "Oslo/B-LOC is/O",
        ),
        (
            "tagger",
            "a.txt",
            "Oslo B-LOC NNP\nis O VB\n",
            "data.column=2",
            {"column": 2},
            "Oslo/B-LOC is/O",
        ),
        (
            "tagger",
            "a.jsonl",
            '{"tokens": ["a"], "tags": [1]}',
            "data.labels",
            {"labels": "O,B-X"},
            "a/B-X",
        ),
        (
            "chatbot",
            "a.csv",
            "context,question,answer\nc,q,a\n",
            r"data.ignore=\[context\]",
            {"ignore": "context"},
            "'q' -> 'a'",
        ),
        (
            "chatbot",
            "a.csv",
            "context,question,answer\nc,q,a\n",
            "data.columns",
            {"columns": {"input": "context"}},
            "'q\\nc' -> 'a'",
        ),
        (
            "chatbot",
            "a.tsv",
            "Go.\tVa !\tCC-BY 2.0\n",
            "data.columns=",
            {"columns": {"prompt": 1, "reply": 2}},
            "'Go.' -> 'Va !'",
        ),
        (
            "chatbot",
            "a.jsonl",
            '{"ask": "q", "say": "a"}',
            "data.columns=",
            {"columns": {"prompt": "ask", "reply": "say"}},
            "'q' -> 'a'",
        ),
        (
            "chatbot",
            "a.txt",
            "L1 +++$+++ Hi\nL2 +++$+++ Yo\n",
            "data.format=lines",
            {"format": "lines"},
            "'L1 +++$+++ Hi' -> 'L2 +++$+++ Yo'",
        ),
        (
            "chatbot",
            "a.txt",
            "a;b\nc;d\ne;f\ng;h\n",
            "data.separator=';'",
            {"separator": ";"},
            "'a' -> 'b'",
        ),
        (
            "chatbot",
            "a.txt",
            "a\nb\nc\n\nd\ne\n",
            "data.format=dialogues",
            {"format": "dialogues"},
            "'a' -> 'b'",
        ),
        (
            "chatbot",
            "a.txt",
            "1 your persona: x\n2 a\tb\n",
            r"data.ignore=\[persona\]",
            {"ignore": ["persona"]},
            "'a' -> 'b'",
        ),
        (
            "asr",
            "a.csv",
            "path,text,from\na.wav,ab,0.1\n",
            "'from' is not read",
            {"columns": {"start": "from"}},
            "a.wav[0.1:]: ab",
        ),
        (
            "asr",
            "a.txt",
            "a.wav\t0.64\tab\n",
            "data.columns=",
            {"columns": {"audio": 1, "transcript": 3}},
            "a.wav: ab",
        ),
        (
            "asr",
            "a.csv",
            "a.wav,ab\n",
            "data.columns=",
            {"columns": {"audio": 1, "transcript": -1}},
            "a.wav: ab",
        ),
        (
            "asr",
            "a.csv",
            "path,text,start,end,duration\na.wav,ab,0,0.5,9\n",
            "data.ignore",
            {"ignore": "duration"},
            "a.wav[0:0.5]: ab",
        ),
    ],
)
def test_the_refusal_names_a_setting_that_reads_it(
    read, recipe, name, content, message, settings, first
):
    with pytest.raises(tfkit.DataError, match=message):
        read(recipe, name, content)
    assert read(recipe, name, content, **settings)[0] == first


@pytest.mark.parametrize(
    ("recipe", "name", "content", "ignored"),
    [
        ("tagger", "a.conll", "# intent = Call\ncall O\nOmar B-who\n", "label"),
        ("tagger", "a.conll", "# intent = Call\ncall O\nOmar B-who\n", "Intent"),
        ("tagger", "a.jsonl", '{"tokens": ["a"], "tags": ["O"], "intent": "x"}', "label"),
        ("srl", "a.conll", "d 0 0 Go VB (TOP*) go go.01 (V*)\n", "Part-of-speech"),
        ("chatbot", "a.csv", "Context,question,answer\nc,q,a\n", "context"),
        ("chatbot", "a.csv", "question,answer\nq,a,more\n", "column 3"),
        ("chatbot", "a.txt", "1 your persona: x\n2 a\tb\n", "Persona"),
        ("asr", "a.csv", "path,text,duration\na.wav,ab,9\n", "duration"),
    ],
)
def test_only_a_name_to_ignore_that_matches_nothing_is_warned_of(
    read, recipe, name, content, ignored
):
    with warnings.catch_warnings(action="error", category=tfkit.DataWarning):
        expected = read(recipe, name, content, ignore=[ignored])
    with pytest.warns(tfkit.DataWarning, match="data.ignore has 'contxt', but"):
        assert read(recipe, name, content, ignore=[ignored, "contxt"]) == expected


def test_files_in_two_languages_are_not_paired_with_themselves(tmp_path):
    for language in ("en", "de"):
        (tmp_path / f"train.{language}.txt").write_text("a\nb\nc\nd\n")
    with pytest.raises(tfkit.DataError, match="seem to be parallel"):
        tfkit.read_splits("chatbot", data=tmp_path)


@pytest.mark.parametrize(
    ("recipe", "name", "good", "bad"),
    [
        ("tagger", "a.conll", "w{} B-X\nb O\n\n", "a B-X\nb\n\n"),
        ("tagger", "a.conll", "w{} B-X\nb O\n\n", "a B-X\nb 0\n\n"),
        ("tagger", "a.jsonl", '{{"tokens": ["w{}"], "tags": ["B-X"]}}\n', '{"tokens": ["a"\n'),
        ("srl", "a.conll", "w{} - (A0*)\ngo go (V*)\n\n", "a - (A0*\ngo go (V*)\n\n"),
        ("chatbot", "a.csv", "q {},a\n", "q,a,b\n"),
        ("chatbot", "a.jsonl", '{{"q": "q{}", "a": "a"}}\n', '{"q": "q", "a": null}\n'),
    ],
)
def test_a_few_flawed_rows_are_left_out_and_named_and_many_are_an_error(
    read, caplog, recipe, name, good, bad
):
    rows = list(map(good.format, range(200)))
    assert len(read(recipe, name, "".join([*rows[:100], bad, *rows[100:], bad]))) == 200
    assert "2 of train removed for a flaw in their lines:\n  " in caplog.text
    line = 100 * good.count("\n")
    assert any(f"{name}:{line + n}: " in caplog.text for n in (1, 2))
    with pytest.raises(tfkit.DataError, match=rf"{name}:({line + 1}|{line + 2}): "):
        read(recipe, name, "".join([*rows[:100], bad, *rows[100:], bad, bad]))


def test_a_split_column_is_followed(tmp_path):
    rows = [
        {"q": f"q{i}", "a": "a", "Split": x} for i, x in enumerate(["train", "Validation", "test"])
    ]
    (tmp_path / "all.jsonl").write_text("\n".join(map(json.dumps, rows)))
    found = tfkit.read_splits("chatbot", data=tmp_path)
    assert {k: [x.prompt() for x in y] for k, y in found.items()} == {
        **{"train": ["q0"], "dev": ["q1"], "test": ["q2"]}
    }


def test_splits_named_inside_words_are_kept_apart(tmp_path):
    for name in ("ERtraining", "ERtest", "latest"):
        (tmp_path / f"{name}.conll").write_text(f"{name} B-X\n\n{name}2 O\n")
    with pytest.warns(tfkit.DataWarning, match=r"Not reading .*latest"):
        found = tfkit.read_splits("tagger", data=tmp_path)
    assert [x.words for x in found["test"]] == [("ERtest",), ("ERtest2",)]


def test_validate_counts_what_a_reader_warns_of(tmp_path):
    for name in ("train", "dev"):
        (tmp_path / f"{name}.conll").write_text(f"d 0 0 {name} VB (TOP(S*)) go go.01 (V*)\n")
    with warnings.catch_warnings(action="error", category=tfkit.DataWarning):
        report = tfkit.validate_corpus("srl", data=tmp_path, settings={"data.ignore": ["parses"]})
    (found,) = (x for x in report.findings if x.code == "doubtful-reading")
    assert found.severity == "warning"
    assert found.message.endswith("that can be left out. Did you mean parse?")
    assert "&#39;parses&#39;" in report.to_html()


def test_a_readers_warning_outlives_the_error_that_ends_validate(tmp_path):
    (tmp_path / "train.xlsx").write_bytes(b"PK")
    with pytest.warns(tfkit.DataWarning, match="Not reading"), pytest.raises(tfkit.DataError):
        tfkit.validate_corpus("tagger", data=tmp_path)


def test_two_versions_of_a_corpus_are_named(tmp_path):
    for name, reply in [("train.csv", "short"), ("train_long.csv", "long")]:
        (tmp_path / name).write_text("".join(f"How is {i}?,{reply}\n" for i in range(5)))
    with pytest.warns(tfkit.DataWarning, match="train_long.csv begins with the same inputs"):
        tfkit.read_splits("chatbot", data=tmp_path)


def test_the_pattern_for_one_of_two_formats_keeps_every_split(tmp_path):
    for name in ("train", "dev"):
        (tmp_path / f"{name}_word.conll").write_text(f"{name} B-X\n\n{name} O\n")
        (tmp_path / f"{name}_word.json").write_text('{"words": ["a"], "tags": ["O"]}')
    with pytest.warns(tfkit.DataWarning, match=r"data\.files=\*_word\.conll"):
        tfkit.read_splits("tagger", data=tmp_path)
    with pytest.warns(tfkit.DataWarning, match="matches no file of dev"):
        tfkit.read_splits("tagger", data=tmp_path, settings={"data.files": "train_word.conll"})


def test_rows_with_further_cells_are_read_once_the_column_is_named(read):
    content = "Ada\tB-PER\tQ1\tbn:1\nleft\tO\nus\tO\n"
    with pytest.raises(tfkit.DataError, match=r"just have more, set data\.column"):
        read("tagger", "a.tsv", content)
    assert read("tagger", "a.tsv", content, column=2) == ["Ada/B-PER left/O us/O"]


def test_several_files_make_one_split(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.conll").write_text(f"{name} B-X\n")
    a, b, c = sorted(tmp_path.iterdir())
    assert [x.words for x in tfkit.read_splits("tagger", train=[a, str(b)], dev=c)["train"]] == [
        ("a",),
        ("b",),
    ]
    with pytest.raises(tfkit.UsageError, match="given twice"):
        tfkit.read_splits("tagger", train=[a, a])


def test_a_speech_list_names_a_clip_by_its_folder(tmp_path):
    for folder, text in [("x", "ab"), ("y", "ca")]:
        (tmp_path / folder).mkdir()
        record(tmp_path / folder / "1.wav", text)
    (path := tmp_path / "list.txt").write_text("x/1 ab\ny/1.wav ca\n")
    found = tfkit.read_splits("asr", train=path, dev=path)["train"]
    assert [(x.clip.path.parent.name, x.text) for x in found] == [("x", "ab"), ("y", "ca")]


@pytest.mark.parametrize(("version", "size", "kind"), [(1, 100, "document"), (2, 30, "sentence")])
def test_dev_is_held_out_in_finer_groups_where_whole_ones_overshoot(version, size, kind):
    records = [Sentence(Place("f", n), f"d{n % 6}", (f"w{n}",)) for n in range(600)]
    _, dev = Split([], records).hold_out(0.05, version)
    assert (len(dev.records), dev.held_out.kind) == (size, kind)
    assert dev.held_out.groups[0] in (dev.records[0].document, str(dev.records[0]))


def test_the_held_out_split_does_not_depend_on_where_the_corpus_is():
    def held(root):
        records = [Sentence(Place("f", n), f"{root}/d{n % 40}", (f"w{n}",)) for n in range(200)]
        return Split([], records).hold_out(0.1)[1].held_out.groups

    assert held("/here") == held("/over/there")


def test_marks_that_spell_a_word_survive_normalising():
    right = {"İstanbul": "istanbul", "o\u2018zbek": "o'zbek", "col·legi": "col·legi"}
    right["\u2018Yes\u2019 · no"] = "yes no"
    assert {text: normalise(text) for text in right} == right
    assert normalise("col·legi", version=1) == "col legi"


@pytest.mark.parametrize(
    ("recipe", "name", "content", "first"),
    [
        (
            "tagger",
            "a.iob",
            "BOS to oslo EOS\tO O B-city atis_flight\n",
            "[atis_flight] to/O oslo/B-city",
        ),
        ("tagger", "a.conll", "张0\tB-PER\n明1\tI-PER\n10\tO\n", "张/B-PER 明/I-PER 1/O"),
        (
            "tagger",
            "a.jsonl",
            '{"annot_utt": "to [city : new york]"}',
            "to/O new/B-city york/I-city",
        ),
        ("tagger", "a.txt", "19980101-01-1/m  [中央/n  台/n]nt  。/w\n", "中央/n 台/n 。/w"),
        ("tagger", "a.txt", "Ada|NNP|I-PER a|b|SYM|O\n", "Ada/I-PER a|b/O"),
        ("tagger", "a.txt", "###MEDLINE:95\n\n## id_1\t<a:X>\na\tB-X\n##\tO\n", "a/B-X ##/O"),
        ("asr", "a.txt", "a.wav\t北 bei3 京 jing1\n", "a.wav: 北京"),
        ("tagger", "a.txt", "IMGID:7\nAda\tB-PER\nleft\tO\n", "Ada/B-PER left/O"),
        (
            "chatbot",
            "a.jsonl",
            '{"instruction": "Add", "instances": [{"input": "1 1", "output": "2"}]}',
            "'Add\\n1 1' -> '2'",
        ),
        ("asr", "a.wav.trn", "ab ca\na1 b2\n", "a.wav: ab ca"),
        ("asr", "a.trans.tsv", "a\t2 ab\tba ab\n", "a.wav: ba ab"),
        ("chatbot", "a.jsonl", '{"text": "### Human: Hi### Assistant: Yo"}', "'Hi' -> 'Yo'"),
        ("asr", "a.csv", "wav;text;start;end\na;ab;0,1;0,5\n", "a.wav[0.1:0.5]: ab"),
    ],
)
def test_markup_is_no_part_of_the_text(read, recipe, name, content, first):
    assert read(recipe, name, content) == [first]


def test_runs_of_one_tag_are_spans_on_request(read):
    content = "Ada\tperson\nBerg\tperson\nOslo\tcity\n.\tO\n"
    assert read("tagger", "a.txt", content, scheme="io") == [
        "Ada/B-person Berg/I-person Oslo/B-city ./O"
    ]


def test_an_unknown_header_comments_and_marked_sentence_ends(read):
    content = "TOKEN\tCOARSE\tMISC\n# doc:id = 1\nAda\tB-pers\tEndOfSentence\nNo\tO\t_\n"
    assert read("tagger", "a.tsv", content, column=2) == ["Ada/B-pers", "No/O"]


def test_numbered_columns_do_not_make_an_example_of_the_header(read):
    with pytest.raises(tfkit.DataError, match="'label' is not read"):
        read("chatbot", "a.csv", "Context,Said,Label\nHi,No,0\n", columns={"prompt": 1, "reply": 2})


def test_a_blank_row_inside_a_numbered_sentence_is_noticed(read):
    with pytest.raises(tfkit.DataError, match=r"a.tsv:3: expected word number 1, found '2'"):
        read("tagger", "a.tsv", "1\ta\tB-X\n\n2\tb\tO\n3\tc\tO\n\n1\td\tO\n2\te\tO\n")


def test_a_side_file_is_named_with_the_setting_that_leaves_it_out(tmp_path):
    for name in ("ca01", "cb01"):
        (tmp_path / name).write_text(f"The/at {name}/nn\nA/at {name}/nn\n")
    (tmp_path / "index.txt").write_text("ca01 news\ncb01 lore\n")
    with pytest.warns(tfkit.DataWarning, match=r"index.txt has another format.*data.files=c\*"):
        tfkit.read_splits("tagger", data=tmp_path)
    found = tfkit.read_splits("tagger", data=tmp_path, settings={"data.files": "c*"})
    assert {x.tags for records in found.values() for x in records} == {("at", "nn")}


def test_recordings_are_found_in_folders_below_and_beside(tmp_path):
    for folder in ("wav48/p1", "txt/p1"):
        (tmp_path / folder).mkdir(parents=True)
    audio = record(tmp_path / "wav48/p1/p1_001.wav")
    (tmp_path / "txt/p1/p1_001.txt").write_text("ab")
    (tmp_path / "dev.csv").write_text("path,text\np1/p1_001.wav,ab\n")
    found = tfkit.read_splits("asr", train=tmp_path / "txt", dev=tmp_path / "dev.csv")
    assert [(x.clip.path, x.text) for (x,) in found.values()] == [(audio, "ab")] * 2
