"""The viewer's side panel: blocks of HTML, with charts in SVG."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from monty_ros.cortex.timbre import BANDS, GRID, LEVELS
from monty_ros.geometry import Array
from monty_ros.insights.html import TEMPLATES
from monty_ros.insights.shots import GOAL_INK, PERCEPT_INK, Shot
from monty_ros.readings import TouchReading

LEAST_EVIDENCE = -30.0  # nats; an object that is further behind is drawn here
DECIBELS = 50.0  # under the loudest band, that a spectrum shows

MACROS: Any = TEMPLATES.get_template("panel.html").module


class Block(NamedTuple):
    about: Callable[[Shot], tuple[object, ...]]  # it is drawn again when any of these is new
    draw: Callable[[Shot], str]


def evidence_curves(shot: Shot) -> dict[str, Array]:
    """For each leading object, (N, 2) ticks and nats."""
    return {
        name: np.array(
            [
                (tick, max(nats.get(name, LEAST_EVIDENCE), LEAST_EVIDENCE) if nats else 0)
                for tick, nats in shot.trend
            ]
        )
        for name in shot.inks()
    }


def _evidence(shot: Shot) -> str:
    curves, inks = evidence_curves(shot), shot.inks()
    if not curves:
        return str(MACROS.evidence([], 0, 0, 0))
    top = max(20.0, *(curve[:, 1].max() for curve in curves.values()))
    first, last = shot.trend[0][0], shot.trend[-1][0]
    corner, span = np.array([first, top]), np.array([max(last - first, 1), LEAST_EVIDENCE - top])
    lines = [
        (name, inks[name], shot.trend[-1][1][name], ((curve - corner) / span).round(3).tolist())
        for name, curve in curves.items()
    ]
    return str(MACROS.evidence(lines, top, top / (top - LEAST_EVIDENCE), last - first))


def _votes(shot: Shot) -> str:
    return str(MACROS.votes(Counter(shot.votes).most_common(), shot.inks()))


def _contacts(shot: Shot) -> str:
    taxels, force, bands = [], 0.0, []
    if shot.touch:
        loads = shot.touch.loads
        force, shares = float(loads.sum()), loads / max(loads.max(), 1e-9)
        taxels = np.column_stack([_laid_flat(shot.touch.reading), shares]).round(2).tolist()
    if shot.knock is not None:
        levels = np.nan_to_num(shot.knock[LEVELS].reshape(GRID), nan=-DECIBELS).max(0)
        bands = (1 + levels / DECIBELS).clip(0, 1).tolist()
    return str(MACROS.contacts(taxels, force, bands, BANDS))


def _laid_flat(pad: TouchReading) -> Array:
    """Taxels from -1 to 1. A round finger's tip is in the middle, and its stalk around it."""
    x, y, z = pad.positions.T
    if np.ptp(pad.normals, axis=0).max() > 1:
        angle, radius = np.arctan2(y, x), np.sqrt(np.mean(z >= z[:, None] - 1e-6, axis=1))
        return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    flat = pad.positions - pad.positions.mean(0)
    flat = flat @ np.linalg.svd(flat)[2][:2].T  # seen from the front
    return flat / max(np.abs(flat).max(), 1e-9)


BLOCKS = (
    Block(lambda s: (s.tick, s.status), lambda s: str(MACROS.status(s, PERCEPT_INK, GOAL_INK))),
    Block(lambda s: (s.sight,), lambda s: str(MACROS.camera(s.sight))),
    Block(lambda s: (s.trend,), _evidence),
    Block(lambda s: (s.votes,), _votes),
    Block(lambda s: (s.touch, s.knock), _contacts),
    Block(lambda s: (s.results,), lambda s: str(MACROS.results(s.results))),
)
