"""What the recipes' models share in PyTorch, written for speed on a CPU.

Rows are reversed in place of being packed, which keeps oneDNN's fused LSTM. That kernel has no
recurrent dropout and no clipping, so this side is spared both.
"""

from typing import Any

import torch
import torchcrf
from torch.nn import functional

from benchmarks.sides.serving import Problem
from benchmarks.sides.training import settings, weights


def normalised(x: Any) -> Any:
    return functional.rms_norm(x, x.shape[-1:], eps=1e-3)


def lstm_of(w: Any, u: Any, b: Any) -> Any:
    lstm = torch.nn.LSTM(len(w), len(u), batch_first=True)
    for weight, value in zip(lstm.parameters(), (w.T, u.T, b, 0 * b), strict=True):
        weight.data.copy_(value)
    return lstm


def read_backwards(lstm: Any, x: Any, lengths: Any) -> Any:
    """Whole vectors are selected, which is faster than gathering their elements."""
    rows, steps = x.shape[:2]
    places, lengths = torch.arange(steps), lengths[:, None]
    order = torch.where(places < lengths, lengths - 1 - places, places)
    order = (order + steps * torch.arange(rows)[:, None]).flatten()

    def reversed_rows(y: Any) -> Any:
        return y.flatten(0, 1).index_select(0, order).view(y.shape)

    return reversed_rows(lstm(reversed_rows(x))[0])


def read_both_ways(pair: Any, x: Any, lengths: Any) -> Any:
    return torch.cat([pair[0](x)[0], read_backwards(pair[1], x, lengths)], dim=2)


class Crf(torchcrf.CRF):
    """pytorch-crf's weights, with no loop but the one that each algorithm needs."""

    @torch.compiler.disable  # Its loop would be unrolled and compiled anew for each length.
    @torch.autocast("cpu", enabled=False)
    def forward(self, emissions: Any, tags: Any, mask: Any, reduction: str) -> Any:
        emissions = emissions.float()
        last = torch.arange(len(tags)), mask.sum(1) - 1
        moved = self.transitions[tags[:, :-1], tags[:, 1:]]
        steps = torch.cat([self.start_transitions[tags[:, :1]], moved], dim=1)
        steps = steps + emissions.gather(2, tags[..., None])[..., 0]
        scores = (steps * mask).sum(1) + self.end_transitions[tags[last]]
        likelihoods = scores - self._log_normalisers(emissions, mask, last)
        return likelihoods.mean() if reduction == "mean" else likelihoods

    def _log_normalisers(self, emissions: Any, mask: Any, last: Any) -> Any:
        """The forward algorithm on scaled probabilities: one matrix product a step."""
        tops = emissions.detach().amax(2)
        first, *later = (emissions - tops[..., None]).exp().unbind(1)
        moves, alphas, scales = self.transitions.exp(), [first * self.start_transitions.exp()], []
        for emitted in later:
            scales.append(alphas[-1].detach().sum(1, keepdim=True))
            alphas.append((alphas[-1] / scales[-1]) @ moves * emitted)
        scales = torch.cat([torch.ones_like(tops[:, :1]), *scales], dim=1)
        ends = torch.stack(alphas, dim=1)[last] @ self.end_transitions.exp()
        return ends.log() + torch.where(mask, tops + scales.log(), 0).sum(1)

    def decode(self, emissions: Any, mask: Any) -> Any:
        """Viterbi, with all rows traced back at once."""
        scores, pointers = emissions[:, 0] + self.start_transitions, []
        stay, into = torch.arange(self.num_tags), self.transitions.T.contiguous()
        for emitted, real in zip(
            emissions.unbind(1)[1:], mask[..., None].unbind(1)[1:], strict=True
        ):
            best, before = (scores[:, None] + into).max(2)
            scores = torch.where(real, best + emitted, scores)
            pointers.append(torch.where(real, before, stay))
        tags = [(scores + self.end_transitions).argmax(1, keepdim=True)]
        for before in reversed(pointers):
            tags.append(before.gather(1, tags[-1]))
        return torch.cat(tags[::-1], dim=1) * mask


def crf_of(kind: type, transitions: Any, start: Any, end: Any) -> Any:
    crf = kind(len(transitions), batch_first=True)
    crf.transitions.data, crf.start_transitions.data = transitions, start
    crf.end_transitions.data = end
    return crf


class Model(torch.nn.Module):
    """It takes tfkit's weights in their order, and its output is its loss."""

    def __init__(self, problem: Problem, crf: type = Crf) -> None:
        super().__init__()
        self._problem, self._crf_kind = problem, crf
        self._config, self._given = settings(problem)["model"], map(torch.tensor, weights(problem))

    def _next(self, count: int) -> Any:
        return torch.nn.ParameterList(next(self._given) for _ in range(count))

    def _linear(self, *, bias: bool = True) -> Any:
        kernel = next(self._given)
        layer = torch.nn.Linear(*kernel.shape, bias=bias)
        layer.weight.data.copy_(kernel.T)
        if bias:
            layer.bias.data.copy_(next(self._given))
        return layer

    def _lstms(self, count: int) -> Any:
        return torch.nn.ModuleList(
            lstm_of(*(next(self._given) for _ in range(3))) for _ in range(count)
        )

    def _bilstms(self, count: int) -> Any:
        return torch.nn.ModuleList(self._lstms(2) for _ in range(count))

    def _crf(self) -> Any:
        barred = torch.tensor(self._problem["barred"], dtype=torch.float32)
        bars = barred[:-1, :-1], barred[-1, :-1], barred[:-1, -1]
        return crf_of(self._crf_kind, *(next(self._given) + bar for bar in bars))

    def _dropped(self, x: Any, name: str = "dropout") -> Any:
        return functional.dropout(x, self._config[name], self.training)

    def _dropped_by_row(self, x: Any, name: str = "dropout") -> Any:
        return x * self._dropped(torch.ones_like(x[:, :1]), name)
