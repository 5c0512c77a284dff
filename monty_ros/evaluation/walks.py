"""Walks over meshes as percept files, after tbp.monty's surface benchmark with noise.

An object is learned from 14 clean walks in its own frame. A test walk meets it at a random pose.
"""

import itertools
import json
import math
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from monty_ros.bodies.recordings.meshes import read_mesh
from monty_ros.errors import MontyError
from monty_ros.evaluation.surface import Surface
from monty_ros.geometry import Array, make_pose, transform, unit
from monty_ros.senses.mesh import Mesh

LEARNING_STRIDES = 1000  # in each walk, each with a reading
TEST_STRIDES = 3000
MAX_READINGS = 500  # of a test walk
SPACING = 0.01  # metres that a test walk must seem to move before its next reading
STAND_OFF = 0.3  # metres from an object's middle, where the sensor sets out to learn it
APPROACHES = [way for way in itertools.product((-1, 0, 1), repeat=3) if np.count_nonzero(way) % 2]

LOCATION_NOISE = 0.002  # metres
DIRECTION_NOISE = math.radians(2)
FEATURE_NOISE = 0.1  # on hue, saturation, value and log curvature


def write_walks(
    meshes: Mapping[str, Path | Callable[[], Mesh]], folder: Path, episodes: int = 3, seed: int = 0
) -> Iterator[str]:
    """Write learn/NAME.npz, test/NUMBER.npz and truth.json, yielding each name as it is done.

    Test walks are numbered in a shuffled order, so that no file's name gives its object away.
    """
    if not meshes or episodes < 1 or seed < 0:
        raise MontyError("Walks need a mesh, at least one episode, and a seed of 0 or more.")
    numbers = np.random.default_rng(seed).permutation(len(meshes) * episodes).reshape(-1, episodes)
    truth = {}
    for name, its_numbers in zip(sorted(meshes), numbers, strict=True):
        mesh = source() if callable(source := meshes[name]) else read_mesh(source)
        rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        _save(folder / "learn" / f"{name}.npz", learning_walks(Surface(mesh, rng), rng))
        surface = Surface(mesh, rng)  # sampled anew, so that no learned point is met again
        for number in its_numbers:
            position, orientation = rng.uniform(-0.5, 0.5, 3), unit(rng.normal(size=4))
            path = folder / "test" / f"{number:04d}.npz"
            _save(path, noisy_walk(surface, make_pose(position, orientation), rng))
            truth[path.name] = {
                "object": name,
                "position": position.tolist(),
                "orientation": orientation.tolist(),
            }
        (folder / "truth.json").write_text(json.dumps(truth, indent=1, sort_keys=True))
        yield name


def learning_walks(surface: Surface, rng: np.random.Generator) -> dict[str, Array]:
    """One walk from each face and corner of a cube around the object."""
    vertices = surface.mesh.vertices
    points = surface.cloud.points - (vertices.min(0) + vertices.max(0)) / 2
    squares = np.einsum("ij,ij->i", points, points)
    eyes = STAND_OFF * surface.cloud.zoom * unit(APPROACHES)
    starts = [(squares - 2 * (points @ eye)).argmin() for eye in eyes]  # the nearest samples
    return surface.sense(np.concatenate([surface.walk(s, LEARNING_STRIDES, rng) for s in starts]))


def noisy_walk(surface: Surface, pose: Array, rng: np.random.Generator) -> dict[str, Array]:
    path = surface.walk(int(rng.integers(len(surface.faces))), TEST_STRIDES, rng)
    sensed = rng.normal(surface.cloud.points[path], LOCATION_NOISE)
    places, steps = sensed.tolist(), [0]
    for step, place in enumerate(places):
        if math.dist(place, places[steps[-1]]) > SPACING * surface.cloud.zoom:
            steps.append(step)
    del steps[MAX_READINGS:]

    arrays = surface.sense(path[steps])
    arrays["location"] = transform(pose, sensed[steps])
    wobble = Rotation.from_rotvec(rng.normal(0, DIRECTION_NOISE, (len(steps), 3)))
    for name in "normal", "direction":
        arrays[name] = wobble.apply(arrays[name]) @ pose[:3, :3].T
    bend = arrays["curvature"]
    bend = rng.normal(np.copysign(np.log1p(abs(bend)), bend), FEATURE_NOISE)
    arrays["curvature"] = np.copysign(np.expm1(abs(bend)), bend)
    if "hsv" in arrays:  # tbp.monty clips only the hue
        noisy = rng.normal(arrays["hsv"], FEATURE_NOISE)
        arrays["hsv"] = noisy.clip((0, -np.inf, -np.inf), (1, np.inf, np.inf))
    return arrays


def _save(path: Path, arrays: dict[str, Array]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    single: dict[str, Any] = {name: values.astype(np.float32) for name, values in arrays.items()}
    np.savez(path, **single)
