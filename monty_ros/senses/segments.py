"""Finding the things that stand on tables and floors, from depth alone."""

import math

import cv2
import numpy as np

from monty_ros.cortex.jit import kernel
from monty_ros.geometry import Array
from monty_ros.readings import Intrinsics

PLANES = 4  # supports and walls looked for in one frame
SAMPLES = 1500  # pixels that planes are fitted to
LEAST_SHARE = 0.03  # of the frame, for a plane to count
LEAST_WIDTH = 0.3  # metres; a box's side is narrower
MOST_NOISE = 0.005  # metres, at a range of 1 m
LEAST_HEIGHT = 0.002  # metres over a support
FURTHEST = 4.0  # metres; a depth camera shows no shape beyond
LARGEST = 2.0  # metres across; anything larger is a part of the room
RAISED = 2.0  # tolerances off a support; less is only where the support or the camera is warped
OUTLINED = 0.4
BEHIND = 0.005  # metres
LEAST_PIXELS = 24
MOST_SEGMENTS = 32


def back_project(depth: Array, intrinsics: Intrinsics) -> Array:
    """(H, W, 3) locations in the optical frame."""
    fx, fy, cx, cy = intrinsics
    height, width = depth.shape
    x = (np.arange(width, dtype=np.float32) - np.float32(cx)) / np.float32(fx)
    y = (np.arange(height, dtype=np.float32)[:, None] - np.float32(cy)) / np.float32(fy)
    return cv2.merge([x * depth, y * depth, depth])


def find_supports(points: Array) -> Array:
    """How far each pixel is from a table, floor or wall, in tolerances: under 1 is on one."""
    valid = points[..., 2] > 0
    rise = np.full(valid.shape, np.inf, np.float32)
    rng = np.random.default_rng(0)
    pixels = rng.integers(valid.size, size=SAMPLES)
    pixels = pixels[valid.ravel()[pixels]]
    least = max(LEAST_SHARE * len(pixels), 20)
    largest: Array = np.zeros(4)
    for attempt in range(PLANES):
        if len(pixels) < least:
            break
        sample = points.reshape(-1, 3)[pixels].astype(float)
        plane, noise = _fit_plane(sample, rng)
        raw = np.abs(cv2.transform(points, plane[None]))
        over = np.minimum(raw, cv2.medianBlur(raw, 3))  # the median alone fails among holes
        over = np.where(valid, over / _tolerance(points[..., 2], noise), np.float32(np.inf))
        on = over < 1
        inliers = on.ravel()[pixels]
        pixels = pixels[~inliers]
        if inliers.sum() < least:
            break
        level = attempt > 0 and abs(plane[:3] @ largest[:3]) > 0.98  # as a table is with the floor
        largest = largest if attempt else plane
        new = (on & (rise >= 1))[::2, ::2].copy()
        width = LEAST_WIDTH / (2 if level else 1)
        if _is_support(points[::2, ::2], new, plane[:3], attempt == 0, width):
            np.minimum(rise, over, out=rise)
    return rise


def find_segments(points: Array, rise: Array, focal: float) -> list[Array]:
    """Masks of the connected surfaces that stand out from their surroundings, largest first."""
    support = rise < 1
    solid = cv2.morphologyEx((~support).view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    rest = (cv2.dilate(solid, np.ones((3, 3), np.uint8)) > 0) & ~support
    labels, sizes = _connect(np.where(rest, points[..., 2], 0), focal)
    masks = []
    for label in np.argsort(-sizes, kind="stable")[:MOST_SEGMENTS]:
        if sizes[label] < LEAST_PIXELS:
            break
        mask = labels == label
        own = points.reshape(-1, 3)[np.flatnonzero(mask)[:: 1 + sizes[label] // 2000]]
        if own[:, 2].max() > FURTHEST or np.linalg.norm(np.ptp(own, axis=0)) > LARGEST:
            continue
        if (
            np.mean(rise[mask] > RAISED) > 0.15
            and _outline(mask, points[..., 2], support) > OUTLINED
        ):
            masks.append(mask)
    return masks


def _outline(mask: Array, depth: Array, support: Array) -> float:
    """The share of what lies around a surface that is seen to be its support, or behind it.

    A scrap between holes or behind other things has little, and would fit almost any model.
    """
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    reach = max(mask.shape[1] // 64, 3)  # past the shadow that a depth camera leaves at an edge
    crop = np.s_[max(y - reach, 0) : y + height + reach, max(x - reach, 0) : x + width + reach]
    own = np.where(mask[crop], depth[crop], np.float32(0))
    inner, outer = (cv2.dilate(own, np.ones((2 * r + 1, 2 * r + 1))) for r in (reach // 2, reach))
    ring = (outer > 0) & (inner == 0)
    clear = support[crop] | (depth[crop] > outer + BEHIND)
    return float(clear[ring].mean()) if ring.any() else 1.0


def _tolerance(depth: Array, noise: float) -> Array:
    return np.asarray(np.maximum(3 * noise * depth * depth, LEAST_HEIGHT))


def _fit_plane(sample: Array, rng: np.random.Generator) -> tuple[Array, float]:
    """The plane with most samples (RANSAC), and their scatter at a range of 1 m, in metres."""
    a, b, c = sample[rng.integers(len(sample), size=(3, 120))]
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    squared_range = sample[:, 2] ** 2  # depth noise grows with it
    distance = np.abs(normals @ sample.T - (normals * a).sum(1, keepdims=True))
    near = distance < 0.002 + 0.004 * squared_range
    inliers = near[(near.sum(1) * normals.any(1)).argmax()]
    for _ in range(3):
        centre = np.average(sample[inliers], 0, squared_range[inliers] ** -2)
        offsets = (sample - centre) / squared_range[:, None]
        normal = np.linalg.eigh(offsets[inliers].T @ offsets[inliers])[1][:, 0]
        error = np.abs(offsets @ normal)
        noise = min(1.48 * float(np.median(error[inliers])) + 1e-5, MOST_NOISE)
        inliers = error < 3 * noise
    return np.append(normal, -normal @ centre), noise


def _is_support(points: Array, on: Array, normal: Array, largest: bool, least_width: float) -> bool:
    """Is a plane a table, floor or wall, not the face of an object or a cut through many?"""
    solid = cv2.erode(on.view(np.uint8), np.ones((2, 2), np.uint8))
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(solid, connectivity=4)
    rows, columns = on.shape
    for label in np.flatnonzero(boxes[1:, 4] > LEAST_SHARE / 2 * on.size) + 1:
        part = labels == label
        x, y, width, height, _ = boxes[label]
        # A seat or a lid is seen whole; a support runs out of the frame, or of its blank border.
        cut = min(x, y, columns - x - width, rows - y - height) <= columns // 16
        spread, axes = np.linalg.eigh(np.cov(points[part][::4].T, ddof=0))
        if abs(axes[:, 0] @ normal) < 0.95:
            continue  # a band where the plane meets a far wall
        wide = math.sqrt(12 * max(spread[1], 0)) > least_width
        if (cut and wide) or (largest and (cut or wide)):
            return True
    return False


@kernel
def _connect(depth: Array, focal: float) -> tuple[Array, Array]:
    """Label the regions with no jump in depth, bridging holes of a pixel, and size them."""
    rows, columns = depth.shape
    labels = np.full((rows, columns), -1, np.int32)
    sizes, stack = [0], [(0, 0)]
    for start in range(rows * columns):
        row, column = divmod(start, columns)
        if depth[row, column] == 0 or labels[row, column] >= 0:
            continue
        labels[row, column], stack[0] = len(sizes), (row, column)
        size = 0
        while size < len(stack):
            row, column = stack[size]
            size += 1
            z = depth[row, column]
            jump = 0.006 + 0.004 * z * z + 4 * z / focal  # noise, and a slope of 76 degrees
            for v in range(max(row - 2, 0), min(row + 3, rows)):
                for u in range(max(column - 2, 0), min(column + 3, columns)):
                    if labels[v, u] < 0 and depth[v, u] > 0 and math.fabs(depth[v, u] - z) < jump:
                        labels[v, u] = len(sizes)
                        stack.append((v, u))
        sizes.append(size)
        del stack[1:]
    return labels, np.array(sizes)
