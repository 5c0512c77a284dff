"""Any number of distinct objects from a few meshes: rescaled, recoloured and generated ones."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice, product
from pathlib import Path

import numpy as np
import trimesh

from monty_ros.bodies.recordings.meshes import read_mesh
from monty_ros.geometry import Array, unit
from monty_ros.senses.mesh import Mesh, Paint

SIZE_STEP = 1.2  # between one rescaled copy of a mesh and the next
STRETCH = 0.08  # and by up to this share more, along each axis
COLOURS = 3  # of one object's patches


def multitude(meshes: Mapping[str, Path], total: int, seed: int) -> dict[str, Callable[[], Mesh]]:
    """The meshes, and as many more of each kind as make up the total. Each is made when called."""
    made: dict[str, Callable[[], Mesh]] = {n: partial(read_mesh, p) for n, p in meshes.items()}
    kinds = product(range(total), meshes, (_rescaled, _recoloured, _generated))
    for lap, name, kind in islice(kinds, max(total - len(meshes), 0)):
        rng = np.random.default_rng([seed, len(made)])
        stem = f"{len(made)}" if kind is _generated else f"{name}_{lap}"
        made[stem + kind.__name__] = partial(kind, meshes[name], lap, rng)
    return made


def _rescaled(path: Path, lap: int, rng: np.random.Generator) -> Mesh:
    mesh, size = read_mesh(path), SIZE_STEP ** ((lap // 2 + 1) * (-1) ** lap)
    return replace(mesh, vertices=mesh.vertices * size * (1 + rng.uniform(-STRETCH, STRETCH, 3)))


def _recoloured(path: Path, _: int, rng: np.random.Generator) -> Mesh:
    mesh = read_mesh(path)
    return _painted(mesh.vertices, mesh.faces, rng)


def _generated(_: Path, __: int, rng: np.random.Generator) -> Mesh:
    """A rounded box with some bumps and dents."""
    ball = trimesh.creation.icosphere(4)
    ways, power = np.array(ball.vertices), rng.uniform(1.5, 6)
    bumps = np.exp(8 * (ways @ unit(rng.normal(size=(6, 3))).T - 1)) @ rng.uniform(-0.25, 0.5, 6)
    radii = np.exp(bumps) / np.linalg.norm(ways, power, axis=1)
    return _painted(ways * radii[:, None] * rng.uniform(0.015, 0.08, 3), np.array(ball.faces), rng)


def _painted(vertices: Array, faces: Array, rng: np.random.Generator) -> Mesh:
    """In patches of a few random colours, each a fifth or so of its length."""
    texture = rng.integers(30, 256, (COLOURS, 3), np.uint8)[rng.integers(COLOURS, size=(5, 5))]
    across = unit(rng.normal(size=(2, 3))).T / np.ptp(vertices, axis=0).max()
    return Mesh(vertices, faces, (Paint(0, (vertices @ across)[faces], texture),))
