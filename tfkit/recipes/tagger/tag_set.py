"""The tags that a run learns, and how a sentence's own are written in them."""

from collections.abc import Iterable, Sequence

from tfkit.corpora.tagged.sentence import Sentence
from tfkit.errors import DataError
from tfkit.tags import scheme_of, span_tags, spans_to_tags
from tfkit.tasks.recipe import Vocabularies
from tfkit.tasks.tagging.new_labels import check_labels, labels_of

# A CRF's work and memory grow with the square of this. More is mostly a column of words.
MAX_TAGS = 1000


def build_vocabularies(
    train: Sequence[Sentence], known: Vocabularies | None = None
) -> Vocabularies:
    """`scheme` holds BIOES if train uses it, BIO for other spans, and nothing if it has none.

    Where a run starts from another, it is the one that is `known`.
    """
    if known:
        require_kind(train, scheme_in(known))
    tags = sorted({tag for record in train for tag in record.tags})
    labels = sorted({span.label for record in train for span in record.spans or ()})
    if len(tags) == 1 and not labels and not known:
        raise DataError(
            f"{train[0]}: every tag in train is {tags[0]!r}, so there is nothing to learn. Set "
            "data.column to the column with the tags."
        )
    scheme = known["scheme"] if known else [scheme_of(tags)] * bool(labels)
    tags = span_tags(labels, *scheme) if scheme else tags
    if len(tags) > MAX_TAGS:
        raise DataError(
            f"{train[0]}: train needs {len(tags):,} tags, such as {tags[len(tags) // 2]!r}, which "
            f"is over the limit of {MAX_TAGS:,}. Check data.column, or merge the rare tags."
        )
    _check_spellings(train, known, are_spans=bool(scheme))
    wholes = sorted({record.label for record in train if record.label is not None})
    return {"tags": tags, "scheme": scheme} | ({"sentence_labels": wholes} if wholes else {})


def _check_spellings(
    train: Sequence[Sentence], known: Vocabularies | None, *, are_spans: bool
) -> None:
    if are_spans:
        spans = ((span.label, x.place) for x in train for span in x.spans or ())
        check_labels("span label", spans, labels_of(known["tags"]) if known else None)
    elif known:
        check_labels("tag", ((tag, x.place) for x in train for tag in x.tags), known["tags"])
    wholes = ((x.label, x.place) for x in train if x.label is not None)
    check_labels("sentence label", wholes, labels_in(known) if known else None)


def labels_in(vocabularies: Vocabularies) -> list[str]:
    return vocabularies.get("sentence_labels", [])


def scheme_in(vocabularies: Vocabularies) -> str | None:
    return next(iter(vocabularies["scheme"]), None)


def gold_tags(record: Sentence, scheme: str | None) -> list[str]:
    if scheme is None or record.spans is None:
        return list(record.tags)
    return spans_to_tags(record.spans, record.length, scheme)


def require_kind(records: Iterable[Sentence], scheme: str | None) -> None:
    """Files are read one by one, so one may be found to mark spans and another not."""
    for record in records:
        if record.spans is None if scheme else record.spans:
            here, there = ("no spans", "do") if scheme else ("spans", "do not")
            raise DataError(
                f"{record}: this file's tags, such as {max(record.tags, key=len)!r}, mark {here}, "
                f"but those that the model learns {there}. Give every file the same kind of tags, "
                "in the same column."
            )
