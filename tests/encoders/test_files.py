"""Which of a model's files are taken, from a folder and from a stand-in for the hub."""

import json
import sys
import types

import pytest

from tests.fixtures import make_encoder
from tfkit.errors import DataError, UsageError
from tfkit.pretrained import files
from tfkit.pretrained.text.files import locate
from tfkit.tasks.tagging.config import TaggingModel
from tfkit.tasks.tagging.pretrained import as_recorded, record_of


class EntryNotFoundError(Exception):
    pass


@pytest.fixture
def branches(monkeypatch, tmp_path):
    """A model with two commits. Its main branch moves to the second as soon as it is read."""
    branches = {None: "first", "v2": "second"}

    def download(name, file, revision):
        commit = branches.get(revision, revision)
        branches[None] = "second"
        if not (tmp_path / commit / file).exists():
            raise EntryNotFoundError("404")
        return tmp_path / commit / file

    for commit in ("first", "second"):
        make_encoder.write_encoder(tmp_path / commit)
    errors = types.SimpleNamespace(EntryNotFoundError=EntryNotFoundError)
    client = types.SimpleNamespace(hf_hub_download=download, errors=errors)
    monkeypatch.setitem(sys.modules, "huggingface_hub", client)
    monkeypatch.setattr(files, "_on_hub", files._on_hub.__wrapped__)
    return branches


def only_a_vocabulary(folder):
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.txt").write_text("\n".join(make_encoder.PIECES))
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}))


def test_all_files_are_of_one_commit_though_the_branch_moves(branches):
    assert {path.parent.name for path in locate("our/model").paths()} == {"first"}


@pytest.mark.parametrize(("revision", "commit"), [("v2", "second"), ("first", "first")])
def test_a_revision_is_taken_and_its_commit_recorded(branches, revision, commit):
    config = TaggingModel(encoder="our/model", encoder_revision=revision)
    assert record_of(config)["encoder_commit"] == [commit]


def test_a_revision_that_cannot_be_had_is_refused(branches, tmp_path):
    with pytest.raises(UsageError, match=r"(?s)at revision v3.*model\.encoder_revision"):
        locate("our/model", "v3")
    with pytest.raises(UsageError, match="is a folder, so it has no revision v2"):
        locate(str(tmp_path / "first"), "v2")


def test_a_run_is_tied_to_the_files_beside_a_vocabulary(branches, tmp_path):
    only_a_vocabulary(folder := tmp_path / "first")
    record = record_of(TaggingModel(encoder="our/model"))
    config = TaggingModel(encoder=str(folder))
    names = [path.name for path in as_recorded(config, record).files.paths()]
    assert names == ["config.json", "vocab.txt", "model.safetensors", "tokenizer_config.json"]
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": False}))
    with pytest.raises(DataError, match=r"tokenizer_config\.json is not the file that the run"):
        as_recorded(config, record)
    (folder / "tokenizer_config.json").unlink()
    with pytest.raises(DataError, match="does not hold the files that the run began with"):
        as_recorded(config, record)
