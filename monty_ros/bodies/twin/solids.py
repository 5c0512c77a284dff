"""An object's geometry: how it looks, how it can lie, and convex pieces that stand in for it."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull

from monty_ros.bodies.recordings.meshes import read_mesh
from monty_ros.bodies.twin.rendering import Skin
from monty_ros.geometry import Array, make_pose, transform, unit
from monty_ros.senses.mesh import Mesh

GREY = (0.7, 0.7, 0.7)  # for faces with no colour
MAX_PIECES = 24
DENT = 0.004  # metres of concavity that a convex piece may hide
JOLT, JOLTS = 0.08, 24  # radians and number of the tilts that a resting pose has withstood


def skins_of(mesh: Mesh, plain: Sequence[float] = GREY) -> list[Skin]:
    triangles = mesh.vertices[mesh.faces]
    skins, bare = [], np.ones(len(triangles), bool)
    for first, corners, texture in mesh.paints:
        run = slice(first, first + len(corners))
        bare[run] = False
        if texture is None:
            skins.append(Skin.of(triangles[run], corners / 255))
        else:
            skins.append(Skin.of(triangles[run], uv=corners, texture=texture))
    return [*skins, Skin.of(triangles[bare], np.array(plain))] if bare.any() else skins


class Solid:
    """Everything is in the object's own frame, in metres."""

    def __init__(self, skins: list[Skin]) -> None:
        self.skins = skins
        self.triangles = np.concatenate([skin.triangles for skin in skins]).astype(float)
        a, b, c = self.triangles.transpose(1, 0, 2)
        areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
        self.area = float(areas.sum())
        self.centre = areas @ (a + b + c) / (3 * self.area)  # of mass, as a shell
        self.corners, self._planes = _hull(self.triangles)
        self.box = np.array([*product(*zip(self.corners.min(0), self.corners.max(0), strict=True))])

    @classmethod
    def read(cls, path: Path, units: str | None = None) -> "Solid":
        return cls(skins_of(read_mesh(path, units)))

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.triangles.tobytes()).digest()

    def stand(self, turn: Array, xyz: Array) -> Array:
        """A pose, turned as given, with the object centred over xyz and standing at its z."""
        corners = transform(turn, self.corners)
        low, high = corners.min(0), corners.max(0)
        return make_pose(xyz - np.append((low + high)[:2] / 2, low[2])) @ turn

    def resting(self, rng: np.random.Generator, upright: bool = False) -> Array:
        """A random turn in which the object would lie still, if set down upright or anyhow."""
        normals = self._planes[:, :3]
        heights = np.maximum(-self._planes @ np.append(self.centre, 1), 1e-9)

        def topple(down: Array) -> int:
            """Tip onto whichever face lies under the centre of mass, until that stays the same."""
            face = int(np.argmax(normals @ down / heights))
            while heights[under := np.argmax(normals @ normals[face] / heights)] < heights[face]:
                face = int(under)
            return face

        face = topple(np.array([0, 0, -1]) if upright else rng.normal(size=3))
        for jolt in JOLT * unit(rng.normal(size=(JOLTS, 3))):
            face = min(face, topple(normals[face] + jolt), key=heights.__getitem__)
        up = -normals[face]
        ahead = unit(np.cross(up, rng.normal(size=3)))
        turn = np.eye(4)
        turn[:3, :3] = ahead, np.cross(up, ahead), up
        return turn

    def pieces(self) -> list[Array]:
        """Corners of convex pieces that cover the surface: the most dented is halved each time."""
        pieces = [_piece(self.triangles)]
        while len(pieces) < MAX_PIECES and pieces[-1][0] > DENT:
            triangles = pieces.pop()[1]
            middles = triangles.mean(1)
            along = middles[:, np.ptp(middles, axis=0).argmax()]
            lower = along <= (along.min() + along.max()) / 2
            pieces += [_piece(half) for half in (triangles[lower], triangles[~lower]) if len(half)]
            pieces.sort(key=lambda piece: piece[0])
        return [corners for _, _, corners in pieces]


def _piece(triangles: Array) -> tuple[float, Array, Array]:
    """How deep some triangles lie inside their hull, with the triangles and the hull's corners."""
    corners, planes = _hull(triangles)
    middles = triangles[:: len(triangles) // 200 + 1].mean(1)
    dent = -(middles @ planes[:, :3].T + planes[:, 3]).max(1).min()
    return (dent if np.ptp(middles, axis=0).max() > DENT else 0.0), triangles, corners


def _hull(triangles: Array) -> tuple[Array, Array]:
    """The convex hull's corners, and its faces as outward (normal, offset) rows."""
    points = np.ascontiguousarray(triangles.reshape(-1, 3))
    points = np.unique(points.view("V24")).view(float).reshape(-1, 3)
    points = np.vstack([points, points.mean(0) + 1e-5 * np.eye(3)])  # a flat hull has no inside
    hull = ConvexHull(points, qhull_options="Q12")
    return points[hull.vertices], hull.equations
