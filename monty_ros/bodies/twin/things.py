"""Objects in the twin: their physics, and the truth about them."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from monty_ros.bodies.twin.materials import MATERIALS
from monty_ros.bodies.twin.solids import Solid
from monty_ros.bodies.twin.world import Contact, World, contacts_of, pybullet, quiet
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, invert, orientation_of, transform

WALL = 0.003  # metres: an object weighs as much as a shell this thick
MARGIN = 0.0001  # metres that Bullet pads shapes by; its default would be felt
ROLLING = 0.0003  # metres: the lever arm of resistance to rolling, of which Bullet has none
FACES_A_SHAPE = 40_000  # Bullet limits the vertices of one shape


@dataclass(eq=False)
class Thing:
    """An object in the twin. Only simulated sensors and evaluation may look at one."""

    name: str
    material: str
    solid: Solid
    world: World
    body: int
    is_urdf: bool

    @classmethod
    def load(
        cls, world: World, path: Path, name: str, material: str, fixed: bool, units: str | None
    ) -> "Thing":
        if path.suffix.lower() == ".urdf":  # it states its own mass, friction and collision shapes
            body = world.load_urdf(path, fixed)
            if not world.looks[body]:
                world.remove(body)
                raise MontyError(f"{path} has no shapes. Give its links a <visual>.")
            into_base = invert(world.pose(body))
            skins = [
                skin._replace(triangles=transform(into_base @ pose, skin.triangles))
                for skin, pose in world.skins(body)
            ]
            return cls(name, material, Solid(skins), world, body, True)
        solid, (density, friction, *_) = Solid.read(path, units), MATERIALS[material]
        with quiet():
            body = world.bullet.createMultiBody(
                0 if fixed else density * WALL * solid.area,
                _shapes(_convex_pieces, world, solid)[0],
                baseInertialFramePosition=solid.centre,
            )
        world.bullet.changeDynamics(body, -1, lateralFriction=friction, collisionMargin=MARGIN)
        world.bullet.changeDynamics(body, -1, rollingFriction=ROLLING, spinningFriction=ROLLING)
        world.looks[body] = [(-1, skin) for skin in solid.skins]
        return cls(name, material, solid, world, body, False)

    @property
    def pose(self) -> Array:
        """Carries the object's own frame, that of its file, into the world."""
        return self.world.pose(self.body)

    @property
    def size(self) -> Array:
        """Its extent along its own axes, in metres."""
        return np.asarray(np.ptp(self.solid.corners, axis=0))

    @property
    def mass(self) -> float:
        """In kilograms; 0 if it is fixed."""
        return float(self.world.bullet.getDynamicsInfo(self.body, -1)[0])

    def contacts(self, body: int, within: float = 0.0, link: int | None = None) -> list[Contact]:
        """Where another body, or one link of it, is within some metres of the true surface."""
        pose, links = self.pose, {} if link is None else {"linkIndexA": link}
        if self.is_urdf:
            points = self.world.bullet.getClosestPoints(body, self.body, within, **links)
        else:
            points = [
                point
                for shape in _shapes(_true_surface, self.world, self.solid)
                for point in self.world.bullet.getClosestPoints(
                    body,
                    -1,
                    within,
                    collisionShapeB=shape,
                    collisionShapePositionB=pose[:3, 3],
                    collisionShapeOrientationB=orientation_of(pose),
                    **links,
                )
            ]
        return contacts_of(points)


def _shapes(build: Callable[[World, Solid], list[int]], world: World, solid: Solid) -> list[int]:
    key = build, solid.digest
    if key not in world.shapes:
        with quiet():
            world.shapes[key] = build(world, solid)
    return world.shapes[key]


def _true_surface(world: World, solid: Solid) -> list[int]:
    """The triangles themselves, which Bullet can measure against but cannot move."""
    create, shapes = world.bullet.createCollisionShape, []
    for part in np.array_split(solid.triangles, len(solid.triangles) // FACES_A_SHAPE + 1):
        vertices, indices = np.unique(part.reshape(-1, 3), axis=0, return_inverse=True)
        mesh = {"vertices": vertices.tolist(), "indices": indices.ravel().tolist()}
        shapes.append(create(pybullet.GEOM_MESH, **mesh))
    return shapes


def _convex_pieces(world: World, solid: Solid) -> list[int]:
    """The shape that moves. Bullet builds one of many convex pieces only from a file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pieces.obj")
        with path.open("w") as file:
            for piece in solid.pieces():
                file.write("o piece\n")
                np.savetxt(file, piece, "v %.6f %.6f %.6f")
                corners = np.resize(np.arange(-len(piece), 0), (len(piece) // 3 + 1, 3))
                np.savetxt(file, corners, "f %d %d %d")  # any faces that use every vertex
        return [world.bullet.createCollisionShape(pybullet.GEOM_MESH, fileName=str(path))]
