"""A mesh as a dense cloud of samples, for a small sensor patch to wander over."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from monty_ros.cortex.jit import kernel
from monty_ros.cortex.vectors import add, cross, dot, put, scale, square, sub, unit, vector
from monty_ros.geometry import Array
from monty_ros.senses.mesh import Mesh

# Lengths are in metres, for objects within USUAL_AREA. Others get a sensor scaled to match.
USUAL_AREA = 0.0005, 0.3  # m²
DENSITY = 1.5e6  # samples in a square metre
STRIDE = 0.004
CELL = 0.0034  # of the search grid; a patch nearly always fits within one
PATCH = 40  # samples
FOOTHOLDS = 6  # samples considered for each stride
TURN_COST = 0.002  # a foothold at right angles counts as this much farther away
WANDER = 0.25  # radians of change in heading at each stride
BITS = 20  # for each axis of a cell's key


class Cloud(NamedTuple):
    """Samples in the order of their grid cells."""

    points: Array
    normals: Array
    keys: Array
    origin: Array
    zoom: float  # multiplies every length above


class Surface:
    def __init__(self, mesh: Mesh, rng: np.random.Generator) -> None:
        corners = mesh.vertices[mesh.faces]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        areas = np.linalg.norm(normals, axis=1) / 2
        if np.vdot(normals, corners[:, 0] - mesh.vertices.mean(0)) < 0:  # wound inside out
            normals = -normals
        area = areas.sum()
        zoom = math.sqrt(area / np.clip(area, *USUAL_AREA))

        counts = rng.multinomial(round(DENSITY * area / zoom**2), areas / area)
        faces = np.repeat(np.arange(len(areas)), counts)
        shares = rng.standard_exponential((len(faces), 3))  # normalised, uniform on a triangle
        shares /= (shares @ np.ones(3))[:, None]
        points = np.einsum("nc,nck->nk", shares, corners.take(faces, 0))

        origin = mesh.vertices.min(0) - 16 * CELL * zoom  # so no search leaves the grid
        keys = ((points - origin) / (CELL * zoom)).astype(np.int64) @ (1 << BITS * np.arange(3))
        order = np.argsort(keys, kind="stable")
        self.mesh, self.faces, self.shares = mesh, faces[order], shares.take(order, 0)
        normals = (normals / np.maximum(2 * areas, 1e-30)[:, None]).take(self.faces, 0)
        self.cloud = Cloud(points.take(order, 0), normals, keys[order], origin, zoom)

    def walk(self, start: int, strides: int, rng: np.random.Generator) -> Array:
        """The samples under a patch that sets out from one and keeps a drifting heading."""
        return _walk(self.cloud, int(start), rng.standard_normal((strides, 4)))

    def sense(self, samples: Array) -> dict[str, Array]:
        """The arrays of a percept file, free of noise. A mesh with no colour gives no `hsv`."""
        frames, moments = _patches(self.cloud, samples)
        fit = np.linalg.solve(moments[..., :6] + 1e-6 * np.eye(6), moments[..., 6:])[..., 0]
        xx, xy, yy = fit[:, :3].T * 1000 / self.cloud.zoom
        mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
        angle = np.arctan2(2 * xy, xx - yy)[:, None] / 2
        arrays = {
            "location": self.cloud.points[samples],
            "normal": frames[:, 2],
            "direction": np.cos(angle) * frames[:, 0] + np.sin(angle) * frames[:, 1],
            "curvature": np.column_stack([mean + spread, mean - spread]),
        }
        if self.mesh.paints:
            rgb = np.nan_to_num(self.mesh.rgb(self.faces[samples], self.shares[samples]), nan=180)
            arrays["hsv"] = cv2.cvtColor(rgb[None] / 255, cv2.COLOR_RGB2HSV)[0] / (360, 1, 1)
        return arrays


@kernel
def nearest(cloud: Cloud, place: tuple[float, float, float], count: int) -> tuple[Array, Array]:
    """The nearest samples to a place near the surface, and their squared distances, in order."""
    points, keys, cell = cloud.points, cloud.keys, CELL * cloud.zoom
    x, y, z = scale(sub(place, vector(cloud.origin)), 1 / cell)
    found, squares = np.zeros(count, np.int64), np.empty(count)
    for reach in range(1, 14):
        squares[:] = (reach * cell) ** 2 if reach < 13 else math.inf
        kept = 0
        for layer in range(int(z) - reach, int(z) + reach + 1):
            for row in range(int(y) - reach, int(y) + reach + 1):
                middle = (layer << 2 * BITS) + (row << BITS) + int(x)
                for i in range(np.searchsorted(keys, middle - reach), len(keys)):
                    if keys[i] > middle + reach:
                        break
                    distance = square(sub((points[i, 0], points[i, 1], points[i, 2]), place))
                    if distance < squares[-1]:
                        slot, kept = min(kept, count - 1), min(kept + 1, count)
                        while slot > 0 and squares[slot - 1] > distance:
                            found[slot], squares[slot] = found[slot - 1], squares[slot - 1]
                            slot -= 1
                        found[slot], squares[slot] = i, distance
        if kept == count:
            break
    return found[:kept], squares[:kept]


@kernel
def _walk(cloud: Cloud, at: int, chance: Array) -> Array:
    """`chance` has four normal deviates for each stride: a fresh heading, and a drift."""
    path, stride, stuck = np.empty(len(chance), np.int64), STRIDE * cloud.zoom, True
    for step in range(len(chance)):
        path[step] = at
        here, up = vector(cloud.points[at]), vector(cloud.normals[at])
        if stuck:
            heading = vector(chance[step])
        left = unit(cross(up, heading))
        heading = unit(add(cross(left, up), scale(left, WANDER * chance[step, 3])))
        footholds, squares = nearest(cloud, add(here, scale(heading, stride)), FOOTHOLDS)
        least = math.inf
        for i, foothold in enumerate(footholds):
            turn = 1 - dot(up, vector(cloud.normals[foothold]))
            cost = math.sqrt(squares[i]) + TURN_COST * cloud.zoom * turn
            if cost < least:
                least, at = cost, foothold
        # Turn the heading as the normal turned, so that the walk goes over an edge.
        new_up = vector(cloud.normals[at])
        climb = dot(heading, new_up) / max(1 + dot(up, new_up), 0.2)
        heading = sub(heading, scale(add(up, new_up), climb))
        stuck = square(sub(vector(cloud.points[at]), here)) < (stride / 4) ** 2
    return path


@kernel
def _patches(cloud: Cloud, samples: Array) -> tuple[Array, Array]:
    """Each patch's axes, normal last, and the normal equations of its height as a quadric."""
    frames, moments = np.empty((len(samples), 3, 3)), np.zeros((len(samples), 6, 7))
    for n, sample in enumerate(samples):
        centre, side = vector(cloud.points[sample]), vector(cloud.normals[sample])
        near = nearest(cloud, centre, PATCH)[0]
        patch = [i for i in near if dot(side, vector(cloud.normals[i])) > -0.2]  # not the far side
        normal = scale(side, 0.0)
        for i in patch:
            normal = add(normal, vector(cloud.normals[i]))
        normal = unit(normal)
        u = unit(cross(normal, (1.0, 0.0, 0.0) if abs(normal[0]) < 0.7 else (0.0, 1.0, 0.0)))
        v = cross(normal, u)
        for k, axis in enumerate((u, v, normal)):
            put(frames[n, k], axis)
        for i in patch:
            offset = scale(sub(vector(cloud.points[i]), centre), 1000 / cloud.zoom)
            x, y = dot(offset, u), dot(offset, v)
            terms = x * x / 2, x * y, y * y / 2, x, y, 1.0, dot(offset, normal)
            for row in range(6):
                for column in range(7):
                    moments[n, row, column] += terms[row] * terms[column]
    return frames, moments
