"""Finding tables, floors and walls, from depth alone."""

import cv2
import numpy as np

from monty_ros.cortex.jit import kernel
from monty_ros.cortex.vectors import cross, dot, put, sub, unit, vector
from monty_ros.geometry import Array

PLANES = 5  # looked for in one frame
COLUMNS = 120  # of the thinned frame that they are looked for in
SAMPLES = 800  # of its pixels, that they are fitted to
GUESSES = 60
FACING = 0.8  # the cosine between a plane's normal and that of a pixel on it
LEAST_SHARE = 0.03  # of the frame, for a plane to count
LEAST_WIDTH = 0.3  # metres; a box's side is narrower
LEAST_LENGTH = 0.5  # or, of a strip of wall, along it
MOST_NOISE = 0.005  # metres, at a range of 1 m
LEAST_HEIGHT = 0.002  # metres over a support


def find_supports(points: Array) -> Array:
    """How far each pixel is from a table, floor or wall, in tolerances: under 1 is on one."""
    step = max(points.shape[1] // COLUMNS, 1)
    coarse = points[::step, ::step].copy()
    normals, depth = _normals(coarse), coarse[..., 2]
    free, rng = normals.any(2), np.random.default_rng(0)
    pixels = rng.integers(free.size, size=SAMPLES)
    least = max(LEAST_SHARE * np.count_nonzero(depth.ravel()[pixels]), 12)
    rise = np.full(points.shape[:2], np.inf, np.float32)
    smooth, largest = cv2.medianBlur(cv2.extractChannel(points, 2), 3), None
    for _ in range(PLANES):
        if len(pixels := pixels[free.ravel()[pixels]]) < least:
            break
        draws = rng.integers(len(pixels), size=(GUESSES, 3))
        sample = coarse.reshape(-1, 3)[pixels]
        if (near := _most_coplanar(sample, normals.reshape(-1, 3)[pixels], draws)).sum() < least:
            break
        plane, noise = _fit_plane(sample.astype(float), near)
        on = free & _on_plane(coarse, normals, plane, noise)
        free &= ~on
        level = largest is not None and abs(plane[:3] @ largest) > 0.98  # as a table and the floor
        extent = _extent(coarse, on, largest is None, LEAST_WIDTH / (2 if level else 1))
        largest = plane[:3] if largest is None else largest
        if extent is not None:
            _lower(rise, points, smooth, plane, noise, extent, step)
    return rise


def _fit_plane(sample: Array, inliers: Array) -> tuple[Array, float]:
    """The plane of some samples, and their scatter at a range of 1 m, in metres."""
    sample, squared_range = sample[inliers], sample[inliers, 2:] ** 2  # depth noise grows with it
    inliers = inliers[inliers]
    for _ in range(2):
        weights = inliers / squared_range[:, 0] ** 2
        centre = weights @ sample / weights.sum()
        offsets = (sample - centre) / squared_range
        normal = np.linalg.eigh(offsets[inliers].T @ offsets[inliers])[1][:, 0]
        error = np.abs(offsets @ normal)
        noise = min(1.6 * float(np.sort(error)[len(error) // 2]) + 1e-5, MOST_NOISE)
        inliers = error < 3 * noise
    return np.append(normal, -normal @ centre), noise


def _extent(points: Array, on: Array, largest: bool, least_width: float) -> Array | None:
    """Where a plane is a table, floor or wall. None if it is only the face of an object."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(on.view(np.uint8), connectivity=4)
    rows, columns = on.shape
    for label in np.flatnonzero(boxes[1:, 4] > LEAST_SHARE / 2 * on.size) + 1:
        x, y, width, height, _ = boxes[label]
        # A seat or a lid is seen whole; a support runs out of the frame, or of its blank border.
        cut = min(x, y, columns - x - width, rows - y - height) <= columns // 16 + 1
        part = points.reshape(-1, 3)[np.flatnonzero(labels == label)[::4]]
        _, across, along = np.sqrt(12 * np.abs(np.linalg.eigvalsh(np.cov(part.T, ddof=0))))
        wide = across > least_width or (along > LEAST_LENGTH and across > least_width / 3)
        if largest and (cut or wide):
            return np.ones_like(on)
        if cut and wide:  # it ends where it is seen to, and cuts through nothing beyond
            solid = (boxes[:, 4] > 12).view(np.uint8)[np.asarray(labels, int)] & on
            hull = cv2.fillConvexPoly(solid, cv2.convexHull(cv2.findNonZero(solid)), (1,))
            return cv2.dilate(hull, np.ones((9, 9), np.uint8)) > 0
    return None


@kernel
def _normals(points: Array) -> Array:
    """Rough ones, from each pixel's neighbours. Zero where any of them has no depth."""
    normals = np.zeros_like(points)
    rows, columns, _ = points.shape
    for v in range(rows):
        for u in range(columns):
            left, right = (
                vector(points[v, max(u - 2, 0)]),
                vector(points[v, min(u + 2, columns - 1)]),
            )
            top, bottom = vector(points[max(v - 2, 0), u]), vector(points[min(v + 2, rows - 1), u])
            if min(left[2], right[2], top[2], bottom[2], points[v, u, 2]) > 0:
                put(normals[v, u], unit(cross(sub(bottom, top), sub(right, left))))
    return normals


@kernel
def _most_coplanar(sample: Array, normals: Array, draws: Array) -> Array:
    """Which samples lie on, and face with, the best of the planes through three draws (RANSAC)."""
    best, near, most = np.zeros(len(sample), np.bool_), np.empty(len(sample), np.bool_), 0
    for a, b, c in draws:
        origin = vector(sample[a])
        up = unit(cross(sub(vector(sample[b]), origin), sub(vector(sample[c]), origin)))
        if abs(dot(up, vector(normals[a]))) < FACING:
            up = vector(normals[a])  # the three are not of one plane, so trust the first
        for i in range(len(sample)):
            close = abs(dot(sub(vector(sample[i]), origin), up)) < 0.002 + 0.006 * sample[i, 2] ** 2
            near[i] = close & (abs(dot(up, vector(normals[i]))) > FACING)
        if near.sum() > most:
            best, near, most = near, best, near.sum()
    return best


@kernel
def _tolerance(depth: float, noise: float) -> float:
    return max(3 * noise * depth * depth, LEAST_HEIGHT)


@kernel
def _on_plane(points: Array, normals: Array, plane: Array, noise: float) -> Array:
    on = np.empty(points.shape[:2], np.bool_)
    for v, u in np.ndindex(on.shape):
        point, up = vector(points[v, u]), vector(plane)
        close = abs(dot(point, up) + plane[3]) < _tolerance(point[2], noise)
        on[v, u] = close & (abs(dot(vector(normals[v, u]), up)) > FACING - 0.2)
    return on


@kernel
def _lower(
    rise: Array, points: Array, smooth: Array, plane: Array, noise: float, extent: Array, step: int
) -> None:
    """Bring each pixel's rise down to that over one more plane, by its raw or its smooth depth."""
    a, b, c, offset = plane.astype(np.float32)  # in single precision, so that it vectorises
    cells, overs = np.arange(rise.shape[1]) // step, np.empty(rise.shape[1], np.float32)
    for v in range(rise.shape[0]):
        within, row = extent[v // step], points[v].ravel()
        if not within.any():
            continue
        for u in range(len(overs)):
            z = row[3 * u + 2]
            along = a * row[3 * u] + b * row[3 * u + 1] + c * z
            over = min(abs(along + offset) * z, abs(along * smooth[v, u] + offset * z))
            overs[u] = over / (z * np.float32(_tolerance(z, noise))) if z > 0 else np.inf
        for u in range(len(overs)):
            rise[v, u] = min(rise[v, u], overs[u]) if within[cells[u]] else rise[v, u]
