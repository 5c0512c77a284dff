"""Goals: where a sensor should go next, and why."""

from dataclasses import dataclass
from typing import Literal

from monty_ros.cortex.percepts import Array

Sense = Literal["look", "touch", "tap"]


@dataclass(frozen=True, eq=False)
class Goal:
    """A touch or a tap starts `distance` out from `location`, and gives up as far past it."""

    sense: Sense
    location: Array  # (3,) metres, in the fixed frame
    direction: Array  # (3,) unit, from the location toward where the sensor should come from
    distance: float  # metres; for a look, the range wanted
    reason: str = ""
