"""A recipe's corpus, as `tfkit validate` and `tfkit train` both check it."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tfkit.corpora.split import Split
from tfkit.display import counted, portion
from tfkit.pipelines.inspection.reading import Reading
from tfkit.store.buckets import bucket_sizes, fit_grid, membership, rows_in_batch
from tfkit.validation import batching, elements, survey
from tfkit.validation.findings import Finding, Report, finding
from tfkit.validation.profile import Profile, Rules, scan


@dataclasses.dataclass(frozen=True)
class Batching:
    lengths: Mapping[str, np.ndarray]  # For train and dev, [N, D], as the model counts them.
    boundaries: Sequence[Any] | None  # None where they are fitted.
    batch_size: int | None
    max_tokens: int
    replicas: int
    fitted: Sequence[Any] | None = None  # Those that the recipe has fitted in its own way.


def validate_corpus(
    splits: Mapping[str, Split[Any]],
    fields: Callable[[Any], dict[str, Any]],
    plan: Batching | None,
    *,
    max_overlap: float,
    expected: frozenset[str],
    own: Iterable[Finding] = (),
) -> Report:
    """`fields` names a record's parts as a dataset would. `expected` codes are no fault here.

    `own` are the findings of the recipe's own checks.
    """
    rules = Rules([elements.empty, elements.Tags()])
    profiles: dict[str, Profile] = {}
    findings = list(own)
    for name, split in splits.items():
        profiles[name] = _scanned(name, split, fields, rules, profiles.get("train"))
        findings += _reading_findings(name, split)
    findings += survey.check_profiles(profiles, splits, rules, max_overlap)
    extras: dict[str, dict[str, Any]] = {
        name: {"removed": {reason.text: len(names) for reason, names in split.removed.items()}}
        for name, split in splits.items()
    }
    if plan:
        findings += _check_batching(profiles, plan, extras)
    # A split that is empty because a file is malformed is no second fault.
    unread = {name for name, s in splits.items() if (s if s.files else splits["train"]).faults}
    findings = [f for f in findings if not (f.code == "empty-split" and f.split in unread)]
    return survey.report(profiles, extras, (f for f in findings if f.code not in expected))


def _scanned(
    name: str, split: Split[Any], fields: Any, rules: Rules, train: Profile | None
) -> Profile:
    records = split.records
    reading = Reading(map(fields, records), cut_short="at a malformed line" * bool(split.faults))
    profile = scan(Profile(name, reading, lambda row: str(records[row])), rules, train)
    # A record knows best whether it is one that train has.
    profile.columns["contents"] = np.fromiter((hash(r.content) for r in records), np.int64)
    silent = [getattr(record, "is_silent", False) for record in records]
    profile.record(elements.Violations(elements.SILENT, np.flatnonzero(silent)))
    return profile


def _reading_findings(name: str, split: Split[Any]) -> Iterator[Finding]:
    if faults := split.faults:
        message = f"{counted(len(faults), 'file')} of {name} cannot be read to the end."
        yield finding("malformed", "error", name, len(faults), message, faults)
    for reason, names in split.removed.items():
        message = f"Removed {counted(len(names), 'example')} from {name} {reason.text}."
        severity = "info" if reason.code == "duplicates" else "warning"
        remedy = "Each is counted once." if reason.code == "duplicates" else ""
        yield finding(reason.code, severity, name, len(names), message, names, remedy)  # type: ignore[arg-type]
    for what, places in split.amendments().items():
        yield finding("amended", "warning", name, len(places), f"{name} has {what}.", places)


def _check_batching(
    profiles: Mapping[str, Profile], plan: Batching, extras: dict[str, dict[str, Any]]
) -> Iterator[Finding]:
    train = plan.lengths["train"]
    rows = min(plan.batch_size or np.inf, plan.max_tokens / (train.sum(axis=1).mean() + 1))
    boundaries = plan.boundaries or plan.fitted or fit_grid(train, rows)
    for name, lengths in plan.lengths.items():
        sizes = extras[name]["buckets"] = bucket_sizes(lengths, boundaries)
        if not plan.boundaries:
            continue
        remedy = "Training drops it, and evaluation shows it as empty."
        for found in batching.check_buckets(profiles[name], sizes):
            yield dataclasses.replace(found, remedy=remedy)
        if len(longer := np.flatnonzero(membership(lengths, boundaries) == len(boundaries))):
            what = "are too long for every bucket"
            message = portion(len(longer), len(lengths), "example", f"in {name}", what)
            remedy = "They are kept whole, in an extra bucket."
            yield profiles[name].found("too-long", "warning", longer, message, remedy)

    slots, found_in = batching.padded_size(train, boundaries), membership(train, boundaries)
    batches: dict[int, int] = {}
    for members in (train[found_in == index] for index in np.unique(found_in)):
        longest = int(members.max(axis=0).sum())
        size = rows_in_batch(longest, plan.batch_size, plan.max_tokens, plan.replicas)
        batches[size] = batches.get(size, 0) - (-len(members) // size)
    shapes = len(np.unique(found_in))
    padding = round(1 - float(train.sum()) / slots, 4)
    extras["train"] |= {"batches": sum(batches.values()), "shapes": shapes, "padding": padding}
    if plan.boundaries:  # Fitted buckets pad as little as the recipe wants.
        for found in batching.check_padding("train", train, slots, rows):
            remedy = f"{found.remedy} The setting is data.boundaries."
            yield dataclasses.replace(found, remedy=remedy)
    yield from batching.check_shapes("train", shapes)
    yield from batching.check_rows("train", batches, plan.replicas)
