"""The SRL and ASR recipes' models in PyTorch, whose fused LSTM has no recurrent dropout.

Rows are reversed in place of being packed, which keeps that kernel and is the faster way on a CPU.
"""

from typing import Any

import torch
import torchcrf
from torch.nn import functional

from benchmarks.sides.serving import Problem
from benchmarks.sides.training import Batch, settings, weights


def _normalised(x: Any) -> Any:
    return x * torch.rsqrt(x.square().mean(2, keepdim=True) + 1e-3)


def _read(lstm: Any, x: Any, lengths: Any, *, backwards: bool) -> Any:
    if not backwards:
        return lstm(x)[0]
    places = torch.arange(x.shape[1])
    order = torch.where(places < lengths[:, None], lengths[:, None] - 1 - places, places)[..., None]
    outputs, _ = lstm(x.gather(1, order.expand_as(x)))
    return outputs.gather(1, order.expand_as(outputs))


class _Model(torch.nn.Module):
    """Its output is its loss."""

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self._config = settings(problem)["model"]
        self._given = map(torch.tensor, weights(problem))

    def _next(self, count: int) -> Any:
        return torch.nn.ParameterList(next(self._given) for _ in range(count))

    def _lstms(self, count: int) -> Any:
        lstms = torch.nn.ModuleList()
        for _ in range(count):
            w, u, b = (next(self._given) for _ in range(3))
            lstms.append(torch.nn.LSTM(len(w), len(u), batch_first=True))
            for weight, value in zip(lstms[-1].parameters(), (w.T, u.T, b, 0 * b), strict=True):
                weight.data.copy_(value)
        return lstms

    def _dropped(self, x: Any, name: str) -> Any:
        return x * functional.dropout(torch.ones_like(x[:, :1]), self._config[name], self.training)


class Srl(_Model):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.inputs, self.lstms = self._next(5), self._lstms(self._config["layers"])
        self.emitting, scores, self.pos = self._next(2), self._next(3), self._next(2)
        barred = torch.tensor(problem["barred"], dtype=torch.float32)
        self.crf = torchcrf.CRF(len(barred) - 1, batch_first=True)
        self.crf.transitions.data = scores[0].data + barred[:-1, :-1]
        self.crf.start_transitions.data = scores[1].data + barred[-1, :-1]
        self.crf.end_transitions.data = scores[2].data + barred[:-1, -1]

    def forward(self, batch: Batch) -> Any:
        real = batch["features"][:, 0, 0] != 0
        features, predicate, roles, syntax = (
            batch[name][real].long() for name in ("features", "predicate", "roles", "syntax")
        )
        table, from_word, bias, from_predicate, distances = self.inputs
        mask = features[:, :, 0] != 0
        words = self._dropped(3 * functional.embedding(features, table).sum(2), "embedding_dropout")
        distance = (torch.arange(mask.shape[1]) - predicate[:, None]).clamp(-16, 16) + 16
        stream = words @ from_word + bias + 10 * functional.embedding(distance, distances)
        stream = stream + (words[torch.arange(len(words)), predicate] @ from_predicate)[:, None]
        for depth, lstm in enumerate(self.lstms, start=1):
            outputs = _read(lstm, _normalised(stream), mask.sum(1), backwards=depth % 2 == 0)
            stream = stream + self._dropped(outputs, "dropout")
            if depth == (len(self.lstms) + 1) // 2:
                logits = (stream @ self.pos[0] + self.pos[1]).flatten(0, 1)
                pos_loss = functional.cross_entropy(logits, syntax.flatten(), ignore_index=0)
        likelihood = self.crf(stream @ self.emitting[0] + self.emitting[1], roles, mask, "mean")
        return self._config["pos_weight"] * pos_loss - likelihood


class Asr(_Model):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.inputs, self.lstms = self._next(6), self._lstms(2 * self._config["layers"])
        self.heads = self._next(3)

    def forward(self, batch: Batch) -> Any:
        real = batch["frames"] > 0
        x, frames, labels = (batch[name][real] for name in ("features", "frames", "labels"))
        *convolutions, projection, bias = self.inputs
        kernel, class_bias, feedback = self.heads
        x = x[:, None].contiguous(memory_format=torch.channels_last)
        for filters, offsets in zip(convolutions[::2], convolutions[1::2], strict=True):
            x = x * (torch.arange(x.shape[2]) < frames[:, None])[:, None, :, None]
            x = functional.conv2d(x, filters.permute(3, 2, 0, 1), offsets, 2, (2, 1)).relu()
            frames = -(-frames // 2)
        stream = x.permute(0, 2, 3, 1).flatten(2) @ projection + bias

        def read(stream: Any) -> Any:
            return functional.dropout(_normalised(stream), self._config["dropout"], self.training)

        losses: list[Any] = []
        for forward, backward in zip(self.lstms[::2], self.lstms[1::2], strict=True):
            x = read(stream)
            both = [forward(x)[0], _read(backward, x, frames.long(), backwards=True)]
            stream = stream + torch.cat(both, dim=2)
            logits = read(stream) @ kernel + class_bias
            log_probs, lengths = logits.log_softmax(2).transpose(0, 1), (labels != 0).sum(1)
            losses.append(
                functional.ctc_loss(log_probs, labels, frames, lengths, reduction="none").mean()
            )
            stream = stream + logits.softmax(2) @ feedback
        share = self._config["guess_weight"]
        return (1 - share) * losses[-1] + share * torch.stack(losses[:-1]).mean()
