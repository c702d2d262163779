"""CTC prefix beam search (Hannun et al. 2014). Among the texts that are allowed, it maximises

log p_ctc(text) + weight * log p_lm(text) + bonus * words(text) + boost * boosted labels(text)
"""

import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tfkit.corpora.speech.alphabet import BLANK
from tfkit.inference.ngram.model import Words
from tfkit.inference.ngram.prior import Edge, Prior, State

# Scores are probabilities, scaled in each frame so that the best is 1, since Python adds those
# far faster than their logarithms. These bounds keep the best within a float's range.
_LEAST_LOG_PROB, _MOST_NATS = -200.0, 400.0
_MOST_NODES = 100_000
_LEAST_LABELS_TRIED = 32


class Margins(NamedTuple):
    """How far behind, in nats, is too far to be followed."""

    prefix: float = 14.0  # Behind the best prefix, less any credit that it may yet lose.
    rival: float = 3.0  # Behind a prefix that will score all that follows alike.
    label: float = 7.0  # Behind the blank. A frame whose labels all are is skipped.


class Hypothesis(NamedTuple):
    labels: list[int]
    score: float  # What the search maximises.
    acoustic: float  # log p_ctc, over the paths that stayed in the beam.
    log_prob: float  # log p_lm
    words: int


@dataclasses.dataclass(eq=False, slots=True)
class _Node:
    """A state of the prior, with the edges that have been followed from it and their factors."""

    state: State
    floor: float  # The share of a score here below which other prefixes are dropped.
    arcs: dict[int, "tuple[_Node, Edge, float] | None"]


@dataclasses.dataclass(eq=False, slots=True)
class _Prefix:
    parent: "_Prefix | None"
    label: int
    node: _Node
    context: Words
    factor: float  # What its last label multiplied the prior by.


# So that all paths to one sequence of labels meet in one object.
_Children = dict[tuple[_Prefix, int], _Prefix]
# Each prefix's score from its paths that end in a blank, and from those that end in its label.
_Beam = list[tuple[_Prefix, float, float]]
_Likely = list[tuple[int, float]]


@dataclasses.dataclass(frozen=True)
class BeamSearch:
    prior: Prior
    weight: float
    bonus: float
    width: int
    boost: float = 0.0
    margins: Margins = dataclasses.field(default_factory=Margins)

    def __call__(self, log_probs: np.ndarray) -> list[int]:
        """The best labels for one utterance's log probabilities [T, C]."""
        return max(self.hypotheses(log_probs), key=lambda found: found.score).labels

    def hypotheses(self, log_probs: np.ndarray) -> list[Hypothesis]:
        """Those in the beam at the end, of which there is at least one."""
        if len(self._nodes) > _MOST_NODES:
            self._nodes.clear()
        root = _Prefix(None, BLANK, self._node(self.prior.start), self.prior.first_context, 1.0)
        beam: _Beam = [(root, 1.0, 0.0)]
        children: _Children = {}
        log_probs = np.fmax(np.asarray(log_probs, float), _LEAST_LOG_PROB)
        probs, scale, is_closed = np.exp(log_probs), 0.0, True
        for t, likely in enumerate(self._likely(probs)):
            if likely:
                beam, best = self._pruned(*self._grown(beam, probs[t], likely, children))
                scale, is_closed = scale + math.log(best), False
            else:
                if not is_closed:
                    beam = [(prefix, closed + open_, 0.0) for prefix, closed, open_ in beam]
                scale, is_closed = scale + log_probs.item(t, BLANK), True
        ends = [(prefix, scale + math.log(closed + open_)) for prefix, closed, open_ in beam]
        while not (found := [x for end in ends if (x := self._finished(*end))]):
            # Every prefix is inside an entry of the word list, so each goes back towards its last.
            ends = [(x.parent or root, score - math.log(x.factor)) for x, score in ends]
        return found

    def _likely(self, probs: np.ndarray) -> Iterator[_Likely]:
        """Yield each frame's labels, the likeliest first, or none if it is surely blank."""
        labels = np.array(self.prior.labels, int)
        own, most = probs[:, labels], max(self.width, _LEAST_LABELS_TRIED)
        least = probs[:, BLANK] * math.exp(-self.margins.label)
        for frame, is_blank in zip(own, own.max(axis=1, initial=0) <= least, strict=True):
            if is_blank:
                yield []
                continue
            top = np.argpartition(frame, -min(most, len(frame)))[-most:]
            top = top[np.argsort(-frame[top])]
            yield list(zip(labels[top].tolist(), frame[top].tolist(), strict=True))

    def _grown(
        self, beam: _Beam, frame: np.ndarray, likely: _Likely, children: _Children
    ) -> tuple[dict[_Prefix, list[float]], float]:
        """Return the prefixes after one more frame, and the least score that is worth keeping."""
        prob_of, blank = frame.item, frame.item(BLANK)
        grown = {
            prefix: [(closed + open_) * blank, open_ * prob_of(prefix.label)]
            for prefix, closed, open_ in beam
        }
        least = beam[0][0].node.floor * sum(grown[beam[0][0]])
        for prefix, closed, open_ in beam:
            either, node = closed + open_, prefix.node
            for label, prob in likely:
                if (score := either * prob) < least:
                    break
                arc = node.arcs[label] if label in node.arcs else self._arc(node, label)
                if arc is None or score * arc[2] < least:
                    continue
                if (child := children.get((prefix, label))) is None:
                    child = children[prefix, label] = self._child(prefix, label, *arc)
                score = (closed * prob if label == prefix.label else score) * child.factor
                if child in grown:
                    grown[child][1] += score
                elif score > least:
                    grown[child] = [0.0, score]
                if score * child.node.floor > least:
                    least = score * child.node.floor
        return grown, least

    def _pruned(self, grown: dict[_Prefix, list[float]], least: float) -> tuple[_Beam, float]:
        """Return the best prefixes, in order and scaled, and what they were divided by."""
        totals = {prefix: closed + open_ for prefix, (closed, open_) in grown.items()}
        ranked = sorted(totals, key=totals.__getitem__, reverse=True)
        best, share = totals[ranked[0]], math.exp(-self.margins.rival)
        beam: _Beam = []
        rivals: dict[tuple[_Node, Words, int], float] = {}
        for prefix in ranked:
            total = totals[prefix]
            if total <= least or not total / best or len(beam) == self.width:
                break
            future = (prefix.node, prefix.context, prefix.label)
            if future not in rivals:
                rivals[future] = total
            # Runners-up seldom win, so most of the beam is left to prefixes that differ from them.
            elif total < share * rivals[future] or 4 * (len(beam) - len(rivals)) >= self.width:
                continue
            closed, open_ = grown[prefix]
            beam.append((prefix, closed / best, open_ / best))
        return beam, best

    def _finished(self, prefix: _Prefix, score: float) -> Hypothesis | None:
        if not (ending := self.prior.finish(prefix.node.state)):
            return None
        log_prob, context = self.prior.in_context(ending, prefix.context)
        log_prob += self.prior.model.end(context) if self.prior.model else 0.0
        total = score + self.weight * log_prob + self.boost * ending.boosted
        labels, words = [], 0
        while parent := prefix.parent:
            _, edge, _ = parent.node.arcs[prefix.label]  # type: ignore[misc]
            log_prob += self.prior.in_context(edge, parent.context)[0]
            words += edge.words
            score -= math.log(prefix.factor)
            labels.append(prefix.label)
            prefix = parent
        return Hypothesis(labels[::-1], total, score, log_prob, words)

    @functools.cached_property
    def _nodes(self) -> dict[State, _Node]:
        return {}

    def _node(self, state: State) -> _Node:
        if (node := self._nodes.get(state)) is None:
            floor = math.exp(-self.margins.prefix - self.boost * self.prior.unearned(state))
            node = self._nodes.setdefault(state, _Node(state, floor, {}))
        return node

    def _arc(self, node: _Node, label: int) -> tuple[_Node, Edge, float] | None:
        edge = self.prior.follow(node.state, label)
        arc = edge and (self._node(edge.state), edge, self._factor(edge, edge.log_prob))
        return node.arcs.setdefault(label, arc)

    def _child(self, prefix: _Prefix, label: int, to: _Node, edge: Edge, factor: float) -> _Prefix:
        if not edge.ended:
            return _Prefix(prefix, label, to, prefix.context, factor)
        log_prob, context = self.prior.in_context(edge, prefix.context)
        return _Prefix(prefix, label, to, context, self._factor(edge, log_prob))

    def _factor(self, edge: Edge, log_prob: float) -> float:
        nats = self.weight * log_prob + self.bonus * edge.words + self.boost * edge.boosted
        return math.exp(min(max(nats, -_MOST_NATS), _MOST_NATS))
