"""The places where things have been met, and whether each is still as it was."""

import logging
import math
from collections.abc import Container
from dataclasses import dataclass

from monty_ros.actions import Result
from monty_ros.cortex.change import change
from monty_ros.cortex.focus import Focus
from monty_ros.cortex.percepts import Percepts
from monty_ros.pilot import Pilot

log = logging.getLogger(__name__)

CHANGED = 0.04  # the share of a view that contradicts the nearest earlier one
FIRST_VISIT = 60.0  # seconds until a place is visited again. That doubles while nothing changes
LAST_VISIT = 3600.0
SECOND_THOUGHTS = 5.0  # seconds until a place where nothing could be made out counts as new
MAX_PLACES = 500


@dataclass(eq=False)
class Place:
    focus: Focus
    result: Result | None  # None if nothing could be made out
    due: float  # the time of the next visit
    interval: float = FIRST_VISIT
    in_sight: bool = False  # at the last review
    hidden: bool = False  # it is there, though the reviews do not show it


class Places:
    def __init__(self, pilot: Pilot) -> None:
        self._pilot = pilot
        self._places: list[Place] = []
        self._visits: dict[Focus, Place] = {}

    @property
    def foci(self) -> list[Focus]:
        return [place.focus for place in self._places]

    @property
    def results(self) -> list[Result]:
        """What is there now, as far as it knows."""
        return [place.result for place in self._places if place.result]

    @property
    def in_sight(self) -> list[Result]:
        return [place.result for place in self._places if place.result and place.in_sight]

    def review(self, names: Container[str]) -> list[Focus]:
        """Check them against the last view. Returns those that need a visit."""
        self._visits = {}
        for place in [*self._places]:
            result, due = place.result, self._pilot.now >= place.due
            views = self._pilot.sample(place.focus) if self._pilot.faces(place.focus) else None
            place.in_sight = bool(views)
            if result is None:
                if due:
                    self._places.remove(place)
            elif views and _differs(place.focus, views):
                self._places.remove(place)  # so what is there counts as new
            elif result.object is not None and result.object not in names:  # merged, or renamed
                self._places.remove(place)
            elif due or (views == [] and not place.hidden):
                place.hidden = views == []
                self._visits[Focus(place.focus.points)] = place
        return [*self._visits]

    def is_as_it_was(self, focus: Focus) -> bool:
        """After a visit. If so, the next is put off for longer."""
        place = self._visits.get(focus)
        if place is None or _differs(place.focus, [*focus.views]):
            return False
        place.interval = min(2 * place.interval, LAST_VISIT)
        place.due = self._pilot.now + place.interval
        return True

    def note(self, focus: Focus, result: Result | None) -> None:
        """What has been met at a place. None is nothing, or a trick of the light."""
        if old := self._visits.pop(focus, None):
            self._places = [place for place in self._places if place is not old]
            if result is None:
                log.info("%s has gone.", (old.result and old.result.object) or "Something")
                return
        wait = FIRST_VISIT if result else SECOND_THOUGHTS
        self._places = [*self._places, Place(focus, result, self._pilot.now + wait)][-MAX_PLACES:]

    def drop(self, focus: Focus) -> None:
        self._places = [place for place in self._places if not place.focus.holds(focus.points)]


def _differs(focus: Focus, views: list[Percepts]) -> bool:
    """Each view is compared with the earlier one from the nearest viewpoint."""

    def apart(one: Percepts, other: Percepts) -> float:
        both = one.empty and other.empty and (one.empty.pose[:3, 3], other.empty.pose[:3, 3])
        return math.dist(*both) if both else math.inf

    return any(
        change(min(focus.views, key=lambda old: apart(old, view)), view) > CHANGED
        for view in (views if focus.views else ())
    )
