"""Searching settings with Optuna: what `monty tune` does."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from monty_ros.ai import AI
from monty_ros.components.cluster import holding_workers, spread
from monty_ros.components.settings import config, overridden
from monty_ros.components.values import nearest
from monty_ros.errors import MontyError
from monty_ros.progress import Progress, quietly

Figures = dict[str, Any]
Objective = Callable[[], Figures]  # it is pickled, and measures under the settings of the moment

BATCH = 4  # trials asked for at once. It is fixed, so that the count of workers changes no result
SCORE = "score"
UNTUNABLE = "monty_env", "cluster.", "log.", "paths.", "registry."


class Range(NamedTuple):
    low: float
    high: float
    log: bool = False


Span = Range | Sequence[Any]  # or the choices


@dataclass(frozen=True)
class Trial:
    settings: dict[str, Any]  # those that were varied
    figures: Figures
    refused: str = ""  # why these settings cannot work together


@dataclass(frozen=True)
class Tuning:
    figure: str
    baseline: Trial  # the settings as they are
    best: Trial  # the baseline itself, unless another beat it
    trials: list[Trial]
    held_out: dict[str, Figures] | None = None  # those two, on what the search never saw


def parse_span(key: str, text: str) -> Span:
    """LOW..HIGH, LOW..HIGH:log, or choices with commas between."""
    if not (found := re.fullmatch(r"([^,]*?)\.\.([^,/]*?)(:log)?", text)):
        return [word.strip() for word in text.split(",") if word.strip()]
    try:
        low, high = (
            int(n) if n.strip().lstrip("-").isdecimal() else float(n) for n in found.groups()[:2]
        )
    except ValueError:
        raise MontyError(f"{key}: a range is LOW..HIGH, such as 0.5..1, not {text!r}.") from None
    return Range(low, high, bool(found[3]))


def tune(
    objective: Objective,
    space: Mapping[str, Span],
    trials: int = 20,
    figure: str = SCORE,
    maximize: bool = True,
    seed: int = 0,
    held_out: Objective | None = None,
    progress: Progress = quietly,
) -> Tuning:
    """Find the settings that give the best `figure`, with a score no lower than it is now."""
    optuna = _optuna()
    if not space:
        raise MontyError("Say what to vary, such as --vary policy.patience.look=2..10.")
    distributions = {key: _distribution(optuna, key, span) for key, span in space.items()}
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=2 * BATCH, constant_liar=True)
    study = optuna.create_study(direction="minimize", sampler=sampler)
    baseline = Trial({}, objective())
    numbers = [name for name, n in baseline.figures.items() if isinstance(n, int | float | None)]
    if figure not in numbers:
        raise MontyError(f"There is no figure {figure!r}. {nearest(figure, numbers)}")

    def loss(trial: Trial) -> float:
        value = trial.figures.get(figure)
        if value is None or (figure != SCORE and trial.figures[SCORE] < baseline.figures[SCORE]):
            return math.inf  # so that speed is never bought with wrong answers
        return -value if maximize else value

    def search() -> Iterator[Trial]:
        known: dict[str, Trial] = {}
        for first in range(0, trials, BATCH):
            asked = [study.ask(distributions) for _ in range(min(BATCH, trials - first))]
            new = {
                repr(each.params): each.params for each in asked if repr(each.params) not in known
            }
            known |= zip(new, spread(partial(_try, objective), new.values()), strict=True)
            for each in asked:
                study.tell(each, loss(trial := known[repr(each.params)]))
                yield trial

    with holding_workers(BATCH):
        tried = [*progress(search(), "Tuning", trials)]
        best, checked = min([baseline, *tried], key=loss), None
        if held_out and best is not baseline:
            was, now = spread(partial(_try, held_out), [{}, best.settings])
            checked = {"baseline": was.figures, "best": now.figures}
    return Tuning(figure, baseline, best, tried, checked)


def _try(objective: Objective, settings: dict[str, Any]) -> Trial:
    try:
        with overridden(settings, "--vary"):
            return Trial(settings, objective())
    except MontyError as error:
        return Trial(settings, {}, str(error))


def _distribution(optuna: Any, key: str, span: Span) -> Any:
    """Each end and each choice is built once, so that a slip is refused before the long work."""
    if key.startswith(UNTUNABLE):
        raise MontyError(f"{key} changes no answer, so it cannot be tuned.")
    values = []
    for value in span[:2] if isinstance(span, Range) else span:
        with overridden({key: value}, "--vary"):
            AI()
            values.append(value if isinstance(typed := config(key), dict | list) else typed)
    if not isinstance(span, Range):
        if len(values) < 2:
            raise MontyError(f"{key} needs a range, LOW..HIGH, or two choices or more, as a,b.")
        return optuna.distributions.CategoricalDistribution(values)
    low, high = values
    if not low < high or (span.log and low <= 0):
        raise MontyError(f"{key}: LOW must be below HIGH, and above 0 for :log.")
    whole = isinstance(low, int) and isinstance(high, int)
    kinds = optuna.distributions
    return (kinds.IntDistribution if whole else kinds.FloatDistribution)(low, high, log=span.log)


def _optuna() -> Any:
    try:
        import optuna
    except ImportError:
        raise MontyError("Tuning needs Optuna. Install the extra `tune`.") from None
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna
