"""Plots as SVG to put inside a page."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tfkit.display import printable

_LONGEST_NAME = 24
_STYLE: Any = {
    "svg.fonttype": "none",  # The browser draws the text, so any script shows.
    "svg.hashsalt": "tfkit",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": "cycler(color=['#2563eb', '#ea580c', '#16a34a', '#9333ea', '#64748b'])",
    "legend.frameon": False,
}


def histograms(bars: Mapping[str, Sequence[int]], width: int, label: str) -> Markup:
    """Each split's counts, as shares so that small splits show."""
    with _axes(2.8) as axes:
        drawn = [
            axes.stairs(np.divide(counts, sum(counts)), width * np.arange(len(counts) + 1) - 0.5)
            for counts in bars.values()
        ]
        axes.set(xlabel=label, ylabel="share of examples")
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.legend(drawn, list(map(_short, bars)))
        return _svg(axes)


def bars(names: Sequence[str], series: Mapping[str, Sequence[float]], label: str) -> Markup:
    """Horizontal bars of percentages, a group for each name."""
    with _axes(1 + len(names) * (0.1 + 0.055 * len(series))) as axes:
        thickness, drawn = 0.8 / len(series), []
        for index, values in enumerate(series.values()):
            places = np.arange(len(names)) - 0.4 + (index + 0.5) * thickness
            drawn.append(axes.barh(places, values, thickness))
        axes.set_yticks(range(len(names)), list(map(_short, names)))
        axes.set(xlabel=label, ylim=(len(names) - 0.5, -0.5))
        axes.xaxis.set_major_formatter(PercentFormatter(decimals=0))
        axes.legend(drawn, list(map(_short, series)))
        return _svg(axes)


def curve(epochs: Sequence[int], values: Sequence[float | None], label: str) -> Markup:
    with _axes(2.4) as axes:
        axes.plot(epochs, np.array(values, float), marker="." if len(epochs) < 60 else None)
        axes.set(xlabel="epoch", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        return _svg(axes)


def reliability(points: Sequence[tuple[float, float, float, float, int]]) -> Markup:
    """Each point has a mean confidence, the share right, both ends of its interval, and a count."""
    with _axes(3.6) as axes:
        confidences, shares, lows, highs, counts = zip(*points, strict=True)
        axes.plot([0, 1], [0, 1], color="#94a3b8", linestyle="--", linewidth=1)
        axes.vlines(confidences, lows, highs, alpha=0.4)
        axes.plot(confidences, shares, marker="o", markersize=4, clip_on=False)
        for confidence, high, count in zip(confidences, highs, counts, strict=True):
            place = {"xytext": (0, 4), "textcoords": "offset points", "ha": "center"}
            axes.annotate(f"{count:,}", (confidence, high), fontsize=7.5, **place)
        axes.set(xlabel="confidence", ylabel="share right", xlim=(0, 1.02), ylim=(0, 1.06))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        return _svg(axes)


def attention(
    source: Sequence[str], output: Sequence[str], shares: Sequence[Sequence[float]]
) -> Markup:
    """How much each symbol of the output, down the side, read each of the source's."""
    with _axes(min(1.2 + 0.2 * len(output), 7)) as axes:
        axes.pcolormesh(np.array(shares), cmap="Blues", vmin=0, vmax=1)
        upright = 90 * any(len(symbol) > 2 for symbol in source[:-1])
        axes.set_xticks(np.arange(len(source)) + 0.5, map(_short, source), rotation=upright)
        axes.set_yticks(np.arange(len(output)) + 0.5, map(_short, output))
        axes.tick_params(length=0, labelsize=min(9, 300 / max(len(source), len(output))))
        axes.set(xlabel="attention to the input", ylim=(len(output), 0))
        return _svg(axes)


@contextlib.contextmanager
def _axes(height: float) -> Iterator[Any]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure((4.8, height), layout="constrained").subplots()


def _short(name: str) -> str:
    text = printable(name if name.strip() else repr(name))
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 1]}…"


def _svg(axes: Any) -> Markup:
    """Matplotlib escapes the text in it."""
    text = io.StringIO()
    metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    axes.figure.savefig(text, format="svg", metadata=metadata)
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])
