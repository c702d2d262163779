"""Tag schemes: which tag may follow which, and the spans that tags stand for."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

OUTSIDE = "O"
_PREFIXES = {"BIO": "BI", "BIOES": "BIES"}


class Span(NamedTuple):
    label: str
    start: int
    stop: int  # exclusive


def scheme_of(tags: Sequence[str]) -> str:
    """ "BIOES" if a name starts with E- or S-, and otherwise "BIO"."""
    return "BIOES" if any(tag.startswith(("E-", "S-")) for tag in tags) else "BIO"


def check_names(tags: Sequence[str], scheme: str) -> None:
    if scheme not in _PREFIXES:
        raise ValueError(f"Expected constraints to be 'BIO', 'BIOES' or None, got {scheme!r}.")
    forms = tuple(f"{prefix}-" for prefix in _PREFIXES[scheme])
    for tag in tags:
        if tag != OUTSIDE and not tag.startswith(forms):
            raise ValueError(
                f"Expected {scheme} tags, which are 'O' or start with {', '.join(forms)}; got "
                f"{tag!r}. Padding needs no tag. For tags without spans, pass constraints=None."
            )


def may_follow(previous: str, tag: str, scheme: str) -> bool:
    """Whether `tag` may come after `previous`. The edges of a sequence behave as O."""
    is_open = previous.startswith(("B-", "I-"))
    if tag.startswith(("I-", "E-")):
        return is_open and previous[2:] == tag[2:]
    return scheme == "BIO" or not is_open


def span_tags(labels: Iterable[str], scheme: str = "BIO") -> list[str]:
    """Every tag that spans with these labels need, O first."""
    return [OUTSIDE, *(f"{prefix}-{label}" for label in labels for prefix in _PREFIXES[scheme])]


def spans_to_tags(spans: Iterable[Span], length: int, scheme: str = "BIO") -> list[str]:
    tags = [OUTSIDE] * length
    for label, start, stop in spans:
        tags[start:stop] = [f"B-{label}", *[f"I-{label}"] * (stop - start - 1)]
        if scheme == "BIOES":
            tags[stop - 1] = f"{'E' if stop - start > 1 else 'S'}-{label}"
    return tags


def tags_to_spans(tags: Iterable[str]) -> list[Span]:
    """The spans of IOB1, BIO or BIOES tags. As in conlleval, a stray I- or E- begins one."""
    spans: list[Span] = []
    previous = OUTSIDE
    for position, tag in enumerate(tags):
        if tag.startswith(("I-", "E-")) and may_follow(previous, tag, "BIOES"):
            spans[-1] = spans[-1]._replace(stop=position + 1)
        elif tag != OUTSIDE:
            spans.append(Span(tag[2:], position, position + 1))
        previous = tag
    return spans
