"""The page of a validation report."""

from typing import Any

from markupsafe import Markup

from tfkit.pages import plots
from tfkit.pages.rendering import render

_MOST_LABELS = 16
_MOST_BUCKETS = 40


def validation_page(report: dict[str, Any], verdict: str) -> str:
    splits = report["splits"]
    figures = {"Lengths": _lengths(splits), "Buckets": _buckets(splits), "Labels": _labels(splits)}
    figures = {title: figure for title, figure in figures.items() if figure}
    return render("validation.html", **report, verdict=verdict, figures=figures)


def _lengths(splits: dict[str, Any]) -> Markup | None:
    measured = {name: split for name, split in splits.items() if "length" in split}
    if first := next(iter(measured.values()), None):
        bars = {name: split["length"]["bars"] for name, split in measured.items()}
        return plots.histograms(bars, first["length"]["bar_width"], f"length of {first['input']}")
    return None


def _buckets(splits: dict[str, Any]) -> Markup | None:
    counts = {name: split["buckets"] for name, split in splits.items() if "buckets" in split}
    totals = {name: sum(sizes.values()) for name, sizes in counts.items()}
    return _shares(counts, totals, _MOST_BUCKETS, "share of examples")


def _labels(splits: dict[str, Any]) -> Markup | None:
    labels = {name: split["labels"] for name, split in splits.items() if "labels" in split}
    counts = {name: found["commonest"] for name, found in labels.items()}
    totals = {name: found["total"] for name, found in labels.items()}
    return _shares(counts, totals, _MOST_LABELS, "share of labels, for the commonest")


def _shares(
    counts: dict[str, dict[str, int]], totals: dict[str, int], most: int, label: str
) -> Markup | None:
    names = list(dict.fromkeys(name for found in counts.values() for name in found))[:most]
    series = {
        split: [100 * found.get(name, 0) / totals[split] for name in names]
        for split, found in counts.items()
    }
    return plots.bars(names, series, label) if names else None
