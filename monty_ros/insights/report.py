"""An evaluation as one page of HTML, which needs no other file and runs no script."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from monty_ros.errors import MontyError
from monty_ros.evaluation.evaluation import Evaluation
from monty_ros.evaluation.exports import as_json, read_baseline
from monty_ros.evaluation.labels import read_json
from monty_ros.evaluation.scorekeeper import MISTAKES
from monty_ros.insights import html, sheets
from monty_ros.insights.failures import ANSWER_INK, TRUTH_INK, find_failures, illustrated
from monty_ros.insights.files import writing
from monty_ros.insights.portraits import portrait

MAX_ROWS = 2000
MAX_FAILURES = 100
MAX_OBJECTS = 100  # in the table of objects, and in the confusion matrix
BINS = 20
JITTER = 0.2  # the share by which a time may change, and be neither better nor worse

Earlier = Mapping[str, float | None]


class Figure(NamedTuple):
    title: str
    how: str = "{:.0f}"
    better: int = 0  # 1 if more is, and -1 if less is
    headline: bool = False


FIGURES = {
    "accuracy": Figure("Accuracy", "{:.1%}", 1, True),
    "precision": Figure("Precision", "{:.1%}", 1, True),
    "mean_adds_mm": Figure("Pose error, mean ADD-S", "{:.1f} mm", -1, True),
    "median_steps": Figure("Steps, median", "{:.0f}", -1, True),
    "median_latency_ms": Figure("Latency, median", "{:,.0f} ms", -1, True),
    "p95_latency_ms": Figure("Latency, 95th percentile", "{:,.0f} ms", -1),
    "median_time_to_answer_ms": Figure("Time to answer, median", "{:,.0f} ms", -1),
    "median_rotation_degrees": Figure("Rotation error, median", "{:.1f}°", -1),
    "frames": Figure("Frames or jobs"),
    "labelled_frames": Figure("Those with truth"),
    "objects": Figure("Objects to find"),
    "found": Figure("Found", better=1),
    "misplaced": Figure("Misplaced", better=-1),
    "missed": Figure("Missed", better=-1),
    "false_names": Figure("False names", better=-1),
}


def beside(path: Path, suffix: str) -> Path:
    """Not out.json or out.csv, which may well be a truth file or BOP's results."""
    return path.with_suffix(f".outcomes{suffix}")


def write_report(
    path: Path, evaluation: Evaluation, notes: Sequence[str] = (), earlier: Earlier | None = None
) -> None:
    """The page, and its outcomes as CSV and JSON. The JSON serves as a baseline."""
    html.check_page(path)
    html.write(path, render(evaluation, notes, earlier))
    with writing(data := beside(path, ".json")), data.open("w") as file:
        json.dump({"inputs": evaluation.inputs} | as_json(evaluation), file, indent=1)
    html.write(beside(path, ".csv"), sheets.as_csv(evaluation), "utf-8-sig")  # as Excel needs


def given_baseline(baseline: str | Path, report: Path | None) -> Earlier:
    """Were the report to replace it, a worse run would pass the second time."""
    if report and beside(report, ".json").resolve() == Path(baseline).resolve():
        raise MontyError(f"{report} would write over the baseline. Copy {baseline}, and give that.")
    return read_baseline(baseline)


def last_run(path: Path, inputs: Sequence[str]) -> Earlier | None:
    """The figures of the report that is about to be replaced, if it was of the same inputs."""
    with suppress(MontyError, KeyError, TypeError):
        if read_json(file := beside(path, ".json"))["inputs"] == [*inputs]:
            return read_baseline(file)
    return None


def render(
    evaluation: Evaluation, notes: Sequence[str] = (), earlier: Earlier | None = None
) -> str:
    @cache
    def picture(name: str | None) -> str | None:
        model = evaluation.memory.get(name or "")
        return html.embedded(portrait(model, size=112)) if model and len(model.points) else None

    failures = find_failures(evaluation)
    rows = sorted(sheets.rows(evaluation), key=lambda row: row.verdict not in MISTAKES)
    return html.render(
        "report.html",
        evaluation=evaluation,
        inputs=evaluation.inputs,
        written=time.strftime("%Y-%m-%d %H:%M"),
        notes=[*notes, *(f"Partial: {fault}" for fault in evaluation.faults)],
        figures=[*_figures(evaluation, earlier or {})],
        compared=bool(earlier),
        histograms=[*_histograms(evaluation, rows)],
        confusion=_confusion(evaluation.confusions()),
        failures=[*illustrated(evaluation, failures[:MAX_FAILURES])],
        failure_count=len(failures),
        inks={"truth": TRUTH_INK, "answer": ANSWER_INK},
        objects=_objects(evaluation, rows),
        rows=rows[:MAX_ROWS],
        row_count=len(rows),
        picture=picture,
    )


def _figures(evaluation: Evaluation, earlier: Earlier) -> Iterator[dict[str, Any]]:
    for key, figure in FIGURES.items():
        now, then = getattr(evaluation.summary, key), earlier.get(key)
        texts = {"now": html.shown(now, figure.how), "then": html.shown(then, figure.how)}
        trend, changed = "", figure.better and texts["now"] != texts["then"]
        noise = JITTER if key.endswith("_ms") else 0
        if now is not None and then is not None and changed and abs(now - then) > noise * then:
            trend = "better" if (now - then) * figure.better > 0 else "worse"
        yield figure._asdict() | texts | {"trend": trend}


def _histograms(evaluation: Evaluation, rows: Sequence[sheets.Row]) -> Iterator[dict[str, Any]]:
    series: dict[str, Sequence[float]] = {
        "Pose error (mm of ADD-S)": [row.adds_mm for row in rows if row.adds_mm is not None],
        "Steps to a name": [row.steps for row in rows if row.object and row.steps],
        "Latency (ms)": [1000 * trial.latency for trial in evaluation.trials],
    }
    for title, values in series.items():
        if values:
            top = max(*values, 1e-3)
            counts = np.histogram(values, BINS, (0, top))[0].tolist()
            yield {"title": title, "counts": counts, "top": top}


def _confusion(counts: Counter[tuple[str | None, str | None]]) -> dict[str, Any]:
    """Where there are too many names, those that are most often confused."""
    wrong = Counter[str]()
    for (truth, answer), count in counts.items():
        for name in filter(None, (truth, answer)):
            wrong[name] += count * (truth != answer)
    names: list[str | None] = [*sorted(name for name, _ in wrong.most_common(MAX_OBJECTS)), None]
    truths, answers = ({pair[side] for pair in counts} for side in (0, 1))
    return {
        "truths": [name for name in names if name in truths],
        "answers": [name for name in names if name in answers | (truths - {None})],
        "counts": counts,
        "most": max(counts.values(), default=1),
        "left_out": max(len(wrong) - MAX_OBJECTS, 0),
    }


def _objects(evaluation: Evaluation, rows: Sequence[sheets.Row]) -> dict[str, Counter[str]]:
    """Those with mistakes first. With no Results at all, those of the memory."""
    tallies: dict[str, Counter[str]] = {} if rows else {n: Counter() for n in evaluation.memory}
    for row in rows:
        if name := row.truth or row.object:
            tallies.setdefault(name, Counter())[row.verdict] += 1
    order = sorted(tallies, key=lambda name: (-sum(tallies[name][v] for v in MISTAKES), name))
    return {name: tallies[name] for name in order[:MAX_OBJECTS]}
