from tests.support import python, succeeds
from tfkit.corpora.chat import read_pairs


def dialogues(folder):
    return {pair.turns for path in folder.rglob("chat.txt.gz") for pair in read_pairs(path)}


def test_the_upstream_files_give_dialogues_of_the_reference_corpus(shared_data, tmp_path):
    clone = shared_data / "upstream-layouts/self_dialogue_corpus"
    report = succeeds(python("pipelines/build_self_dialogue.py", clone, "--out", tmp_path))
    built = dialogues(tmp_path)
    assert f"written: {len(built)}" in report
    assert len(built) > 20
    assert built <= dialogues(shared_data / "self-dialogue")
