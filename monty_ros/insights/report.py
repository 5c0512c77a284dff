"""An evaluation as one page of HTML, which needs no other file and runs no script."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from monty_ros.evaluation.evaluation import Evaluation

MAX_ROWS = 2000
MISTAKES = "false", "misplaced", "missed"
FIGURES = {
    "frames": ("Frames", "{}"),
    "labelled_frames": ("Frames with truth", "{}"),
    "objects": ("Objects to find", "{}"),
    "found": ("Found", "{}"),
    "false_names": ("False names", "{}"),
    "accuracy": ("Accuracy", "{:.1%}"),
    "precision": ("Precision", "{:.1%}"),
    "mean_adds_mm": ("Pose error, mean ADD-S", "{:.1f} mm"),
    "median_rotation_degrees": ("Rotation error, median", "{:.1f}°"),
    "median_time_to_answer_ms": ("Time to answer, median", "{:.0f} ms"),
    "median_latency_ms": ("Latency, median", "{:.0f} ms"),
    "p95_latency_ms": ("Latency, 95th percentile", "{:.0f} ms"),
}
PAGE = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>monty evaluate</title>
<style>
:root {{ color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }}
body {{ max-width: 70rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
th, td {{ text-align: left; padding: .2rem 1.2rem .2rem 0; border-bottom: 1px solid #8884 }}
</style>
<h1>Evaluation</h1>
{}
</html>
"""


def render(evaluation: "Evaluation", warnings: Sequence[str] = ()) -> str:
    summary = evaluation.summary
    sources = ", ".join(dict.fromkeys(trial.source for trial in evaluation.trials))
    notes = [f"{sources}, with the {len(evaluation.memory)} objects of {evaluation.model}."]
    notes += [*warnings, *(f"Partial: {fault}" for fault in evaluation.faults)]
    figures = [(name, _shown(getattr(summary, key), how)) for key, (name, how) in FIGURES.items()]
    parts = [f"<p>{escape(note)}</p>" for note in notes]
    parts.append(_table("Summary", ("Figure", "Value"), figures))
    return PAGE.format("\n".join([*parts, _objects(evaluation), _outcomes(evaluation)]))


def _objects(evaluation: "Evaluation") -> str:
    verdicts, tallies = ("found", *MISTAKES, "unlabelled"), dict[str, Counter[str]]()
    for _, (verdict, truth, result, _) in evaluation.outcomes():
        if name := truth.name if truth else result and result.object:
            tallies.setdefault(name, Counter())[verdict] += 1
    rows = [(name, *(tallies[name][each] for each in verdicts)) for name in sorted(tallies)]
    return _table("Objects", ("Object", *map(str.capitalize, verdicts)), rows)


def _outcomes(evaluation: "Evaluation") -> str:
    ordered = sorted(evaluation.outcomes(), key=lambda each: each[1].verdict not in MISTAKES)
    rows = [
        (
            *(trial.source, trial.frame, o.verdict, o.truth and o.truth.name),
            *(o.result and (o.result.object or "unknown"), o.runner_up),
            _shown(o.result and o.result.confidence, "{:.2f}"),
            *(_shown(value, "{:.1f}") for value in o.error or (None, None)),
        )
        for trial, o in ordered[:MAX_ROWS]
    ]
    head = "Input", "Frame", "Verdict", "Truth", "Answer", "Runner-up", "Confidence"
    title = f"Outcomes, mistakes first ({len(rows)} of {len(ordered)})"
    return _table(title, (*head, "ADD-S (mm)", "Rotation (°)"), rows)


def _shown(value: float | None, how: str) -> str | None:
    return None if value is None or math.isnan(value) else how.format(value)


def _table(title: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        texts = ("-" if cell is None else escape(str(cell)) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>\n"

    body = line("th", head) + "".join(line("td", row) for row in rows)
    return f"<h2>{escape(title)}</h2>\n<table>\n{body}</table>"
