"""Finding the things that stand on tables and floors, from depth alone."""

import math

import cv2
import numpy as np

from monty_ros.cortex.jit import kernel
from monty_ros.geometry import Array
from monty_ros.readings import Intrinsics

FURTHEST = 4.0  # metres; a depth camera shows no shape beyond
ENDLESS = 1e6  # metres; further is a mark for no reading
LARGEST = 2.0  # metres across; anything larger is a part of the room
RAISED = 2.0  # tolerances off a support; less is only where the support or the camera is warped
OUTLINED = 0.4
BEHIND = 0.005  # metres
LEAST_PIXELS = 24
MOST_SEGMENTS = 32


def back_project(
    depth: Array, intrinsics: Intrinsics, size: tuple[int, int] | None = None
) -> Array:
    """(H, W, 3) locations in the optical frame, zero where unread, thinned to a (width, height)."""
    depth = cv2.patchNaNs(np.array(depth, np.float32, order="C"), 0)
    cv2.threshold(depth, ENDLESS, 0, cv2.THRESH_TOZERO_INV, depth)
    # Depth that is registered to a finer colour camera has a grid of thin holes.
    filled = cv2.morphologyEx(depth, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    width, height = size or depth.shape[::-1]
    return _back_project(depth, filled, np.array(intrinsics, np.float32), width, height)


@kernel
def _back_project(depth: Array, filled: Array, intrinsics: Array, width: int, height: int) -> Array:
    fx, fy, cx, cy = intrinsics
    points = np.empty((height, width, 3), np.float32)
    columns = ((np.arange(width) + 0.5) * (depth.shape[1] / width)).astype(np.uint32)
    across = (columns.astype(np.float32) - cx) / fx
    for v in range(height):
        row = int((v + 0.5) * depth.shape[0] / height)
        down = (np.float32(row) - cy) / fy
        for u in range(width):
            z = depth[row, columns[u]]
            z = z if z > 0 else max(filled[row, columns[u]], np.float32(0))
            points[v, u, 0], points[v, u, 1], points[v, u, 2] = across[u] * z, down * z, z
    return points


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
