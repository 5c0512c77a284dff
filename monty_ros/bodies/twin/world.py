"""One PyBullet simulation, with what its bodies look like."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import trimesh

from monty_ros.actions import TICK
from monty_ros.bodies.recordings.meshes import UNITS, read_mesh
from monty_ros.bodies.twin.rendering import Skin
from monty_ros.bodies.twin.solids import skins_of
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, invert, make_pose, orientation_of, transform

__all__ = ["STEP", "Contact", "World", "contacts_of", "pybullet", "quiet"]

Frame = tuple[tuple[float, ...], tuple[float, ...]]  # Bullet's position and orientation

SUBSTEPS = 24  # of physics in a tick
STEP = TICK / SUBSTEPS  # seconds
WAKE = 3  # ticks of rest after which physics stops
REST = (1e-3, 1e-3, 1e-3, 5e-5)  # what a pose may change by in a tick at rest: radians, metres


@contextmanager
def quiet() -> Iterator[None]:
    """Discard what C code prints: Bullet's chatter would corrupt JSON on standard output."""
    flush = ctypes.CDLL(None).fflush
    sys.stdout.flush()
    flush(None)
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    with Path(os.devnull).open("wb") as nowhere:
        for stream in saved:
            os.dup2(nowhere.fileno(), stream)
    try:
        yield
    finally:
        flush(None)
        for stream, original in saved.items():
            os.dup2(original, stream)
            os.close(original)


with quiet():
    import pybullet
    from pybullet_utils.bullet_client import BulletClient


class _Client(BulletClient):  # type: ignore[misc]
    def __getattr__(self, name: str) -> Any:
        """Bind each function once: Bullet's own client does so at every call."""
        self.__dict__[name] = bound = super().__getattr__(name)
        return bound


class Contact(NamedTuple):
    link: int  # of the body that touches
    location: Array  # on the object, in the world
    normal: Array  # out of the object
    distance: float  # metres; negative is pressed in


def contacts_of(points: Sequence[Any]) -> list[Contact]:
    """Bullet's closest points, the deepest first."""
    found = [Contact(p[3], np.array(p[6]), np.array(p[7]), p[8]) for p in points]
    return sorted(found, key=lambda contact: contact.distance)


class World:
    """Bodies are Bullet's numbers for them, and link -1 is a body's base."""

    def __init__(self) -> None:
        with quiet():
            self.bullet = _Client(pybullet.DIRECT)
        self.bullet.setGravity(0, 0, -9.81)
        self.bullet.setPhysicsEngineParameter(fixedTimeStep=STEP, enableFileCaching=0)
        self.time = 0.0
        self.looks: dict[int, list[tuple[int, Skin]]] = {}  # each skin is in its link's frame
        self.shapes: dict[object, list[int]] = {}  # Bullet never frees them, so they are reused
        self._awake = WAKE  # ticks until physics rests
        self._poses: dict[int, Array] = {}

    def tick(self, drive: Callable[[float], None] | None = None) -> None:
        """Let a tick pass. `drive` is called with the time before each step of physics.

        Once all is at rest, physics waits for a change: Bullet would let resting things creep.
        """
        with quiet():
            for step in range(SUBSTEPS):
                if drive:
                    drive(self.time + step * STEP)
                if self._awake:
                    self.bullet.stepSimulation()
        self.time += TICK
        if self._awake:
            before, self._poses = self._poses, {body: self.pose(body)[:3] for body in self._loose()}
            moved = any(
                (abs(pose - before.get(b, np.inf)) > REST).any() for b, pose in self._poses.items()
            )
            self._awake = WAKE if moved else self._awake - 1

    def push(self, body: int, force: Array, location: Array) -> None:
        """Apply newtons at a point in the world, for one step of physics."""
        self.bullet.applyExternalForce(body, -1, force, location, pybullet.WORLD_FRAME)
        self._awake = WAKE

    def load_urdf(self, path: Path, fixed: bool = False) -> int:
        """Add a body at the origin, for physics and cameras alike."""
        try:
            with quiet():
                body: int = self.bullet.loadURDF(str(path), useFixedBase=fixed)
        except pybullet.error as error:
            cure = "Check that it is valid and that its meshes are where it says."
            raise MontyError(f"Cannot load the URDF {path}. {cure}") from error
        try:
            visuals = self.bullet.getVisualShapeData(body)
            self.looks[body] = [(v[1], skin) for v in visuals for skin in _skins(*v[2:8])]
        except MontyError:
            self.remove(body)
            raise
        return body

    def remove(self, body: int) -> None:
        self.bullet.removeBody(body)
        self.looks.pop(body, None)
        self._awake = WAKE

    def pose(self, body: int, link: int = -1) -> Array:
        """The pose of a link's own frame, where Bullet would give its centre of mass."""
        if link >= 0:
            return _pose(
                self.bullet.getLinkState(body, link, computeForwardKinematics=1)[4:6]
            ).copy()
        centre = self.bullet.getBasePositionAndOrientation(body)
        return _pose(centre, self.bullet.getDynamicsInfo(body, -1)[3:5]).copy()

    def place(self, body: int, pose: Array) -> None:
        """Put a body's own frame at a pose, at rest."""
        dynamics = self.bullet.getDynamicsInfo(body, -1)
        centre = pose @ _pose(dynamics[3:5])
        self.bullet.resetBasePositionAndOrientation(body, centre[:3, 3], orientation_of(centre))
        if dynamics[0]:
            self._awake = WAKE

    def skins(self, *bodies: int) -> list[tuple[Skin, Array]]:
        """The skins of some bodies, or else of all, with their poses. The newest come first."""
        looks = [(body, *look) for body in bodies or self.looks for look in self.looks[body]]
        return [(skin, self.pose(body, link)) for body, link, skin in reversed(looks)]

    def close(self) -> None:
        if self.bullet.isConnected():
            self.bullet.disconnect()
        self.looks.clear()

    def _loose(self) -> list[int]:
        return [body for body in self.looks if self.bullet.getDynamicsInfo(body, -1)[0]]


@lru_cache(1024)
def _pose(frame: Frame, inner: Frame | None = None) -> Array:
    """A frame's pose, or that of the frame in which it lies at `inner`. Most things lie still."""
    return make_pose(*frame) @ invert(_pose(inner)) if inner else make_pose(*frame)


def _skins(
    kind: int, size: Sequence[float], file: bytes, position: Any, orientation: Any, rgba: Any
) -> list[Skin]:
    """A URDF's visual element, from Bullet's description of it."""
    colour = np.array(rgba[:3])
    if kind == pybullet.GEOM_MESH:
        units = min(UNITS, key=lambda name: abs(np.log(UNITS[name] / np.abs(size).max())))
        mesh = read_mesh(os.fsdecode(file), units)
        skins = skins_of(replace(mesh, vertices=mesh.vertices * size / UNITS[units]), rgba[:3])
    elif kind == pybullet.GEOM_BOX:
        skins = [Skin.of(trimesh.creation.box(size).triangles, colour)]
    elif kind == pybullet.GEOM_SPHERE:
        skins = [Skin.of(trimesh.creation.icosphere(3, size[0]).triangles, colour)]
    elif kind == pybullet.GEOM_CYLINDER:
        skins = [Skin.of(trimesh.creation.cylinder(size[1], size[0], 48).triangles, colour)]
    elif kind == pybullet.GEOM_CAPSULE:
        skins = [Skin.of(trimesh.creation.capsule(size[0], size[1]).triangles, colour)]
    else:
        raise MontyError("A URDF's shapes must be boxes, spheres, cylinders, capsules or meshes.")
    pose = make_pose(position, orientation)
    return [Skin.of(transform(pose, skin.triangles), *skin[1:]) for skin in skins]
