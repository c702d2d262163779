"""Seeded inputs for each kernel, and the corpus that each recipe is timed on."""

from typing import Any

import numpy as np

Problem = dict[str, Any]
FORBIDDEN = -1e4  # The peers cannot take -inf.
CORPORA = {"tagger": "propbank-ewt", "srl": "propbank-ewt", "asr": "an4"}
CORPORA |= {"chatbot": "self-dialogue", "seq2seq": "cmudict"}


def lstm(
    rows: int, steps: int, units: int, *, shortest: int | None = None, directions: int = 1
) -> Problem:
    random = np.random.default_rng(0)
    w, u = _normal(random, 2, directions, units, 4 * units) / units**0.5
    weights = {"w": w, "u": u, "b": _normal(random, directions, 4 * units)}
    lengths = _lengths(random, rows, shortest or steps, steps)
    return {"x": _normal(random, rows, steps, units), **weights, **lengths}


def crf(rows: int, steps: int, tags: int) -> Problem:
    random = np.random.default_rng(0)
    return {
        "emissions": 3 * _normal(random, rows, steps, tags),
        "transitions": _normal(random, tags, tags),
        "tags": random.integers(tags, size=(rows, steps), dtype=np.int32),
        **_lengths(random, rows, steps // 2, steps),
    }


def trained_crf(rows: int, steps: int, tags: int) -> Problem:
    """The scores of a BiLSTM-CRF that has learnt its sentences by heart, with BIO's constraints.

    A twentieth of the words are then changed, so that it is also sure and wrong.
    """
    import keras

    import tfkit

    random, problem = np.random.default_rng(0), crf(rows, steps, tags)
    names = ["O", *(f"{'BI'[i % 2]}-{i // 2}" for i in range(tags - 1))]
    labels = problem["tags"] - (problem["tags"] > 0) * (1 - problem["tags"] % 2)  # O or B-
    continues = (labels[:, :-1:2] > 0) & (labels[:, :-1:2] < tags - 1)
    labels[:, 1::2] = np.where(continues, labels[:, :-1:2] + 1, labels[:, 1::2])
    words = random.integers(1, 1000, labels.shape) * problem["mask"]

    keras.utils.set_random_seed(0)
    ids, head = keras.Input((None,), dtype="int64"), tfkit.layers.CRF(tags=names)
    features = tfkit.layers.BiLSTM(64)(tfkit.layers.Embedding(1000, 64, mask_zero=True)(ids))
    model = tfkit.Model(ids, head(features))
    model.compile(keras.optimizers.Adam(0.02))
    model.fit(words, labels, batch_size=rows, epochs=300, verbose=0)
    words = np.where(random.random(words.shape) < 0.05, 1, words) * problem["mask"]
    found = head._arguments(keras.Model(ids, features)(words), problem["mask"])
    scores = {name: np.maximum(found[name], FORBIDDEN) for name in ("emissions", "transitions")}
    return problem | scores | {"tags": labels}


def ctc(rows: int, steps: int, classes: int, longest: int) -> Problem:
    random = np.random.default_rng(0)
    return {
        "logits": _normal(random, rows, steps, classes),
        "labels": random.integers(1, classes, (rows, longest), np.int32),
        "frames": _lengths(random, rows, 3 * steps // 4, steps)["lengths"],
        "lengths": _lengths(random, rows, longest // 2, longest)["lengths"],
    }


def _normal(random: np.random.Generator, *shape: int) -> Any:
    return random.standard_normal(shape, np.float32)


def _lengths(random: np.random.Generator, rows: int, shortest: int, longest: int) -> Problem:
    lengths = random.integers(shortest, longest + 1, rows, np.int32)
    return {"lengths": lengths, "mask": np.arange(longest) < lengths[:, None]}
