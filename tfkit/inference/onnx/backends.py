"""What turns a predictor's words into a graph's ids, and the graph's ids into names."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tfkit.inference.backend import Arrays, Backend, Card
from tfkit.inference.onnx import ONNX_MODEL, ONNX_VOCABULARY
from tfkit.inference.onnx.session import Session
from tfkit.inference.onnx.subwords import Subwords
from tfkit.inference.word_ids import WordIds


class _Tagger:
    def __init__(self, folder: Path, card: Card) -> None:
        vocabulary = json.loads((folder / ONNX_VOCABULARY).read_bytes())
        self._session = Session(folder / ONNX_MODEL)
        self._readers: list[Callable[[np.ndarray], Arrays]] = [
            WordIds(vocabulary["features"], vocabulary.get("characters", ()))
        ]
        # Padding has the tag -1.
        lists = {"tags": [*vocabulary["tags"], ""], "label": vocabulary.get("labels", [])}
        self._names = {output: np.array(names, object) for output, names in lists.items()}
        if "subwords" in card:
            self._readers.append(Subwords(folder, **card["subwords"]))

    def __call__(self, inputs: Arrays) -> Arrays:
        return self._run(inputs["words"])

    def _run(self, words: np.ndarray, **given: np.ndarray) -> Arrays:
        for read in self._readers:
            given |= read(words)
        outputs = self._session(given | {"lengths": (words != "").sum(axis=1, dtype=np.int32)})
        return {k: self._names[k][x] if k in self._names else x for k, x in outputs.items()}


class _RoleLabeller(_Tagger):
    def __call__(self, inputs: Arrays) -> Arrays:
        """Rows of the same words are one sentence to the graph."""
        numbers: dict[tuple[str, ...], int] = {}
        rows = [numbers.setdefault(tuple(row), len(numbers)) for row in inputs["words"].tolist()]
        predicates = np.array([*zip(rows, inputs.get("predicate", ()), strict=False)], np.int32)
        outputs = self._run(np.array(list(numbers), object), predicates=predicates.reshape(-1, 2))
        found = {name: outputs[name] for name in ("tags", "confidence") if len(predicates)}
        if (chances := outputs.get("predicate_confidence")) is not None:
            found |= {"predicate_confidence": chances[rows], "is_predicate": chances[rows] > 0.5}
        return found


class _Recogniser:
    def __init__(self, folder: Path, card: Card) -> None:
        self._session = Session(folder / ONNX_MODEL)

    def __call__(self, inputs: Arrays) -> Arrays:
        """Add the greedy labels, of which 0 is the blank."""
        outputs = self._session(inputs)
        path = outputs["log_probs"].argmax(axis=2)
        is_real = np.arange(path.shape[1]) < outputs["steps"][:, None]
        kept = is_real & (path != 0) & (np.diff(path, prepend=0) != 0)
        labels = np.take_along_axis(path * kept, np.argsort(~kept, stable=True), axis=1)
        return outputs | {"labels": labels, "label_lengths": kept.sum(axis=1)}


_BACKENDS: dict[str, Callable[[Path, Card], Backend]] = {
    "tagger": _Tagger,
    "srl": _RoleLabeller,
    "speech": _Recogniser,
}


def open_backend(folder: Path, card: Card) -> Backend:
    return _BACKENDS[card["predictor"]](folder, card)
