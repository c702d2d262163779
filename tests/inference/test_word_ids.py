"""The ids that an ONNX graph is given, against those that TensorFlow made in training."""

import unicodedata

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as st

from tests.encoders.hub import ODD_WORDS
from tfkit.features.word_features import build_vocabulary, describe
from tfkit.inference.word_ids import WordIds, features_of
from tfkit.recipes.tagger.config import TaggerModel
from tfkit.recipes.tagger.words import WordInputs

LETTERS = "aAbΣσİ\u0131ẞ\0語1٣½ⅷ-\n\u0307🙂"


def test_the_features_of_every_character_that_python_knows():
    database = (chr(code) for code in range(0x20000))
    known = [x for x in database if unicodedata.category(x) not in ("Cn", "Cs", "Co")]
    words = [
        f"{x}aΣ{x}" for x in known if not unicodedata.name(x, "").startswith(("CJK", "HANGUL"))
    ]
    described = describe(tf.constant(words)).numpy().tolist()
    found = ([x.encode() for x in features_of(word)] for word in words)
    assert [word for word, a, b in zip(words, found, described, strict=True) if a != b] == []


@pytest.fixture(scope="module")
def both():
    features = build_vocabulary([*ODD_WORDS, *(a + b for a in LETTERS for b in LETTERS)], 1)
    vocabularies = {"features": features, "characters": ["<padding>", "<unknown>", *LETTERS[1:]]}
    return WordIds(**vocabularies), WordInputs(TaggerModel(), vocabularies)


@given(st.lists(st.text(LETTERS, max_size=17) | st.text(), min_size=1, max_size=20))
@example([*ODD_WORDS, "", *(LETTERS[:n] for n in (13, 14, 15))])
def test_the_ids_are_those_of_training(both, words):
    found, expected = both[0](np.array([words], object)), both[1](tf.constant([words]))
    np.testing.assert_equal(found, {name: ids.numpy() for name, ids in expected.items()})
