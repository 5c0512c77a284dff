"""The sensor module for touch: a finger's taxels in, percepts of one contact out."""

import math

import numpy as np

from monty_ros.cortex.percepts import Percepts
from monty_ros.errors import MontyError
from monty_ros.geometry import transform
from monty_ros.readings import TouchReading
from monty_ros.senses.taxels import Contact, Pad

GRAZE = 0.1  # the share of the threshold that a contact must reach to count at all
HARD = 3000.0  # N/m: the pad cannot tell stiffer things apart
DENT = 0.00125  # m² that a contact's spread grows by for each metre it sinks: a 5 mm tip's r / 4
# Deviations of location (metres) and normal (radians). A stalk mostly meets edges.
TIP_NOISE, STALK_NOISE = (0.0006, 0.12), (0.0015, 0.5)


class TouchSensorModule:
    """Gives each contact's percepts once: when it is firm, or else when it ends.

    A contact is firm at `pressure_threshold` newtons, and only then has a stiffness. A light thing
    gives way long before that, so a tenth of it is enough for a location and a normal. The load is
    pooled into at most `num_patches` patches of `patch_area` cm², one percept each.
    """

    def __init__(
        self, num_patches: int = 20, patch_area: float = 0.05, pressure_threshold: float = 0.1
    ) -> None:
        if not isinstance(num_patches, int | np.integer) or num_patches < 1:
            raise MontyError(f"num_patches must be a whole number from 1 up, not {num_patches!r}.")
        for name, value in {
            "patch_area": patch_area,
            "pressure_threshold": pressure_threshold,
        }.items():
            if not 0 < value < math.inf:
                raise MontyError(f"{name} must be a number above zero, not {value!r}.")
        self.num_patches, self.patch_area = num_patches, patch_area
        self.pressure_threshold = pressure_threshold
        self._pad = Pad()
        self._firmest: tuple[Contact, TouchReading] | None = None
        self._given = False

    def sense(self, reading: TouchReading) -> Percepts:
        contact, firmest = self._pad.feel(reading), self._firmest
        if contact is None:
            grazed = firmest and firmest[0].force >= GRAZE * self.pressure_threshold
            percepts = self._percepts(*firmest) if firmest and grazed else Percepts()
            self._firmest, self._given = None, False
            return percepts
        if self._given:
            return Percepts()
        if contact.force >= self.pressure_threshold:
            self._firmest, self._given = None, True
            return self._percepts(contact, reading)
        if firmest is None or contact.force > firmest[0].force:
            self._firmest = contact, reading
        return Percepts()

    def _percepts(self, contact: Contact, reading: TouchReading) -> Percepts:
        loaded = np.flatnonzero(contact.loads)
        loaded = loaded[np.argsort(-contact.loads[loaded])]
        taxels = transform(reading.pose, reading.positions[loaded])
        apart = np.linalg.norm(taxels[: self.num_patches, None] - taxels, axis=2)
        pooled = (apart <= 0.01 * math.sqrt(self.patch_area / math.pi)) * contact.loads[loaded]
        loads = pooled.sum(axis=1)
        offsets = pooled @ taxels / loads[:, None] - contact.location
        offsets -= np.outer(offsets @ contact.normal, contact.normal)  # onto the tangent plane
        location_noise, normal_noise = TIP_NOISE if contact.is_round else STALK_NOISE
        return Percepts.at(
            contact.location + offsets,
            np.tile(contact.normal, (len(loads), 1)),
            stiffness=self._stiffness(contact, reading.blur),
            location_noise=np.hypot(location_noise, normal_noise * np.linalg.norm(offsets, axis=1)),
            normal_noise=normal_noise,
            weight=loads / loads.sum(),
        )

    def _stiffness(self, contact: Contact, blur: float | None) -> float:
        """A soft thing wraps the tip, and spreads its load. Encoders are too coarse to tell."""
        if blur is None or not contact.is_round or contact.force < self.pressure_threshold:
            return math.nan
        sunk = (contact.spread - blur**2) / DENT
        return contact.force / max(sunk, contact.force / HARD)
