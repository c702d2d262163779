"""What validation finds, and its report."""

import contextlib
import dataclasses
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from tfkit.display import MOST_EXAMPLES, counted
from tfkit.errors import DataWarning

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
# How many of a finding's examples the text report shows. JSON and HTML have them all.
_EXAMPLES_IN_TEXT = {"error": MOST_EXAMPLES, "warning": 2, "info": 0}

# Programs depend on these codes, so none is ever renamed.
REMEDIES = {
    "empty-split": "Give it at least one example.",
    "no-train": "Name the training data, to compare the other splits with it.",
    "split-overlap": "Scores on those measure memorisation. Use held-out data.",
    "duplicates": "Remove the copies, unless they are meant to weigh more.",
    "conflicting-labels": "Correct the labels, or keep one of each.",
    "group-overlap": (
        "Split by it, unless the model is only meant for those it has met. Where a recipe holds "
        "out dev, a larger data.dev_fraction has room for a whole group."
    ),
    "unseen-labels": "The model cannot learn these. Add examples to train, or correct the labels.",
    "unknown-words": "Check that the splits share a language and a tokeniser, or use subwords.",
    "length-drift": "Check that the splits were made in the same way.",
    "label-drift": "Check that the splits were made in the same way.",
    "structure-mismatch": "Build every split with the same function.",
    "malformed": "Correct the file.",
    "flawed-row": "Correct those lines, if the examples are wanted.",
    "amended": "Correct those annotations, if that is not what they meant.",
    "doubtful-reading": "Check the account of how the files were read.",
    "unreadable": "Restore those files, or remove their entries.",
    "non-finite": "Remove or repair those values, padding included.",
    "empty-sequence": "Fill those in, or remove them.",
    "silent": "Record those again, or remove them.",
    "transcript-digits": "A model learns sounds better from words. Set data.numbers=spell with "
    "data.language, or data.numbers=keep.",
    "transcript-notes": "Set data.notes to remove them, to skip those utterances, or to say that "
    "they were spoken.",
    "transcript-symbols": 'Say how each was spoken, as in --set \'data.replace={"%": percent, '
    '"*": star}\', or "" if it was not.',
    "skipped-notes": "Set data.notes=remove, to keep them without their notes.",
    "length-mismatch": "Give one label for each step of the input.",
    "illegal-tags": "Convert the tags to that scheme.",
    "ctc-infeasible": "Check those transcripts, or stride less.",
    "too-long": "Raise the limit, or shorten those examples.",
    "too-short": "Lower the limit, if they are wanted.",
    "empty-bucket": "Never draw a batch from it. tfkit.pipelines.bucket drops and reports it.",
    "dropped-remainder": "Batch without drop_remainder.",
    "filtered": "Check that they are meant to go.",
    "padding-waste": "Batch with tfkit.pipelines.bucket.",
    "many-shapes": "Batch with tfkit.pipelines.bucket, which pads to few shapes.",
    "small-batch": "Use larger batches or fewer replicas.",
    "endless": "Check it before repeat(), and never repeat dev or test.",
    "shuffle-before-split": "Split first and shuffle after, or set reshuffle_each_iteration=False.",
    "label-sorted": "Shuffle it, with a buffer that holds every label's run.",
    "pipeline-error": "Correct those elements, or the function that fails on them.",
    "slow-pipeline": "Use cache(), prefetch() or num_parallel_calls.",
    "unknown-batching": "Say whether its elements are batches, with batched= or --[no-]batched.",
    "scan-incomplete": "What follows is unchecked, and the counts are lower bounds.",
    "id-out-of-range": "Make the table as large as the vocabulary, or correct the ids.",
    "label-out-of-range": "Give the model a class for each label, or correct the labels.",
    "model-input": "Change the data or the model's inputs, so that they agree.",
    "padding-leak": "Use mask_zero=True and layers that keep the mask, such as tfkit's BiLSTM.",
}


@dataclasses.dataclass(frozen=True)
class Finding:
    """One kind of fault that validation found, with its count, its first examples and a remedy.

    Args:
        code: The kind of fault, such as "split-overlap". Codes are never renamed.
        severity: "error", "warning" or "info".
        split: The split that has it, or None if it concerns no one split.
        count: How many examples, batches or buckets have it.
        message: What was found.
        examples: Up to five places, by file and line or by position from 0.
        remedy: What to do about it.

    Example:
        ```python
        import tfkit

        (found,) = tfkit.validate([[0.5, 1.0], [float("nan"), 2.0]]).findings
        assert (found.code, found.examples) == ("non-finite", ("position 1: nan",))
        ```
    """

    code: str
    severity: Severity
    split: str | None
    count: int
    message: str
    examples: tuple[str, ...]
    remedy: str

    def __str__(self) -> str:
        return "\n  ".join([f"{self.message} {self.remedy} [{self.code}]", *self.examples])


def finding(
    code: str,
    severity: Severity,
    split: str | None,
    count: int,
    message: str,
    examples: Iterable[str] = (),
    remedy: str = "",
) -> Finding:
    first = tuple(example for _, example in zip(range(MOST_EXAMPLES), examples, strict=False))
    return Finding(code, severity, split, int(count), message, first, remedy or REMEDIES[code])


@contextlib.contextmanager
def warnings_as_findings(code: str) -> Iterator[list[Finding]]:
    """Yield a list that has the block's `DataWarning`s once it ends, so that a report counts them.

    If the block fails there is no report, and they stay warnings.
    """
    found: list[Finding] = []
    try:
        with warnings.catch_warnings(record=True, action="always", category=DataWarning) as caught:
            yield found
        messages = dict.fromkeys(str(x.message) for x in caught if x.category is DataWarning)
        found += (finding(code, "warning", None, 1, message) for message in messages)
    finally:
        for warning in caught:
            if not (found and warning.category is DataWarning):
                warnings.warn(warning.message, stacklevel=3)


@dataclasses.dataclass(frozen=True)
class Report:
    """What `tfkit.validate` found. Printing it gives a short summary.

    Args:
        splits: Each split's statistics, such as its number of `examples` and their `length`.
        findings: Every `Finding`, errors first.

    Example:
        ```python
        import tfkit

        report = tfkit.validate({"train": [[1, 2], [3]], "dev": []})
        print(report)
        assert not report.ok
        assert report.to_dict()["findings"][0]["code"] == "empty-split"
        assert report.verdict() in report.to_html()
        ```
    """

    splits: dict[str, dict[str, Any]]
    findings: list[Finding]

    @property
    def ok(self) -> bool:
        """Whether nothing is an error."""
        return all(found.severity != "error" for found in self.findings)

    def to_dict(self) -> dict[str, Any]:
        """Convert the report to plain data, as `tfkit validate --json` prints it.

        Returns:
            A dict with the keys `ok`, `splits` and `findings`.
        """
        findings = [{**vars(found), "examples": list(found.examples)} for found in self.findings]
        return {"ok": self.ok, "splits": self.splits, "findings": findings}

    def to_html(self) -> str:
        """Render the report with plots of lengths, buckets and labels.

        Returns:
            The HTML of one page, which needs no other file.
        """
        from tfkit.pages.validation import validation_page

        return validation_page(self.to_dict(), self.verdict())

    def verdict(self) -> str:
        """Count the findings by severity.

        Returns:
            A line such as "0 errors, 1 warning, 2 notes".
        """
        return _count_by_severity(self.findings)

    def __str__(self) -> str:
        summary = summarise(self.findings)
        findings = "\n".join(f"{found.severity}: {found}" for found in summary)
        parts = ["\n".join(self._sizes()), findings, _count_by_severity(summary)]
        return "\n\n".join(filter(None, parts))

    def _sizes(self) -> Iterator[str]:
        for name, split in self.splits.items():
            parts = [counted(split["examples"], "example")]
            if length := split.get("length"):
                parts.append("length {min:,} to {max:,}, median {median:,}".format(**length))
            if "examples_per_second" in split:
                parts.append(f"read at {split['examples_per_second']:,} a second")
            yield f"{name}: {'; '.join(parts)}{'' if split['complete'] else '; CUT SHORT'}"


def summarise(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings in brief: a fault that several splits share is told once.

    An error keeps its examples, and a note none. A warning keeps two, or a new one of each split.
    """
    groups: dict[tuple[str, Severity, str], list[Finding]] = {}
    for found in findings:
        groups.setdefault((found.code, found.severity, found.remedy), []).append(found)
    return [_merged(group) for group in groups.values()]


def _merged(group: list[Finding]) -> Finding:
    first, shown = group[0], _EXAMPLES_IN_TEXT[group[0].severity]
    if first.severity == "warning" and len(group) > 1:
        shown = 1
    examples: list[str] = []
    for found in group:
        examples += [example for example in found.examples if example not in examples][:shown]
    return dataclasses.replace(
        first,
        split=first.split if all(found.split == first.split for found in group) else None,
        count=sum(found.count for found in group),
        message=" ".join(found.message for found in group),
        examples=tuple(examples),
    )


def _count_by_severity(findings: list[Finding]) -> str:
    nouns = zip(SEVERITIES, ("error", "warning", "note"), strict=True)
    return ", ".join(counted(sum(f.severity == s for f in findings), noun) for s, noun in nouns)
