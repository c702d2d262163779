"""Each word's syntactic labels, which the model learns beside the roles and never reads.

An argument is nearly always a phrase, so learning where phrases open and close helps to find its
ends (Swayamdipta et al. 2018).
"""

import collections
from collections.abc import Iterable

from tfkit.corpora.srl.proposition import Proposition
from tfkit.recipes.srl.config import SrlModel
from tfkit.tasks.recipe import Vocabularies

# Padding has this id too, so the loss leaves out both.
UNLABELLED = 0
EDGES = ("opens", "closes")
_RARE = 1
_MOST_EDGES, _MOST_CLOSED = 50, 4


def build_vocabularies(sentences: Iterable[Proposition], config: SrlModel) -> Vocabularies:
    tags: set[str] = set()
    edges: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for sentence in sentences:
        tags.update(sentence.parts_of_speech or ())
        for name, labels in _edges(sentence).items() if config.parse_weight else ():
            edges[name].update(labels)
    learns_tags = config.pos_weight and len(tags) > 1
    return {"parts_of_speech": ["<none>", *sorted(tags)] if learns_tags else []} | {
        name: ["<none>", "<rare>", *(label for label, _ in counts.most_common(_MOST_EDGES))]
        for name, counts in edges.items()
    }


class Targets:
    """Calling it gives a sentence's ids for each of the model's syntactic outputs."""

    def __init__(self, vocabularies: Vocabularies) -> None:
        names = {"syntax": "parts_of_speech"} | {name: name for name in EDGES}
        self.ids = {
            output: {label: position for position, label in enumerate(vocabularies[name])}
            for output, name in names.items()
            if vocabularies.get(name)
        }

    def __call__(self, sentence: Proposition) -> dict[str, list[int]]:
        edges = _edges(sentence) if self.ids.keys() & EDGES else {}
        labels = {"syntax": sentence.parts_of_speech, **edges}
        return {
            output: [ids.get(label, _RARE) for label in labels.get(output) or ()]
            or [UNLABELLED] * sentence.length
            for output, ids in self.ids.items()
        }


def _edges(sentence: Proposition) -> dict[str, list[str]]:
    """The phrases that each word opens, and the widest and the number of those that it closes."""
    if not sentence.phrases:
        return {}
    opened, widest = [""] * sentence.length, [""] * sentence.length
    closed = [0] * sentence.length
    for label, start, stop in sentence.phrases:
        opened[start], widest[stop - 1] = f"({label}{opened[start]}", label
        closed[stop - 1] += 1
    closes = [label + ")" * min(n, _MOST_CLOSED) for label, n in zip(widest, closed, strict=True)]
    return {"opens": opened, "closes": closes}
