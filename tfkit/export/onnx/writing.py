"""Writing an ONNX export that has been seen to give the trained model's answers."""

import dataclasses
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
import onnx

from tfkit.errors import CheckError
from tfkit.export.card import write_card
from tfkit.export.loading import open_export
from tfkit.export.onnx import replay
from tfkit.export.onnx.graph import OPSET, Graph, Output
from tfkit.export.readme import Tensor, write_readme
from tfkit.export.staging import Lists, answers_of, staged
from tfkit.inference.backend import Arrays, Backend, Card
from tfkit.inference.onnx import ONNX_MODEL

Scores = dict[str, float]
# Another runtime rounds otherwise, so a near tie between two tags may fall the other way.
_LEAST_AGREEMENT = 0.99
_PROBABILITY_TOLERANCE, _LOG_TOLERANCE = 0.01, 0.05


@dataclasses.dataclass(frozen=True)
class OnnxForm:
    outputs_of: Callable[[Graph], Mapping[str, Output]]  # It adds its own inputs to the graph.
    files: Mapping[str, bytes] = dataclasses.field(default_factory=dict)
    card: Card = dataclasses.field(default_factory=dict)


def export(
    form: OnnxForm,
    card: Card,
    trained: Backend,
    probes: list[Lists],
    out: Path,
    score_int8: Callable[[Backend, Card], Scores] | None = None,
) -> None:
    """Write `out` only if a new process answers `probes` as `trained` does.

    With `score_int8`, the encoder of that graph is then quantised, and it is scored on dev.
    """
    card = card | form.card | {"format": f"ONNX, opset {OPSET}"}
    card["versions"] = card["versions"] | {"onnx": onnx.__version__}
    with staged(out) as folder:
        tables = _write(form, Graph(), card, folder)
        _check(folder, trained, probes)
        if score_int8:
            shutil.rmtree(folder)
            card["format"] += ", with its encoder in 8 bits"
            _write(form, Graph(is_int8=True), card, folder)
            quantised, opened = open_export(folder)
            _check(folder, quantised, probes)
            card["scores"] = card["scores"] | {"dev in 8 bits": score_int8(quantised, opened)}
            write_card(card, folder)
        write_readme(card, tables, folder)


def _write(form: OnnxForm, graph: Graph, card: Card, folder: Path) -> dict[str, list[Tensor]]:
    model = graph.model(form.outputs_of(graph))
    folder.mkdir()
    # A protocol buffer holds at most 2 GB, which an encoder may pass.
    is_large = bool(card.get("pretrained_model"))
    onnx.save(
        model, folder / ONNX_MODEL, save_as_external_data=is_large, location=f"{ONNX_MODEL}.data"
    )
    for name, content in form.files.items():
        (folder / name).write_bytes(content)
    write_card(card, folder)
    return {"Inputs": [*_tensors(model.graph.input)], "Outputs": [*_tensors(model.graph.output)]}


def _tensors(values: Iterable[onnx.ValueInfoProto]) -> Iterator[Tensor]:
    for value in values:
        kind = value.type.tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
        shape = [x.dim_param or x.dim_value for x in kind.shape.dim]
        yield Tensor(value.name, dtype.name, shape, value.doc_string)


def _check(folder: Path, trained: Backend, probes: list[Lists]) -> None:
    expected = [trained(replay.as_arrays(probe)) for probe in probes]
    answers = answers_of(replay.__file__, folder, probes)
    for name in sorted(expected[0].keys() - {"labels", "label_lengths"}):  # They follow log_probs.
        pairs = zip(answers, expected, strict=True)
        share = np.concatenate([_agreement(name, np.array(x[name]), y) for x, y in pairs]).mean()
        if share < _LEAST_AGREEMENT:
            raise CheckError(
                f"The export and the trained model disagree on {1 - share:.0%} of the {name!r} of "
                "the test batches, so nothing was written. Please report this, with your versions "
                "of TensorFlow and ONNX Runtime."
            )


def _agreement(name: str, found: np.ndarray, expected: Arrays) -> np.ndarray:
    """Return whether an output is right, for each row or for each real step."""
    due = expected[name]
    if due.ndim > 1:
        counts = expected["steps"] if "steps" in expected else (expected["tags"] != "").sum(axis=1)
        found, due = (x[np.arange(x.shape[1]) < counts[:, None]] for x in (found, due))
    if due.dtype.kind != "f":
        return np.asarray(found == due)
    tolerance = _LOG_TOLERANCE if name == "log_probs" else _PROBABILITY_TOLERANCE
    return np.asarray((np.abs(found - due) <= tolerance).all(axis=tuple(range(1, due.ndim))))
