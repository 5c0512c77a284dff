"""What things in the twin are made of: how each weighs, slides, gives and rings."""

from typing import NamedTuple


class Material(NamedTuple):
    density: float  # kg/m³
    friction: float
    stiffness: float  # N/m under a fingertip
    modulus: float  # Young's, Pa
    damping: float  # loss factor
    wall: float  # the usual thickness of a wall, as a share of the object's width


MATERIALS = {
    "ceramic": Material(2400, 0.6, 1e5, 70e9, 0.004, 0.05),
    "glass": Material(2500, 0.5, 1e5, 68e9, 0.0015, 0.04),
    "metal": Material(7800, 0.5, 1e5, 200e9, 0.0006, 0.015),
    "plastic": Material(1100, 0.5, 2e4, 2.3e9, 0.04, 0.05),
    "wood": Material(650, 0.6, 1e5, 11e9, 0.025, 0.06),
    "cardboard": Material(600, 0.6, 1500, 1.5e9, 0.1, 0.025),
    "rubber": Material(1100, 0.9, 600, 0.05e9, 0.25, 0.15),
}
