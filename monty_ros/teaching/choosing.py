"""Which of the things in the first picture the user means."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from monty_ros.cortex.parts import groups
from monty_ros.errors import MontyError
from monty_ros.geometry import Array
from monty_ros.teaching.sights import LEAST, MOSTLY, Bounds, Sight

LARGEST = 1.5  # metres across; more is a part of the room
AIM = 0.03  # of the picture's width, by which a pixel may miss its object
NEAR_CENTRE = 0.25  # likewise, by which an object may miss the centre
CLEARLY = 1.5  # times as far from the centre as the one chosen, that any other must be
MARGIN = 0.12  # of an object's outline, for what the first picture did not show of it
FREE_MARGIN = 0.5  # the same, where it touches nothing
CORE = 8  # times LEAST: the percepts nearest to the pixel, which are taken to be mostly its own
BOXED = 0.3  # the least share of a part that a box must hold
AT, BOX = "--at X,Y", "--box LEFT,TOP,RIGHT,BOTTOM"


@dataclass(frozen=True)
class Choice:
    """The thing in a box, at a pixel, or else at the centre, of one frame or else of the first."""

    at: Sequence[float] | None = None
    box: Sequence[float] | None = None
    frame: int | None = None

    def __post_init__(self) -> None:
        if self.at is not None and self.box is not None:
            raise MontyError("Say which object with --at or with --box, not with both.")
        for numbers, count, form in (self.at, 2, AT), (self.box, 4, BOX):
            if numbers is not None and (
                np.shape(numbers) != (count,) or not np.isfinite(numbers).all()
            ):
                raise MontyError(f"{form} takes {count} numbers of pixels, not {numbers}.")


def choose(sight: Sight, choice: Choice) -> tuple[Array, Bounds]:
    """The chosen thing, and the bounds that it stays in."""
    (width, height), at, box = sight.size, choice.at, choice.box
    if box is not None:
        low, high = np.reshape(box, (2, 2))
        if not ((low < high) & (low < sight.size) & (high > 0)).all():
            raise MontyError(f"{BOX} must lie in the picture, which is {width} x {height} pixels.")
        bounds = Bounds.of_pixels(low, high, sight.lens)
        own = _in_box(sight, bounds, (low + high) / 2)
        others = (sight.parts >= 0) & (sight.share(own) == 0)
        others &= sight.share(bounds.holds(sight.location)) < MOSTLY
        return own, bounds._replace(neighbours=KDTree(sight.location[others]))
    if at is not None and not (0 <= at[0] < width and 0 <= at[1] < height):
        raise MontyError(f"{AT} must lie in the picture, which is {width} x {height} pixels.")
    return _pointed_at(sight, at)


def _in_box(sight: Sight, bounds: Bounds, middle: Array) -> Array:
    """A thing that leans on another may make one part with it, which the box then cuts."""
    inside = bounds.holds(sight.location)
    share = sight.share(inside)
    if np.count_nonzero(held := inside & (share > BOXED)) >= LEAST:
        away = np.linalg.norm(sight.pixels[held] - middle, axis=1)
        main = np.bincount(
            sight.parts[held], np.exp(-away / away.mean()) * share[held] ** 2
        ).argmax()
        if np.count_nonzero(own := sight.grown(sight.parts == main, inside)) >= LEAST:
            return own
    raise MontyError("nothing with depth lies in the box. Draw it around all of the object.")


def _pointed_at(sight: Sight, at: Sequence[float] | None) -> tuple[Array, Bounds]:
    away = np.linalg.norm(sight.pixels - (sight.size / 2 if at is None else at), axis=1)
    away /= sight.size[0]
    things = sorted(groups(sight.surfaces, LEAST), key=lambda thing: away[thing].min())
    misses = [away[thing].min() for thing in things] + [np.inf]
    where = "the picture's centre" if at is None else f"pixel {at[0]:g},{at[1]:g}"
    middles = (np.median(sight.pixels[thing], 0) for thing in things[:6])
    options = ", ".join(f"--at {x:.0f},{y:.0f}" for x, y in middles)
    cure = f"Choose with {options} or {BOX}." if things else "Show it from 0.4 to 1 m away."
    if misses[0] > (NEAR_CENTRE if at is None else AIM):
        raise MontyError(f"nothing stands out at {where}. {cure}")

    core = np.zeros(len(away), bool)
    core[things[0][np.argsort(away[things[0]])[: CORE * LEAST]]] = True
    own, margin = (sight.grown(core, core), FREE_MARGIN) if sight.masked else _extent(sight, core)
    rival = min((away[thing].min() for thing in things if not own[thing].any()), default=np.inf)
    if misses[0] > AIM / 3 and rival < CLEARLY * misses[0]:
        raise MontyError(f"several things are about as near to {where}. {cure}")
    if not own.any():
        raise MontyError(
            f"what is at {where} runs out of the picture, or is a part of the room. "
            f"Start with all of the object in view, or say where it ends with {BOX}."
        )
    low, high = sight.pixels[own].min(0), sight.pixels[own].max(0)
    margin *= (high - low).max()
    return own, Bounds.of_pixels(low - margin, high + margin, sight.lens)


def _extent(sight: Sight, core: Array) -> tuple[Array, float]:
    """The thing around a core, or nothing, and how far past its outline it may reach."""
    rest = (sight.parts >= 0) & ~sight.holder(core, sight.at_border)
    main = sight.parts == np.bincount(sight.parts[core & rest], minlength=1).argmax()
    # What is joined to a wall or a shelf ends at the creases around it.
    for own, margin in (sight.bridged(core, rest), FREE_MARGIN), (main & rest, MARGIN):
        whole = np.count_nonzero(own) >= LEAST and not (own & sight.at_border).any()
        if whole and np.linalg.norm(np.ptp(sight.location[own], axis=0)) < LARGEST:
            return own, margin
    return np.zeros_like(core), 0.0
