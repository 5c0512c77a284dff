"""The simplest body: a camera in a steady hand."""

from collections.abc import Iterable

from monty_ros.actions import Action, Place
from monty_ros.bodies.twin.camera import Camera
from monty_ros.geometry import Array, look_at
from monty_ros.motor.rig import Rig
from monty_ros.readings import Reading

HEIGHT = 0.4  # metres above where it is put, at the start


class Handheld:
    environment: object = None  # that it is in: for insights, and never for an AI to read

    def __init__(self, rig: Rig, camera: Camera, xyz: Array) -> None:
        x, y, z = xyz
        self.rig, self.camera = rig, camera
        self.pose = look_at((x, y, z + HEIGHT), xyz + rig.workspace.centre)

    def read(self) -> list[Reading]:
        return [self.camera.read(self.pose)]

    def perform(self, actions: Iterable[Action]) -> None:
        for action in actions:
            if isinstance(action, Place) and action.sensor == self.camera.name:
                self.pose = action.pose
        self.camera.world.tick()
