"""The twin as users meet it: a room, with objects and AIs in it."""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from monty_ros.bodies.twin import catalogue
from monty_ros.bodies.twin.camera import Camera
from monty_ros.bodies.twin.checks import check_known, numbers
from monty_ros.bodies.twin.handheld import Handheld
from monty_ros.bodies.twin.materials import MATERIALS
from monty_ros.bodies.twin.realism import IDEAL, Realism
from monty_ros.bodies.twin.robot import Robot
from monty_ros.bodies.twin.room import build_room
from monty_ros.bodies.twin.things import Thing
from monty_ros.bodies.twin.world import World
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, make_pose
from monty_ros.motor.rig import Rig

Self = TypeVar("Self", bound="Environment")
MAX_ROOM = 1000  # metres a side
START = 1.0  # metres from the middle of the room, for a robot that drives


class Mind(Protocol):
    """All that the twin needs of an AI."""

    def attach(self, body: Any, /) -> object: ...


class Environment:
    """A room from the origin to (width, depth, height), in metres, simulated without a window.

    An `ai` given here gets the default body, facing the middle of the room.
    """

    def __init__(
        self,
        ai: Mind | None = None,
        width: float = 10,
        height: float = 10,
        depth: float = 10,
        seed: int = 0,
        realism: Realism | bool = True,
    ) -> None:
        self.size = numbers((width, depth, height), 3, "A room's size")
        if self.size.min() <= 0 or self.size.max() > MAX_ROOM:
            raise MontyError(f"A room's sides are above 0 and at most {MAX_ROOM} m: {self.size}.")
        self.realism = (Realism() if realism else IDEAL) if isinstance(realism, bool) else realism
        self.rng = np.random.default_rng(seed)
        self.world = World()
        self.room = build_room(self.world, self.size)
        self.objects: dict[str, Thing] = {}  # the truth: never for an AI to read
        self.ais: list[Any] = []
        self.on_AI: Callable[[Any], object] = lambda ai: None  # called when one is added
        if ai is not None:
            self.add_AI(ai)

    def add_AI(
        self: Self,
        ai: Mind,
        xyz: ArrayLike | None = None,
        robot: str | Path = "house",
        **optics: Any,
    ) -> Self:
        """Give an AI a body at `xyz`, facing +x. By default it faces the middle of the room.

        `robot` is a rig's name or file, and `optics` override the settings of its `Camera`.
        """
        rig = Rig.load(robot)
        back = START if rig.base else rig.workspace.centre[0]
        facing_middle = (max(self.size[0] / 2 - back, self.size[0] / 10), self.size[1] / 2, 0)
        if mount := rig.camera:
            optics = {"resolution": mount.resolution, "field_of_view": mount.field_of_view} | optics
        spot = self._spot(facing_middle if xyz is None else xyz)
        camera = Camera(self.world, self.realism, self.rng.spawn(1)[0], **optics)
        body: Robot | Handheld
        if rig.urdf:
            body = Robot(rig, camera, spot, self.room, self.objects)
        else:
            body = Handheld(rig, camera, spot)
        body.environment = self
        ai.attach(body)
        self.ais.append(ai)
        self.on_AI(ai)
        return self

    def add_object(
        self: Self,
        what: str | Path,
        xyz: ArrayLike | None = None,
        orientation: ArrayLike | str = (0, 0, 0, 1),
        name: str | None = None,
        material: str | None = None,
        fixed: bool = False,
        units: str | None = None,
        mass: float | None = None,
    ) -> Self:
        """Add a built-in object, a mesh or a URDF, as `move_object` would place it.

        Unless named, it takes the name of what it is, with a number if that is taken.
        `units` are those of a mesh that is not in metres. `mass` is in kilograms.
        """
        path = Path(what)
        if isinstance(what, str) and not path.suffix:
            path, material = catalogue.mesh_path(what), material or catalogue.material(what)
        material = material or "plastic"
        check_known(material, MATERIALS, "material")
        if mass is not None and numbers([mass], 1, "A mass")[0] <= 0:
            raise MontyError(f"A mass is above 0 kg, not {mass}.")
        if name in self.objects:
            raise MontyError(f"There is already an object named {name!r}. Choose another name.")
        names = (path.stem if n == 1 else f"{path.stem}_{n}" for n in count(1))
        name = name or next(free for free in names if free not in self.objects)
        self.objects[name] = Thing.load(self.world, path, name, material, fixed, units)
        if mass and not fixed:
            self.world.bullet.changeDynamics(self.objects[name].body, -1, mass=mass)
        try:
            return self.move_object(name, xyz, orientation)
        except MontyError:
            self.remove_object(name)
            raise

    def move_object(
        self: Self,
        name: str,
        xyz: ArrayLike | None = None,
        orientation: ArrayLike | str = (0, 0, 0, 1),
    ) -> Self:
        """Stand an object centred over `xyz`, by default the middle of the floor.

        `orientation` is a quaternion (xyzw), or "resting" for a random way that it could lie.
        """
        check_known(name, self.objects, "object")
        thing = self.objects[name]
        spot = self._spot(self.size * (0.5, 0.5, 0) if xyz is None else xyz)
        if isinstance(orientation, str):
            check_known(orientation, ["resting"], "orientation")
            turn = thing.solid.resting(self.rng)
        else:
            quaternion = numbers(orientation, 4, "An orientation (xyzw)")
            if not quaternion.any():
                raise MontyError("An orientation cannot be all zeros. Upright is (0, 0, 0, 1).")
            turn = make_pose(orientation=quaternion)
        self.world.place(thing.body, thing.solid.stand(turn, spot))
        return self

    def remove_object(self: Self, name: str) -> Self:
        check_known(name, self.objects, "object")
        self.world.remove(self.objects.pop(name).body)
        return self

    def truth(self) -> dict[str, Array]:
        """Each object's pose in the world, by name, for evaluation."""
        return {name: thing.pose for name, thing in self.objects.items()}

    def close(self) -> None:
        self.objects.clear()
        self.world.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _spot(self, xyz: ArrayLike) -> Array:
        spot = numbers(xyz, 3, "xyz")
        if (spot < 0).any() or (spot > self.size).any():
            raise MontyError(f"xyz {spot} is outside the room, which spans 0 to {self.size} m.")
        return spot
