"""What `tfkit.addons` exports, and what it says of the rest of Addons."""

import ast
import functools
import inspect
import re

import keras
import pytest

import tfkit
import tfkit.addons as tfa
from tests.addons import cases, faults
from tests.support import ROOT
from tfkit._registration import _ADDONS_MODULES
from tfkit.addons._successors import SUCCESSORS

PUBLIC = {name for package in tfa.__all__ for name in getattr(tfa, package).__all__}
PAGE = (ROOT / "docs" / "addons.md").read_text()


def test_every_public_name_has_a_parity_case():
    trees = [ast.parse(inspect.getsource(module)) for module in cases.MODULES]
    used = {
        node.attr
        for tree in trees
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and ast.unparse(node).startswith(("tfa.", "seq2seq."))
    }
    assert PUBLIC - used == set()


def test_the_migration_page_has_every_public_name():
    assert PUBLIC - set(re.findall(r"`(\w+)`", PAGE)) == set()


def test_the_migration_page_has_a_row_for_each_fault():
    table = PAGE.split("## Addons' bugs")[1].split("\n## ")[0]
    assert table.count("\n| `") == len(faults.FAULTS)


def test_keras_is_told_of_every_saveable_class():
    registered = keras.saving.get_custom_objects()
    names = {key.split(">")[1] for key in registered if key.startswith("tfkit.addons>")}
    assert names == set(_ADDONS_MODULES)


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("tfa.optimizers.AdamW", "Use keras.optimizers.AdamW"),
        ("tfa.layers.normalizations.GroupNormalization", "Use keras.layers.GroupNormalization"),
        ("tfa.seq2seq.sampler.InferenceSampler", "subclass of tfkit.addons.seq2seq.Sampler"),
        ("tfa.register_all()", "import tfkit"),
        ("tfa.rnn.NASCell", "tfa.rnn.NASCell. It has no successor"),
        ("from tfkit.addons.metrics import F1Score", "Use keras.metrics.F1Score"),
        ("from tfkit.addons.optimizers.lamb import LAMB", "Use keras.optimizers.Lamb"),
        ("from tfkit.addons.utils.types import TensorLike", "no successor"),
    ],
)
def test_another_name_of_addons_points_to_its_successor(code, advice):
    with pytest.raises(ImportError, match=advice):
        exec(code, {"tfa": tfa})


def test_a_name_that_addons_never_had_is_just_absent():
    assert not hasattr(tfa.layers, "CFR")


def test_each_successor_exists():
    advice = " ".join(filter(None, (s for names in SUCCESSORS.values() for s in names.values())))
    paths = re.findall(r"\b(keras|tfkit)\.([\w.]+)", advice)
    assert paths
    for root, path in paths:
        functools.reduce(getattr, path.split("."), {"keras": keras, "tfkit": tfkit}[root])


def test_keras_has_no_name_that_is_said_to_have_no_successor():
    for package, names in SUCCESSORS.items():
        home = keras.ops.image if package == "image" else getattr(keras, package, None)
        assert [name for name in names if names[name] is None and hasattr(home, name)] == []
