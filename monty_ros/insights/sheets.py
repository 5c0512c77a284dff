"""An evaluation's outcomes as a table, for a page or a spreadsheet."""

import csv
import io
import math
from collections.abc import Iterator
from typing import NamedTuple

from monty_ros.evaluation.evaluation import Evaluation

FORMULAS = "=", "+", "-", "@"


class Row(NamedTuple):
    source: str
    frame: int | None
    verdict: str
    truth: str | None
    object: str | None
    runner_up: str | None
    confidence: float | None
    adds_mm: float | None
    degrees: float | None
    steps: int | None
    cpu_ms: float | None
    latency_ms: float


def rows(evaluation: Evaluation) -> Iterator[Row]:
    for trial, (verdict, truth, result, error) in evaluation.outcomes():
        yield Row(
            trial.source,
            trial.frame,
            verdict,
            truth.name if truth else None,
            result.object if result else None,
            result.runner_up if result else None,
            result.confidence if result else None,
            error.adds_mm if error else None,
            error.degrees if error and not math.isnan(error.degrees) else None,
            result.steps if result else None,
            1000 * result.cpu_seconds if result else None,
            1000 * trial.latency,
        )


def as_csv(evaluation: Evaluation) -> str:
    table = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    table.writerow(Row._fields)
    table.writerows(map(_cell, row) for row in rows(evaluation))
    return text.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet would run some text as a formula, quoted or not, unless ' comes first."""
    if isinstance(value, str) and value.lstrip().startswith(FORMULAS):
        return f"'{value}"
    return round(value, 4) if isinstance(value, float) else value
