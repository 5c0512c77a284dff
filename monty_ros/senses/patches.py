"""Patches of an RGB-D image, each reduced to a location, a normal and a colour."""

import math

import numpy as np

from monty_ros.cortex.jit import kernel
from monty_ros.cortex.vectors import add, cross, put, scale, square, sub, unit, vector
from monty_ros.geometry import Array

RADIUS = 0.004  # metres

PATCH = np.dtype(
    [
        ("location", "f4", 3),  # in the optical frame
        ("normal", "f4", 3),
        ("rgb", "f4", 3),
        ("fill", "f4"),  # the share of the patch that lies on the surface
        ("tilt_noise", "f4"),  # radians that the depth's scatter could turn the plane by
    ]
)


@kernel
def fit_patches(points: Array, rgb: Array, mask: Array, pixels: Array, focal: float) -> Array:
    """Fit a plane to the masked pixels around each (row, column). Patches on edges are left out."""
    patches, count = np.empty(len(pixels), PATCH), 0
    rows, columns = mask.shape
    for row, column in pixels:
        z = points[row, column, 2]
        radius = min(max(round(RADIUS * focal / z), 2), 12)
        step = 1 + radius // 5
        n = su = sv = suu = suv = svv = szz = colours = 0.0
        total = along_u = along_v = colour = (0.0, 0.0, 0.0)
        for v in range(-(radius // step) * step, radius + 1, step):
            for u in range(-(radius // step) * step, radius + 1, step):
                y, x = row + v, column + u
                if not (0 <= y < rows and 0 <= x < columns and mask[y, x]):
                    continue
                offset = sub(vector(points[y, x]), vector(points[row, column]))
                if abs(offset[2]) > 0.004 + 0.004 * z * z + 3 * (abs(u) + abs(v)) * z / focal:
                    continue
                n, su, sv, szz = n + 1, su + u, sv + v, szz + offset[2] ** 2
                suu, suv, svv = suu + u * u, suv + u * v, svv + v * v
                total = add(total, offset)
                along_u, along_v = add(along_u, scale(offset, u)), add(along_v, scale(offset, v))
                if 2 * max(abs(u), abs(v)) <= radius:
                    colours, colour = colours + 1, add(colour, vector(rgb[y, x]))
        # Noise lies along the rays, so regress location on the pixel, not the other way round.
        suu, suv, svv = suu - su * su / n, suv - su * sv / n, svv - sv * sv / n
        spread = suu * svv - suv * suv
        if n < 6 or spread < 1:
            continue
        along_u, along_v = sub(along_u, scale(total, su / n)), sub(along_v, scale(total, sv / n))
        du = scale(sub(scale(along_u, svv), scale(along_v, suv)), 1 / spread)
        dv = scale(sub(scale(along_v, suu), scale(along_u, suv)), 1 / spread)
        residual = szz - total[2] ** 2 / n - du[2] * along_u[2] - dv[2] * along_v[2]
        centre = scale(sub(total, add(scale(du, su), scale(dv, sv))), 1 / n)
        if square(cross(dv, du)) == 0:
            continue
        patch = patches[count]
        count += 1
        put(patch.location, add(vector(points[row, column]), centre))
        put(patch.normal, unit(cross(dv, du)))
        put(patch.rgb, scale(colour, 1 / colours))
        patch.fill = n / (2 * (radius // step) + 1) ** 2
        roughness = math.sqrt(max(residual, 0.0) / (n - 3))
        patch.tilt_noise = roughness * math.sqrt((suu + svv) / (2 * spread)) * focal / z
    return patches[:count]
