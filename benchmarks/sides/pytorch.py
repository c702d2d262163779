"""PyTorch at its best, or as `installed`: with packed sequences and pytorch-crf.

Results are laid out as the other sides lay them out.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
import torchcrf
from torch.nn.utils import rnn
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.sides.pytorch_models import MODELS
from benchmarks.sides.pytorch_parts import Crf, crf_of, lstm_of, read_both_ways
from benchmarks.sides.serving import Problem, Work, serve
from benchmarks.sides.training import Batch, in_parts, settings

_LARGE = 1024  # The side of a product that runs at the processor's full speed.


def lstm(problem: Problem, installed: bool = False) -> Work:
    x, lengths = torch.tensor(problem["x"], requires_grad=True), torch.tensor(problem["lengths"])
    layers = [
        lstm_of(*map(torch.tensor, each)) for each in zip(*map(problem.get, "wub"), strict=True)
    ]
    trained = [weight for layer in layers for weight in layer.all_weights[0][:3]]
    mask = torch.tensor(problem["mask"])[..., None]
    both = torch.nn.LSTM(x.shape[2], layers[0].hidden_size, batch_first=True, bidirectional=True)
    for layer, suffix in zip(layers, ["", "_reverse"], strict=False):
        for name, weight in layer.named_parameters():
            setattr(both, name + suffix, weight)

    def outputs() -> Any:
        if len(layers) == 1:
            return layers[0](x)[0]
        if not installed:
            return read_both_ways(layers, x, lengths.long()) * mask
        packed = rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
        return rnn.pad_packed_sequence(both(packed)[0], True, total_length=x.shape[1])[0]

    def work() -> list[Any]:
        dx, *others = torch.autograd.grad((y := outputs()).sum(), [x, *trained])
        return [y.detach(), dx, *(gradient.t() for gradient in others)]

    return work


def _crf_layer(problem: Problem, installed: bool) -> Any:
    transitions = torch.tensor(problem["transitions"])
    return crf_of(torchcrf.CRF if installed else Crf, transitions, *0 * transitions[:2])


def crf(problem: Problem, installed: bool = False) -> Work:
    layer = _crf_layer(problem, installed)
    emissions = torch.tensor(problem["emissions"], requires_grad=True)
    tags, mask = torch.tensor(problem["tags"]).long(), torch.tensor(problem["mask"])

    def work() -> list[Any]:
        y = layer(emissions, tags, mask, reduction="none")
        return [y.detach(), *torch.autograd.grad(y.sum(), [emissions, layer.transitions])]

    return work


def viterbi(problem: Problem, installed: bool = False) -> Work:
    layer = _crf_layer(problem, installed)
    emissions, mask = torch.tensor(problem["emissions"]), torch.tensor(problem["mask"])

    def work() -> list[Any]:
        with torch.inference_mode():
            tags = layer.decode(emissions, mask)
        return [[row + [0] * (mask.shape[1] - len(row)) for row in tags] if installed else tags]

    return work


def ctc(problem: Problem) -> Work:
    logits = torch.tensor(problem["logits"]).transpose(0, 1).contiguous().requires_grad_()
    others = [torch.tensor(problem[name]) for name in ("labels", "frames", "lengths")]

    def work() -> list[Any]:
        y = torch.nn.functional.ctc_loss(logits.log_softmax(2), *others, reduction="none")
        return [y.detach(), torch.autograd.grad(y.sum(), logits)[0].transpose(0, 1)]

    return work


def epoch(
    problem: Problem, installed: bool = False, compiled: bool = False, autocast: bool = False
) -> Work:
    training, (model, loss) = settings(problem)["training"], _model(problem, installed)
    if compiled:
        model.compile(dynamic=True)
    optimizer = torch.optim.AdamW(
        model.parameters(), weight_decay=training["weight_decay"], fused=True
    )

    def train(batches: list[Batch]) -> None:
        model.train()
        for batch in batches:
            optimizer.zero_grad()
            with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
                value = loss(batch)
            value.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), training["clip_norm"], foreach=True)
            optimizer.step()

    return in_parts(problem, torch.no_grad()(loss), train)


def products(problem: Problem) -> Work:
    """As many multiplications as an epoch's matrix products have, but in large products."""
    (_, loss), factor, counts = _model(problem), torch.rand(_LARGE, _LARGE), {}

    def train(batches: list[Batch]) -> None:
        total = 0
        for batch in batches:
            if (shape := str([x.shape for x in batch.values()])) not in counts:
                # oneDNN's LSTM would hide its products.
                with torch.backends.mkldnn.flags(False), FlopCounterMode(display=False) as counter:
                    loss(batch).backward()
                counts[shape] = counter.get_total_flops()
            total += counts[shape]
        for _ in range(round(total / (2 * _LARGE**3))):
            factor @ factor

    return in_parts(problem, torch.no_grad()(loss), train)


def _model(problem: Problem, installed: bool = False) -> tuple[Any, Callable[[Batch], Any]]:
    model = MODELS[settings(problem)["recipe"]](problem, crf=torchcrf.CRF if installed else Crf)
    return model.eval(), lambda batch: model({k: torch.from_numpy(x) for k, x in batch.items()})


def _epoch_or_products(problem: Problem, only_products: bool = False, **options: bool) -> Work:
    return products(problem) if only_products else epoch(problem, **options)


def _on_threads(
    builder: Callable[..., Work], problem: Problem, threads: int, **options: bool
) -> Work:
    torch.set_num_threads(threads)
    return builder(problem, **options)


if __name__ == "__main__":
    torch.set_flush_denormal(True)  # As TensorFlow does.
    work = {"lstm": lstm, "crf": crf, "viterbi": viterbi, "ctc": ctc, "epoch": _epoch_or_products}
    serve({name: functools.partial(_on_threads, builder) for name, builder in work.items()})
