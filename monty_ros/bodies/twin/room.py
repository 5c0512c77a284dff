"""The room: a floor at z = 0, four walls and a ceiling, with one corner on the origin."""

import numpy as np
import trimesh

from monty_ros.bodies.twin.pictures import Canvas
from monty_ros.bodies.twin.rendering import Skin
from monty_ros.bodies.twin.world import World, pybullet
from monty_ros.geometry import Array

PAINT = (0.86, 0.85, 0.82)
TILE = 0.5  # metres
THICKNESS = 1.0  # metres of solid behind each surface


def build_room(world: World, size: Array) -> int:
    """Add a room of this size along x, y and z, and return its body."""
    sides = np.vstack([np.eye(3), -np.eye(3)])
    slabs = world.bullet.createCollisionShapeArray(
        [pybullet.GEOM_BOX] * 6,
        halfExtents=np.where(sides, THICKNESS / 2, size / 2 + THICKNESS).tolist(),
        collisionFramePositions=(size / 2 + sides * (size + THICKNESS) / 2).tolist(),
    )
    body: int = world.bullet.createMultiBody(0, slabs)
    world.bullet.changeDynamics(body, -1, lateralFriction=1.0)  # Bullet multiplies frictions

    triangles = trimesh.creation.box(size).triangles + size / 2
    is_floor = triangles[..., 2].max(1) < size[2] / 2
    tile = Canvas((176, 172, 166)).mottle((162, 158, 153), (12, 12))
    tile.band((140, 138, 134), 0, 0.008).panel((140, 138, 134), 0, 0.5, 0.016, 1)
    floor = Skin.of(triangles[is_floor], uv=triangles[is_floor, :, :2] / TILE, texture=tile.pixels)
    world.looks[body] = [(-1, Skin.of(triangles[~is_floor], np.array(PAINT))), (-1, floor)]
    return body
