"""Colour as the engine keeps it: a point (a, b) on the hue-saturation disc, and log lightness.

Shading and exposure shift only the lightness, and a tinted light shifts only (a, b), so a change
of light is one offset for a whole object.
"""

import numpy as np

from monty_ros.cortex.percepts import Array

BLACK = 0.1  # added to the value, as the hue and lightness of dark pixels are mostly noise


def from_hsv(hsv: Array) -> Array:
    """Colours from (..., 3) hue, saturation and value, each nominally 0 to 1."""
    angle = 2 * np.pi * hsv[..., 0]
    value = np.maximum(hsv[..., 2], 0)
    radius = np.clip(hsv[..., 1], 0, 1) * value / (value + BLACK)
    colour = [radius * np.cos(angle), radius * np.sin(angle), np.log(value + BLACK)]
    return np.stack(colour, -1).astype(np.float32)


def from_rgb(rgb: Array) -> Array:
    """Colours from (..., 3) red, green and blue, each 0 to 255."""
    red, green, blue = np.moveaxis(rgb.astype(np.float32) / 255, -1, 0)
    value = np.maximum(np.maximum(red, green), blue)
    chroma = value - np.minimum(np.minimum(red, green), blue)
    a, b = red - (green + blue) / 2, (green - blue) * np.float32(3**0.5 / 2)
    scale = chroma / ((value + BLACK) * np.maximum(np.hypot(a, b), 1e-6))
    return np.stack([a * scale, b * scale, np.log(value + BLACK)], -1)


def to_rgb(colour: Array) -> Array:
    """Red, green and blue, 0 to 255, for drawing. An absent colour is grey."""
    a, b, lightness = np.moveaxis(np.nan_to_num(colour, nan=0.0), -1, 0)
    value = np.exp(np.where(np.isnan(colour[..., 2]), -0.4, lightness)) - BLACK
    angles = np.arctan2(b, a)[..., None] - np.array([0, 2, 4]) * np.pi / 3
    wave = np.cos(angles)
    dip = (wave.max(-1, keepdims=True) - wave) / np.ptp(wave, axis=-1, keepdims=True)
    rgb = value[..., None] - dip * (np.hypot(a, b) * (value + BLACK))[..., None]
    return np.asarray(np.clip(np.round(255 * rgb), 0, 255), np.uint8)


def noise_from_hsv(hsv: Array, noise: float) -> Array:
    """The `colour_noise` of readings whose hue, saturation and value each have this noise."""
    value = np.maximum(hsv[:, 2], noise)
    # A value's noise also reaches the disc's radius, where the colour is dark.
    radial = np.hypot(value, hsv[:, 1] * BLACK / (value + BLACK)) / (value + BLACK)
    return noise * np.column_stack([radial, np.full(len(hsv), 2 * np.pi), 1 / (value + BLACK)])
