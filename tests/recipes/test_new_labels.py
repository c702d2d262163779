"""The labels that new data adds are named, and misspellings of known ones are caught."""

import logging

import pytest

import tfkit
from tfkit.recipes.tagger import tag_set

KNOWN = {
    "tags": ["O", *(f"B-{x}" for x in ("PER", "STATION", "ARG1", "playlist"))],
    "scheme": ["BIO"],
    "sentence_labels": ["billing"],
}
pytestmark = pytest.mark.filterwarnings("error::tfkit.errors.DataWarning")


def learn(*labels, known=KNOWN):
    records = [
        {"text": f"Bo {i}", "spans": [[0, 2, x]], "label": y} for i, (x, y) in enumerate(labels)
    ]
    train = tfkit.read_splits("tagger", train=records, dev=records)["train"]
    return tag_set.build_vocabularies(train, known)


def test_new_labels_are_named(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("tfkit"), "propagate", True)
    with caplog.at_level(logging.INFO, "tfkit"):
        learn(*[(x, "lost") for x in ("PER", "SONG", "ARG2", "R-ARG1", "playlist_owner")])
    assert "new span labels: ARG2, R-ARG1, SONG, playlist_owner" in caplog.messages
    assert "new sentence label: lost" in caplog.messages


@pytest.mark.parametrize(
    ("labels", "known"), [(("per", "billing"), "PER"), (("PER", "Billing"), "billing")]
)
def test_a_known_label_in_another_case_is_refused(labels, known):
    with pytest.raises(
        tfkit.DataError, match=rf"train\[0\]: .*case from the earlier run's '{known}'"
    ):
        learn(labels)


@pytest.mark.parametrize(
    ("label", "known"), [("STATON", "STATION"), ("PERSON", "PER"), ("PRE", "PER")]
)
def test_a_near_miss_is_warned_of(label, known):
    with pytest.warns(tfkit.DataWarning, match=f"'{label}' is new, and is like .*'{known}'"):
        learn((label, "billing"))


def test_a_first_run_warns_of_sentence_labels_that_differ_in_case():
    with pytest.warns(tfkit.DataWarning, match=r"train\[1\]: .*'Lost' .* 'lost' at train\[0\]"):
        learn(("PER", "lost"), ("PER", "Lost"), known=None)
