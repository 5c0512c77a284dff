"""Colours in a byte: 7 x 7 tints by 5 lightnesses, and one entry for no colour or a mixed one."""

import math

import numpy as np

from monty_ros.cortex.evidence import LIGHTNESS_CHANGE, TINT_CHANGE
from monty_ros.cortex.jit import kernel, lean
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.vectors import Record, vector

MIXED = 245
MIXED_LIKENESS = 4

_TINT_STEP, _LIGHTNESS_STEP, _DARKEST = 0.25, 0.4, -1.7
_A, _B, _LIGHTNESS = np.indices((7, 7, 5), np.float32).reshape(3, MIXED)
_A, _B = (_A - 3) * np.float32(_TINT_STEP), (_B - 3) * np.float32(_TINT_STEP)
_LIGHTNESS = _LIGHTNESS * np.float32(_LIGHTNESS_STEP) + np.float32(_DARKEST)
_SATURATION = np.hypot(_A, _B)
COLOURS = np.column_stack([_A, _B, _LIGHTNESS])


@kernel
def entry_of(colour: Array) -> int:
    a, b, lightness = vector(colour)
    if math.isnan(a):
        return MIXED
    tint = min(max(round(a / _TINT_STEP) + 3, 0), 6) * 7 + min(max(round(b / _TINT_STEP) + 3, 0), 6)
    return tint * 5 + min(max(round((lightness - _DARKEST) / _LIGHTNESS_STEP), 0), 4)


@lean
def likeness(percept: Record, light_noise: float, into: Array) -> None:
    """How like a percept each entry is, from 0 to 8."""
    for entry in range(MIXED + 1):
        into[entry] = MIXED_LIKENESS
    a, b, lightness = vector(percept.colour)
    if math.isnan(a):
        return
    tint = percept.colour_noise[0] ** 2 + (TINT_CHANGE * light_noise) ** 2 + (_TINT_STEP / 2) ** 2
    shade = (
        percept.colour_noise[2] ** 2
        + (LIGHTNESS_CHANGE * light_noise) ** 2
        + (_LIGHTNESS_STEP / 2) ** 2
    )
    sensed, hue = math.sqrt(a * a + b * b), percept.colour_noise[1] ** 2
    for entry in range(MIXED):
        radial = (sensed - _SATURATION[entry]) ** 2
        around = (a - _A[entry]) ** 2 + (b - _B[entry]) ** 2 - radial
        misfit = radial / tint + around / (tint + sensed * _SATURATION[entry] * hue)
        misfit += (lightness - _LIGHTNESS[entry]) ** 2 / shade
        into[entry] = 8.9 / (1 + (misfit / 6) ** 2)
