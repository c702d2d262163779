"""`start_from`, for each recipe: what was learnt is kept, and what is new can be learnt."""

import shutil
import zipfile

import pytest

import tfkit
from tests import sounds
from tests.api.test_predict import INPUTS, assert_same
from tests.support import read_json
from tfkit.files import sha256

SONGS = ["Blue", "Yesterday", "Hurt", "Imagine", "Creep", "Help", "Roxanne", "Jolene", "Africa"]


def request(verb, song):
    return {"tokens": [verb, song, "nöw"], "tags": ["O", "B-SONG", "O"], "label": "music"}


def new_records(recipe, folder):
    """Each has words or characters, and labels, that the earlier run lacks."""
    if recipe == "tagger":
        return [request(verb, song) for verb in ("play", "spin", "queue") for song in SONGS]
    if recipe == "srl":
        tags = ["B-V", "B-ARG9"]
        return [{"words": ["spin", song], "predicate": 0, "tags": tags} for song in SONGS]
    if recipe == "asr":
        texts = [f"{word} 我{'国' * n}" for word in sounds.WORDS for n in (0, 1)]
        return [{"audio": sounds.record(folder / f"{x}.wav", x), "text": x} for x in texts]
    return [{"prompt": f"play {song}", "reply": f"Nöw: {song}"} for song in SONGS]


def hashes(folder):
    return {path: sha256(path) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "recipe",
    ["tagger", *(pytest.param(x, marks=pytest.mark.slow) for x in INPUTS if x != "tagger")],
)
def test_with_no_training_it_predicts_as_before(trained, recipe, tmp_path):
    source, records = trained.copy(recipe, tmp_path), new_records(recipe, tmp_path)
    before, expected = hashes(source), tfkit.load(source).predict(INPUTS[recipe])
    run = tfkit.train(recipe, train=records, out=tmp_path / "new", start_from=source, epochs=0)
    assert hashes(source) == before
    known, grown = (read_json(x / "vocabularies.json") for x in (source, run.path))
    for name in {"features", "characters", "tags"} & set(known):
        assert grown[name][: len(known[name])] == known[name]
        assert len(grown[name]) > len(known[name])

    shutil.rmtree(source)
    for got, due in zip(run.predict(INPUTS[recipe]), expected, strict=True):
        unlabelled = {"label": None, "label_confidence": None} if recipe == "tagger" else {}
        found = got.to_dict() | unlabelled
        if unlabelled:
            found["passages"] = [[start, stop, None] for start, stop, _ in got.passages]
        assert_same(found, due.to_dict())
    facts = read_json(run.path / "run.json")["data"]
    earlier = read_json(trained(recipe) / "run.json")["data"]["train"]["examples"]
    assert min(earlier, 100) <= facts["train"]["replayed"] <= earlier
    assert run.evaluate(split="dev").scores["examples"] == facts["dev"]["examples"]


@pytest.mark.slow
def test_new_labels_are_learnt_beside_the_old_and_the_run_resumes_alone(trained, tmp_path):
    source, records = trained.copy("tagger", tmp_path), new_records("tagger", tmp_path)
    tfkit.train("tagger", train=records, out=tmp_path / "new", start_from=source, epochs=25)
    shutil.rmtree(source)
    run = tfkit.train("tagger", out=tmp_path / "new", resume=True, epochs=30)
    assert (len(run.history), run.settings["model"]["units"]) == (30, 32)
    served = tfkit.load(run.export(tmp_path / "served"))
    old, new = served.predict(["Anna Berg moved to New York.", "play Jolene nöw"])
    assert [(x.label, x.text) for x in old.spans] == [("PER", "Anna Berg"), ("LOC", "New York")]
    assert (new.label, [(x.label, x.text) for x in new.spans]) == ("music", [("SONG", "Jolene")])


@pytest.mark.parametrize(
    ("recipe", "arguments", "message"),
    [
        ("srl", {}, "is a run of tagger"),
        ("tagger", {"settings": {"model.units": 64}}, "model.units was 32, and is 64"),
        ("tagger", {"start_from": None, "epochs": 0}, "unless the run starts from another"),
        ("tagger", {"start_from": "absent"}, "is not a run"),
        ("tagger", {"out": "run/inside"}, "outside that"),
    ],
)
def test_a_wrong_start_is_refused(trained, recipe, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = {"out": "new", "start_from": trained.copy("tagger", tmp_path)} | arguments
    with pytest.raises(tfkit.UsageError, match=message):
        tfkit.train(recipe, train=new_records("tagger", tmp_path), **given)
    assert not (tmp_path / given["out"]).exists()


def test_a_recording_in_an_archive_can_be_replayed(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for word in sounds.WORDS:
            archive.write(sounds.record(tmp_path / "a.wav", word), f"in/{word}.wav")
    records = [{"audio": tmp_path / f"all.zip/in/{x}.wav", "text": x} for x in sounds.WORDS]
    splits = tfkit.validate_corpus("asr", train=records[:3], dev=records[3:]).splits
    assert (splits["train"]["examples"], splits["train"]["removed"]) == (3, {})
