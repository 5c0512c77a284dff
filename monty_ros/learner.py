"""How what is sensed enters the memory, with a teacher or without. In doubt, nothing changes."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from monty_ros.cortex.belief import Belief
from monty_ros.cortex.memory import Memory
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.overlay import lopsided
from monty_ros.cortex.pairs import build_pairs
from monty_ros.cortex.percepts import Percepts
from monty_ros.cortex.registration import (
    NEAR_MISS,
    Fit,
    grown,
    register,
    rings_otherwise,
    shortlist,
    unexplained,
)
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, invert, make_pose
from monty_ros.names import check_name, is_provisional, provisional_name, provisional_number

log = logging.getLogger(__name__)

# A teacher vouches for the object, but not for the pose. Shares of the surfaces that may conflict:
TAUGHT_CONFLICT = 0.04  # however little of them is shared
BLEMISHED = 0.12  # with glints, shadows and fattened edges
# A camera errs alike in every view of one study, so a model's own scatter does not show it.
BIAS = 0.002, 0.0, 0.08, 0.2  # deviations of height (metres), normal, tint and lightness

FAMILIAR = 0.04  # the share of a view that may be unexplained, of a thing that is well known
HIDDEN = 0.08  # the share of a surface that may be missing, on a side that is now in view
MAX_HABIT = 3  # times which those two may grow
MAX_PROVISIONAL = 500  # objects


def teach(memory: Memory, name: str, percepts: Percepts) -> None:
    """From percepts in the object's frame. A shape replaces the old one; knocks add up."""
    name = check_name(name)
    known = memory.get(name, ObjectModel())
    memory[name] = _model(name, percepts, known.without_shape() if len(percepts.surface) else known)
    memory.lessons.append(f"learn {name}")


def learn_in_place(memory: Memory, name: str, study: Sequence[Percepts]) -> Array:
    """From percepts in the fixed frame, of a thing that lay still. Returns its pose there.

    A new model has the fixed frame's axes, centred under it. A known one is extended, in any pose.
    """
    name, percepts = check_name(name), Percepts.join(study)
    known = memory.get(name, ObjectModel())
    if len(known.points):
        new, place = _in_place(name, percepts, ObjectModel())
        if (fit := _vouched_fit(known, new)).conflict > BLEMISHED:
            raise MontyError(
                f"This does not fit what is known as {name!r}, which stays as it was. Give it "
                f"another name, or forget {name!r} first."
            )
        pose = place @ fit.pose
        memory[name] = known.joined(new, invert(fit.pose))
    else:
        memory[name], pose = _in_place(name, percepts, known)
    memory.lessons.append(f"learn {name}")
    _take_in_doubles(memory, name, shortlist(_provisional(memory, name), memory[name]))
    return pose


class Habits:
    """What is well known. Each study that adds nothing to a model makes the next less likely."""

    def __init__(self) -> None:
        self._in_vain: WeakKeyDictionary[ObjectModel, int] = WeakKeyDictionary()

    def is_familiar(self, memory: Memory, belief: Belief, views: Iterable[Percepts]) -> bool:
        """Is there nothing to learn from a thing that has been named, as it lies?"""
        if belief.object is None or belief.pose is None:
            return False
        model, seen = memory[belief.object], Percepts.join([*views])
        habit = min(1 + self._in_vain.get(model, 0), MAX_HABIT)
        if lopsided(model.points["normal"] @ belief.pose[:3, :3].T) > habit * HIDDEN:
            return False
        return not len(seen) or unexplained(model, belief.pose, seen) < habit * FAMILIAR

    def absorb(self, memory: Memory, study: Sequence[Percepts], belief: Belief) -> Belief:
        before, belief = dict(memory), absorb(memory, study, belief)
        if belief.object in before and (model := memory[belief.object]) is before[belief.object]:
            self._in_vain[model] = self._in_vain.get(model, 0) + 1
        return belief


def absorb(memory: Memory, study: Sequence[Percepts], belief: Belief) -> Belief:
    """With no teacher: a study grows the model that it fits, or starts one. What is it, then?

    `belief` is what a learning module made of the thing, from its first views.
    """
    try:
        new, place = _in_place("It", Percepts.join(study), ObjectModel())
    except MontyError:
        return belief
    suspects = [name for name in (belief.object, *belief.candidates) if name in memory]
    hints = {belief.object: invert(place) @ belief.pose} if belief.pose is not None else {}
    fits = _fits(memory, new, [*filter(None, suspects), *shortlist(memory, new)], hints)
    clean = [name for name, fit in fits.items() if fit.clean]
    taught = [name for name in clean if not is_provisional(name)]
    if len(taught) > 1:  # a user has said that they differ
        return belief if belief.object in taught else Belief(candidates=tuple(taught))
    if clean:
        name = taught[0] if taught else min(clean, key=lambda name: provisional_number(name) or 0)
        memory[name] = grown(memory[name], new, fits[name])
        _take_in_doubles(memory, name, [other for other in clean if other != name])
        return Belief(name, 1 - fits[name].conflict, place @ fits[name].pose)
    if possible := tuple(name for name, fit in fits.items() if fit.possible):
        return belief if belief.object in possible else Belief(candidates=possible)
    if sum(map(is_provisional, memory)) >= MAX_PROVISIONAL:
        log.warning("%d things have no name, so no more are learned. Name some.", MAX_PROVISIONAL)
        return Belief()
    memory[name := provisional_name([*memory, *memory.former])] = new
    return Belief(name, 1.0, place)


def _vouched_fit(known: ObjectModel, new: ObjectModel) -> Fit:
    """If need be, it forgives what another camera or another day's light would change.

    That is a last resort, as it also overlooks the markings that tell a can's top from its base.
    """
    fit = register(known, new)
    if fit.conflict <= (BLEMISHED if fit.shared >= NEAR_MISS else TAUGHT_CONFLICT):
        return fit
    points = new.points.copy()
    points["spread"] += np.square(BIAS)
    return register(known, replace(new, points=points), fit.pose)


def _fits(
    memory: Memory, model: ObjectModel, names: Iterable[str], hints: Mapping[str | None, Array]
) -> dict[str, Fit]:
    return {
        name: register(memory[name], model, hints.get(name))
        for name in dict.fromkeys(names)
        if len(memory[name].points) and not rings_otherwise(memory[name], model)
    }


def _take_in_doubles(memory: Memory, name: str, others: Iterable[str]) -> None:
    """Merge into a model those of these provisional ones that prove to be the same object."""
    for other in others:
        fit = _fits(memory, memory[other], [name], {}).get(name)
        if fit and fit.clean:
            memory[name] = grown(memory[name], memory[other], fit)
            del memory[other]
            log.info("%s has turned out to be %s.", other, name)


def _provisional(memory: Memory, but: str) -> dict[str, ObjectModel]:
    return {name: memory[name] for name in memory if is_provisional(name) and name != but}


def _in_place(name: str, percepts: Percepts, known: ObjectModel) -> tuple[ObjectModel, Array]:
    if not len(percepts.surface):
        raise MontyError(f"There is nothing to learn {name!r} from.")
    low, high = np.percentile(percepts.surface["location"], [0.1, 99.9], axis=0)
    pose = make_pose([*(low + high)[:2] / 2, low[2]])
    return _model(name, percepts.moved(invert(pose)), known), pose


def _model(name: str, percepts: Percepts, known: ObjectModel) -> ObjectModel:
    if not len(percepts):
        raise MontyError(f"There is nothing to learn {name!r} from.")
    if not all(np.isfinite(percepts.surface[field]).all() for field in ("location", "normal")):
        raise MontyError(f"{name!r} has a percept with no location, or a normal of length 0.")
    model = known.extended(percepts)
    if len(percepts.surface) and not len(build_pairs(model.table()).partners):
        raise MontyError(f"{name!r} is too small or too large: teach things 1 cm to 10 m across.")
    return model
