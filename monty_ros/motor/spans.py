"""Clipping a line to a convex region, one face at a time."""

import math

from monty_ros.cortex.jit import inline


@inline
def narrow(value: float, slope: float, span: tuple[float, float]) -> tuple[float, float]:
    """The part of a span of t where `value + slope * t` is not negative. If none, low > high."""
    if slope > 0:
        return max(span[0], -value / slope), span[1]
    if slope < 0:
        return span[0], min(span[1], -value / slope)
    return span if value >= 0 else (math.inf, -math.inf)
