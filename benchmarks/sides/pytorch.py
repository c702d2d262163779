"""PyTorch and pytorch-crf. Results are laid out as the other sides lay them out."""

import functools
from collections.abc import Callable
from typing import Any

import torch
import torchcrf
from torch.nn.utils import rnn

from benchmarks.sides.pytorch_models import Asr, Srl
from benchmarks.sides.serving import Problem, Work, serve
from benchmarks.sides.training import Batch, in_parts, settings


def lstm(problem: Problem) -> Work:
    """Full rows are not packed, which lets it use oneDNN's fused kernel."""
    x, lengths = torch.tensor(problem["x"], requires_grad=True), torch.tensor(problem["lengths"])
    directions, units = problem["u"].shape[:2]
    layer = torch.nn.LSTM(x.shape[2], units, batch_first=True, bidirectional=directions == 2)
    for i, weights in enumerate(layer.all_weights):
        values = problem["w"][i].T, problem["u"][i].T, problem["b"][i], 0 * problem["b"][i]
        for weight, value in zip(weights, values, strict=True):
            weight.data.copy_(torch.tensor(value))
    trained = [weight for weights in layer.all_weights for weight in weights[:3]]

    def work() -> list[Any]:
        if problem["mask"].all():
            y, _ = layer(x)
        else:
            packed = rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
            y, _ = rnn.pad_packed_sequence(layer(packed)[0], True, total_length=x.shape[1])
        dx, *others = torch.autograd.grad(y.sum(), [x, *trained])
        return [y.detach(), dx, *(gradient.t() for gradient in others)]

    return work


def _crf_layer(problem: Problem) -> Any:
    layer = torchcrf.CRF(len(problem["transitions"]), batch_first=True)
    layer.transitions.data.copy_(torch.tensor(problem["transitions"]))
    layer.start_transitions.data.zero_()
    layer.end_transitions.data.zero_()
    return layer


def crf(problem: Problem) -> Work:
    layer, emissions = _crf_layer(problem), torch.tensor(problem["emissions"], requires_grad=True)
    tags, mask = torch.tensor(problem["tags"]).long(), torch.tensor(problem["mask"])

    def work() -> list[Any]:
        y = layer(emissions, tags, mask, reduction="none")
        return [y.detach(), *torch.autograd.grad(y.sum(), [emissions, layer.transitions])]

    return work


def viterbi(problem: Problem) -> Work:
    layer = _crf_layer(problem)
    emissions, mask = torch.tensor(problem["emissions"]), torch.tensor(problem["mask"])

    def work() -> list[Any]:
        with torch.inference_mode():
            return [
                [row + [0] * (mask.shape[1] - len(row)) for row in layer.decode(emissions, mask)]
            ]

    return work


def ctc(problem: Problem) -> Work:
    logits = torch.tensor(problem["logits"]).transpose(0, 1).contiguous().requires_grad_()
    others = [torch.tensor(problem[name]) for name in ("labels", "frames", "lengths")]

    def work() -> list[Any]:
        y = torch.nn.functional.ctc_loss(logits.log_softmax(2), *others, reduction="none")
        return [y.detach(), torch.autograd.grad(y.sum(), logits)[0].transpose(0, 1)]

    return work


def epoch(problem: Problem) -> Work:
    model, training = (
        {"srl": Srl, "asr": Asr}[settings(problem)["recipe"]](problem),
        settings(problem)["training"],
    )
    optimizer = torch.optim.AdamW(
        model.parameters(), weight_decay=training["weight_decay"], fused=True
    )

    def loss(batch: Batch) -> Any:
        return model({name: torch.from_numpy(x) for name, x in batch.items()})

    def train(batches: list[Batch]) -> None:
        model.train()
        for batch in batches:
            optimizer.zero_grad()
            loss(batch).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), training["clip_norm"])
            optimizer.step()

    model.eval()
    return in_parts(problem, torch.no_grad()(loss), train)


def _on_threads(builder: Callable[[Problem], Work], problem: Problem, threads: int) -> Work:
    torch.set_num_threads(threads)
    return builder(problem)


if __name__ == "__main__":
    torch.set_flush_denormal(True)  # As TensorFlow does.
    work = {"lstm": lstm, "crf": crf, "viterbi": viterbi, "ctc": ctc, "srl": epoch, "asr": epoch}
    serve({name: functools.partial(_on_threads, builder) for name, builder in work.items()})
