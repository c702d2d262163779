"""The page of a run: its curves, its scores by label, its errors and its worst examples."""

import heapq
from pathlib import Path
from typing import Any

from tfkit.analysis.confusion import confusion_matrix
from tfkit.analysis.error_analysis import ErrorAnalysis
from tfkit.pages import plots
from tfkit.pages.rendering import render
from tfkit.runs.folder import RunFolder, read_json_lines
from tfkit.tasks.recipe import Mistake, Recipe

_MOST_EXAMPLES = 10


def run_page(run: RunFolder, recipe: Recipe) -> str:
    epochs = run.logged_epochs()
    curves = {"Training loss": "loss", f"Dev {recipe.metric}": f"val_{recipe.metric}"}
    figures = {
        title: plots.curve([row["epoch"] for row in epochs], [row[key] for row in epochs], key)
        for title, key in curves.items()
        if epochs
    }
    evaluations = [_evaluation(run, path, recipe) for path in sorted(run.path.glob("eval/*.json"))]
    settings = run.config_file.read_text(encoding="utf-8")
    return render(
        "run.html",
        **{"name": run.path.resolve().name, "facts": run.facts(), "metric": recipe.metric},
        **{"figures": figures, "evaluations": evaluations, "settings": settings},
    )


def _evaluation(run: RunFolder, path: Path, recipe: Recipe) -> dict[str, Any]:
    evaluation = run.evaluation(path.stem)
    predictions = list(read_json_lines(path.with_name(f"{path.stem}.predictions.jsonl")))
    listed = path.with_name(f"{path.stem.partition(',')[0]}.data.txt")
    data = listed.read_text("utf-8", "replace").splitlines() if listed.is_file() else []
    worst = heapq.nlargest(_MOST_EXAMPLES, filter(None, map(recipe.mistake, predictions)), _size)
    return {
        **{"name": path.stem, "data": data, "metrics": evaluation.scores},
        "tables": [
            (evaluation.heading, evaluation.breakdown),
            ("sentence label", evaluation.by_sentence_label),
        ],
        "errors": list(map(_errors, recipe.find_errors(predictions))) if predictions else [],
        "worst": [(x, _picture(x)) for x in worst if x.size > 0] if worst else None,
    }


def _errors(errors: ErrorAnalysis) -> dict[str, Any]:
    points = [(x.confidence, x.share_right, *x.interval, x.size) for x in errors.reliability]
    plot = plots.reliability(points) if points else None
    return {"errors": errors, "matrix": confusion_matrix(errors), "plot": plot}


def _picture(mistake: Mistake) -> str | None:
    return plots.attention(**mistake.attention) if mistake.attention else None


def _size(mistake: Mistake) -> float:
    return mistake.size
