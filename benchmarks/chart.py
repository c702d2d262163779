"""Draws the README's chart from the first table of docs/benchmarks.md."""

import itertools
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"


def table() -> list[list[str]]:
    lines = (DOCS / "benchmarks.md").read_text().splitlines()
    rows = itertools.takewhile(bool, itertools.dropwhile(lambda line: line[:1] != "|", lines))
    return [row.strip("| ").split(" | ") for row in rows][2:]


def main() -> None:
    rows = table()[::-1]
    ratios = [float(row[4].split()[0]) for row in rows]
    matplotlib.rcParams.update({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "tfkit"})
    figure = Figure((7.5, 0.6 + 0.23 * len(rows)), layout="constrained")
    axes = figure.subplots()
    colours = ["#2563eb" if ratio >= 1 else "#ea580c" for ratio in ratios]
    bars = axes.barh([f"{row[0]}, against {row[1]}" for row in rows], ratios, color=colours)
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel="times as fast as the peer, on 2 CPU cores", ylim=(-0.6, len(rows) - 0.4))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
