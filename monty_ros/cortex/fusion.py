"""Fusing percepts into an object model's points, of which there are a bounded number."""

import math

import numpy as np

from monty_ros.cortex.jit import kernel, lean
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.vectors import Record, add, dot, facing, put, scale, square, sub, unit, vector

POINT = np.dtype(
    [
        ("location", "f4", 3),  # metres, in the object's frame
        ("normal", "f4", 3),
        ("colour", "f4", 3),  # NaN where only touched
        ("spread", "f4", 4),  # variance of height over the surface, normal, tint and lightness
        ("weight", "f4"),  # percepts fused
    ]
)
HEIGHT, NORMAL, TINT, LIGHTNESS = range(4)

POINTS = 3000  # what a model aims at
MAX_POINTS = 8000
MAX_CELLS = 512  # across a model, which bounds the size of its table
MIN_SPACING = 0.002  # metres; no sensor of ours resolves less
STRAY = 0.15  # of the usual weight, under which a point is taken for noise
FILL = 0.7  # the surface in an occupied voxel, on average, in voxel faces


def as_points(percepts: Array) -> Array:
    points = np.zeros(len(percepts), POINT)
    for name in ("location", "normal", "colour", "weight"):
        points[name] = percepts[name]
    return points


def fuse(samples: Array) -> tuple[Array, float]:
    """Average samples by voxel and facing. Returns the points, shuffled, and the voxel's size."""
    extent = _extent(samples)
    least = max(extent / (MAX_CELLS - 1), MIN_SPACING)
    coarse = max(extent / 24, least)
    area = _cells(samples, coarse)[1] * coarse**2
    spacing = max(math.sqrt(area / min(POINTS, len(samples))), least)
    cell_of, count = _cells(samples, spacing)
    if count < 0.8 * min(POINTS, len(samples) / 3):  # thin parts have less surface than it seemed
        spacing = max(spacing * count / POINTS, least)
        cell_of, count = _cells(samples, spacing)
    while count > MAX_POINTS:  # foliage, say, has far more surface than a coarse grid shows
        spacing *= 1.25
        cell_of, count = _cells(samples, spacing)
    # Shuffled, the first few points are a fair sample of the whole surface.
    order = np.random.default_rng(0).permutation(count)
    points = _average(samples, order[cell_of], np.zeros(count, POINT))
    return points[points["weight"] >= STRAY * np.median(points["weight"])], spacing


@lean
def _extent(samples: Array) -> float:
    low = high = vector(samples[0].location)
    for sample in samples:
        x, y, z = vector(sample.location)
        low = min(low[0], x), min(low[1], y), min(low[2], z)
        high = max(high[0], x), max(high[1], y), max(high[2], z)
    return math.sqrt(square(sub(high, low)))


def _cells(samples: Array, spacing: float) -> tuple[Array, int]:
    """Number the occupied (voxel, facing) cells, and say which one each sample is in."""
    keys, cell_of = np.unique(_keys(samples, spacing), return_inverse=True)
    return cell_of, len(keys)


@kernel
def _keys(samples: Array, spacing: float) -> Array:
    keys = np.empty(len(samples), np.int64)
    for i, sample in enumerate(samples):
        keys[i] = facing(vector(sample.normal))
        for axis in range(3):
            keys[i] = keys[i] * 100_003 + math.floor(sample.location[axis] / spacing)
    return keys


@kernel
def _average(samples: Array, cell_of: Array, points: Array) -> Array:
    coloured = np.zeros(len(points))
    for i, sample in enumerate(samples):  # running means, which keep float32's precision
        cell = cell_of[i]
        point = points[cell]
        point.weight += sample.weight
        _blend(point.location, sample.location, sample.weight / point.weight)
        _blend(point.normal, sample.normal, sample.weight / point.weight)
        if not math.isnan(sample.colour[0]):
            coloured[cell] += sample.weight
            _blend(point.colour, sample.colour, sample.weight / coloured[cell])
    for cell, point in enumerate(points):
        put(point.normal, unit(vector(point.normal)))
        if coloured[cell] == 0:
            put(point.colour, (np.nan, np.nan, np.nan))
    for i, sample in enumerate(samples):
        cell = cell_of[i]
        point = points[cell]
        scatter = differences(point, sample)
        for k in (HEIGHT, NORMAL):
            point.spread[k] += (scatter[k] + sample.spread[k]) * sample.weight / point.weight
        if not math.isnan(sample.colour[0]):
            for k in (TINT, LIGHTNESS):
                point.spread[k] += (scatter[k] + sample.spread[k]) * sample.weight / coloured[cell]
    return points


@lean
def _blend(mean: Array, value: Array, share: float) -> None:
    put(mean, add(scale(vector(mean), 1.0 - share), scale(vector(value), share)))


@kernel
def differences(point: Record, other: Record) -> tuple[float, float, float, float]:
    """How another point differs from this one, in the terms of `spread`: squares, per axis."""
    normal = vector(point.normal)
    height = dot(sub(vector(other.location), vector(point.location)), normal)
    a, b, lightness = sub(vector(other.colour), vector(point.colour))
    return height**2, 1.0 - dot(vector(other.normal), normal), (a * a + b * b) / 2, lightness**2
