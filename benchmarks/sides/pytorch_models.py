"""Each recipe's model in PyTorch. Each leaves out the rows that only fill a batch."""

from typing import Any

import torch
from torch.nn import functional

from benchmarks.sides.pytorch_parts import Model, normalised, read_backwards, read_both_ways
from benchmarks.sides.serving import Problem
from benchmarks.sides.training import Batch, settings

_END, _KEY_SIZE, _NEVER = 1, 64, -1e9


def _summed_features(features: Any, table: Any) -> Any:
    bags = functional.embedding_bag(features.flatten(0, 1), table, mode="sum")
    return 3 * bags.unflatten(0, features.shape[:2])


class Tagger(Model):
    def __init__(self, problem: Problem, **options: Any) -> None:
        super().__init__(problem, **options)
        self.tables, self.filters = self._next(2), self._linear(bias=False)
        self.lstms = self._bilstms(self._config["layers"])
        self.emit, self.crf = self._linear(), self._crf()

    def forward(self, batch: Batch) -> Any:
        real = batch["features"][:, 0, 0] != 0
        features, spelling, tags = (
            batch[name][real].long() for name in ("features", "characters", "labels")
        )
        mask, windows = features[:, :, 0] != 0, functional.pad(spelling, (1, 1)).unfold(2, 3, 1)
        spelt = self.filters(functional.embedding(windows, self.tables[1]).flatten(3))
        x = torch.cat([_summed_features(features, self.tables[0]), spelt.max(2)[0].tanh()], dim=2)
        x = self._dropped_by_row(x, "embedding_dropout")
        for pair in self.lstms:
            x = self._dropped_by_row(read_both_ways(pair, x, mask.sum(1)))
        return -self.crf(self.emit(x), tags, mask, "mean")


class Srl(Model):
    def __init__(self, problem: Problem, **options: Any) -> None:
        super().__init__(problem, **options)
        self.table, self.from_word = self._next(1), self._linear()
        self.from_predicate, self.distances = self._linear(bias=False), self._next(1)
        self.lstms = self._lstms(self._config["layers"])
        self.emit, self.crf, self.pos = self._linear(), self._crf(), self._linear()

    def forward(self, batch: Batch) -> Any:
        real = batch["features"][:, 0, 0] != 0
        features, predicate, roles, syntax = (
            batch[name][real].long() for name in ("features", "predicate", "roles", "syntax")
        )
        mask = features[:, :, 0] != 0
        words = self._dropped_by_row(_summed_features(features, *self.table), "embedding_dropout")
        distance = (torch.arange(mask.shape[1]) - predicate[:, None]).clamp(-16, 16) + 16
        stream = self.from_word(words) + functional.embedding(distance, 10 * self.distances[0])
        stream = stream + self.from_predicate(words[torch.arange(len(words)), predicate])[:, None]
        for depth, lstm in enumerate(self.lstms, start=1):
            x = normalised(stream)
            outputs = lstm(x)[0] if depth % 2 else read_backwards(lstm, x, mask.sum(1))
            stream = stream + self._dropped_by_row(outputs)
            if depth == (len(self.lstms) + 1) // 2:
                logits = self.pos(stream).flatten(0, 1)
                pos_loss = functional.cross_entropy(logits, syntax.flatten(), ignore_index=0)
        likelihood = self.crf(self.emit(stream), roles, mask, "mean")
        return self._config["pos_weight"] * pos_loss - likelihood


class Asr(Model):
    def __init__(self, problem: Problem, **options: Any) -> None:
        super().__init__(problem, **options)
        self.convolutions, self.project = self._next(4), self._linear()
        self.lstms = self._bilstms(self._config["layers"])
        self.classify, self.feedback = self._linear(), self._linear(bias=False)

    def forward(self, batch: Batch) -> Any:
        real = batch["frames"] > 0
        x, frames, labels = (batch[name][real] for name in ("features", "frames", "labels"))
        x, weights = x[:, None].contiguous(memory_format=torch.channels_last), [*self.convolutions]
        for filters, offsets in zip(weights[::2], weights[1::2], strict=True):
            x = x * (torch.arange(x.shape[2]) < frames[:, None])[:, None, :, None]
            x = functional.conv2d(x, filters.permute(3, 2, 0, 1), offsets, 2, (2, 1)).relu()
            frames = -(-frames // 2)
        stream, losses = self.project(x.permute(0, 2, 3, 1).flatten(2)), []
        for pair in self.lstms:
            stream = stream + read_both_ways(pair, self._dropped(normalised(stream)), frames.long())
            logits = self.classify(self._dropped(normalised(stream)))
            log_probs, lengths = logits.log_softmax(2).transpose(0, 1), (labels != 0).sum(1)
            losses.append(
                functional.ctc_loss(log_probs, labels, frames, lengths, reduction="none").mean()
            )
            if len(losses) < len(self.lstms):
                stream = stream + self.feedback(logits.softmax(2))
        share = self._config["guess_weight"]
        return (1 - share) * losses[-1] + share * torch.stack(losses[:-1]).mean()


class Writer(Model):
    """The LSTM with attention, as `chatbot` has it with subwords and `seq2seq` with symbols."""

    def __init__(self, problem: Problem, **options: Any) -> None:
        super().__init__(problem, **options)
        self._copies = "forms" in problem
        self._forms = torch.tensor(problem["forms"]).long() if self._copies else None
        self._smoothing = settings(problem)["training"]["label_smoothing"]
        self.tables, self.encoders = self._next(2 + self._copies), self._bilstms(1)
        self.decoders = self._lstms(self._config["layers"])
        self.summarise, self.remember, self.ask, self.expand, self.project = (
            self._linear() for _ in range(5)
        )
        self.encoders += self._bilstms(self._config["encoder_layers"] - 1)
        self.source_table = self._next(not self._copies)
        if len(self.decoders) > 1:
            self.ask_first, self.feed = self._linear(), self._linear()

    def forward(self, batch: Batch) -> Any:
        source, target = batch["prompt" if "prompt" in batch else "source"], batch["labels"]
        source, target = (ids[target[:, 0] != 0].long() for ids in (source, target))
        vectors, bias = self.tables[0], self.tables[-1][:, 0]
        if self._copies:
            vectors = vectors + self.tables[1].index_select(0, self._forms)
        summary, keys, values = self._encode(source, *(self.source_table or [vectors]))
        padding = torch.where(source == 0, _NEVER, 0)[:, None]

        def matches(query: Any, part: int = 0) -> Any:
            own = slice(part * _KEY_SIZE, (part + 1) * _KEY_SIZE)
            return torch.baddbmm(padding, query[..., own], keys[..., own].mT, alpha=_KEY_SIZE**-0.5)

        latest, real = functional.pad(target, (1, -1), value=_END), target != 0
        x = self._dropped(8 * functional.embedding(latest, vectors) + summary, "embedding_dropout")
        for depth, lstm in enumerate(self.decoders):
            h = self._dropped(lstm(x)[0])
            if not depth and len(self.decoders) > 1:
                h = h + self.feed(matches(self.ask_first(normalised(h))).softmax(2) @ values)
            x = x + h if depth else h
        query = self.ask(x := normalised(x))
        x, read = x[real], (matches(query).softmax(2) @ values)[real]
        mixed = self._dropped(self.expand(torch.cat([x, read], dim=1)).relu())
        features = self.project(torch.cat([x, mixed], dim=1))
        logits = functional.linear(features, vectors[_END:], bias[_END:])
        losses = functional.cross_entropy(
            logits, target[real] - _END, reduction="none", label_smoothing=self._smoothing
        )
        if self._copies:
            follows = functional.pad(source, (1, -1), value=-1)[:, None] == latest[..., None]
            copy = matches(query, part=1) + follows * (query[..., -1:] + 2.5)
            pointers = torch.cat([query[..., -2:-1] + 5, copy], dim=2)[real].log_softmax(1)
            copied = torch.where(source[:, None] == target[..., None], 0, _NEVER)[real]
            losses = -(pointers + torch.cat([-losses[:, None], copied], dim=1)).logsumexp(1)
        return losses.sum() / len(target)

    def _encode(self, ids: Any, vectors: Any) -> tuple[Any, Any, Any]:
        real = (ids != 0)[:, None]
        lengths = real.sum((1, 2))
        x = self._dropped(8 * functional.embedding(ids, vectors), "embedding_dropout")
        h = self._dropped(read_both_ways(self.encoders[0], x, lengths))
        for pair in self.encoders[1:]:
            h = h + self._dropped(read_both_ways(pair, normalised(h), lengths))
        memory = torch.cat([h, x], dim=2)
        pooled = real * (lengths[:, None, None] + 1).rsqrt() @ memory
        remembered = self.remember(memory)
        keys, values = remembered.tensor_split([-2 * _KEY_SIZE], dim=2)
        return self.summarise(pooled) / 2, keys, values


MODELS = {"tagger": Tagger, "srl": Srl, "asr": Asr, "chatbot": Writer, "seq2seq": Writer}
