"""A simulated robot: the body for any rig that has a URDF.

Its joints are driven exactly. It meets objects as a spring against their true surfaces, and
Bullet's dynamics say whether they slide, roll or topple.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from monty_ros.actions import TICK, Action, Drive, Look, Move, Tap
from monty_ros.bodies.twin.camera import Camera
from monty_ros.bodies.twin.fingertip import Fingertip, Load
from monty_ros.bodies.twin.materials import MATERIALS
from monty_ros.bodies.twin.servos import Servos
from monty_ros.bodies.twin.sound import Microphone
from monty_ros.bodies.twin.things import Thing
from monty_ros.bodies.twin.world import STEP, Contact, contacts_of
from monty_ros.cortex.jit import kernel
from monty_ros.cortex.vectors import as_rows, rigid
from monty_ros.geometry import Array, invert, transform
from monty_ros.motor.rig import Rig
from monty_ros.motor.shape import FIXED, place, shape_of
from monty_ros.readings import JointReading, Reading

FRAME_STIFFNESS = 5000.0  # N/m of every part but the finger
STALL_FORCE = 8.0  # newtons that stop the motors


class Press(NamedTuple):
    """A part of the robot against an object, or against the room if `thing` is None."""

    thing: Thing | None
    contact: Contact
    force: float


class Robot:
    environment: object = None  # that it is in: for insights, and never for an AI to read

    def __init__(
        self, rig: Rig, camera: Camera, xyz: Array, room: int, things: dict[str, Thing]
    ) -> None:
        """The camera brings the world, its realism and its chance, even to a rig that has none."""
        world, realism, rng = camera.world, camera.realism, camera.rng
        self.rig, self.world, self.camera, self._walls = rig, world, camera, room
        self.servos = Servos(rig, realism, xyz)
        self.body = world.load_urdf(Path(rig.urdf or ""), fixed=True)
        self.presses: list[Press] = []  # the truth: never for an AI to read
        self.watchers: list[Callable[[], None]] = []  # called at each step of physics
        bullet, self._things, self._shape, self._rng = world.bullet, things, shape_of(rig), rng
        # Bullet numbers fixed joints too, so joints and links are found by name.
        infos = [bullet.getJointInfo(self.body, i) for i in range(bullet.getNumJoints(self.body))]
        self.links = {rig.links[0].name: -1} | {info[12].decode(): info[0] for info in infos}
        numbers = {info[1].decode(): info[0] for info in infos}
        self.joints = [numbers[name] for name in rig.joints]
        for link in self.links.values():
            bullet.setCollisionFilterGroupMask(self.body, link, 0, 0)
        self.finger = self.links[rig.finger.link] if rig.finger else None
        moved = self._shape.balls["link"][self._shape.balls["part"] != FIXED]
        self._lifted = {self.links.get(rig.links[link].name) for link in moved}
        self._tip = rig.finger and Fingertip(rig.finger, realism, rng)
        self._microphone = rig.microphone and Microphone(int(rng.integers(2**32)))
        self._looking, self._effort = False, 0.0
        self._readings: list[Reading] | None = None
        # The finger reports each tick's firmest moment: its force, presses and joint positions.
        self._firmest: tuple[float, list[Press], Array] = 0.0, [], rig.home
        self._touched: list[Press] = []  # at the last tick's
        self._near: list[Thing] = []
        self._pace = self._room = 0.0  # metres that a part may move in a step, and before a contact
        self._placed: tuple[float, ...] = ()  # where Bullet has the base
        self._pose()

    def read(self) -> list[Reading]:
        """This tick's readings. There is a camera frame only if the last tick asked for one."""
        if self._readings is None:
            self._readings = list(self._sense())
        return self._readings

    def perform(self, actions: Iterable[Action]) -> None:
        """Carry out a tick's actions, and let the tick pass."""
        self._readings, self._looking, before = None, False, self.servos.q
        self._touched, self._firmest = self._firmest[1], (0.0, [], before)
        for action in actions:
            if isinstance(action, Move | Drive):
                self.servos.command(action, self.world.time)
            elif isinstance(action, Tap):
                self.tap(self.world.time + self.servos.realism.latency)
            self._looking |= isinstance(action, Look)
        self.survey()
        self.world.tick(self._step)
        self._pose()
        self._effort = np.max(abs(self.servos.q - before) / self.rig.speeds / TICK, initial=0)

    def _sense(self) -> Iterable[Reading]:
        rig, servos, now = self.rig, self.servos, self.world.time
        base, q, held = servos.base, servos.encode(servos.q), rig.named(servos.setpoints)

        def poses(sensor: str, true: Array) -> tuple[Array, Array]:
            return base @ rig.pose(sensor, true), base @ rig.pose(sensor, servos.encode(true))

        yield JointReading(stamp=now, pose=base, positions=rig.named(q), setpoints=held)
        if rig.camera and self._looking:
            yield self.camera.read(*poses(":camera", servos.q))
        if self._tip:
            _, presses, then = self._firmest
            loads = self.loads(presses)
            yield self._tip.read(loads, *poses(":finger", then if loads else servos.q), now)
        if self._microphone and now > 0:
            yield self._microphone.read(now - TICK, TICK, self._effort)

    @property
    def _felt(self) -> float:
        return sum(force for _, at, force in self.presses if at.link == self.finger)

    def loads(self, presses: list[Press]) -> list[Load]:
        """Those of the presses that are on the finger."""
        return [
            (at.location + at.distance * at.normal, force, force / _stiffness(thing))
            for thing, at, force in presses
            if at.link == self.finger
        ]

    def tap(self, stamp: float) -> None:
        """Knock on what the finger touched in the last tick."""
        for thing, at, _ in self._touched:
            if thing and self._microphone and at.link == self.finger:
                ear = self.servos.base @ self.rig.pose(":microphone", self.servos.q)
                self._microphone.tap(
                    thing.material,
                    thing.size,
                    transform(invert(thing.pose), at.location),
                    self._rng.uniform(0.7, 1.3),
                    stamp=stamp,
                    distance=float(np.linalg.norm(ear[:3, 3] - at.location)),
                )

    def survey(self) -> None:
        """Find the objects that this tick's motion could reach: contacts cost, and are rare."""
        links, balls, _ = self._shape
        turn, way = self.servos.pace()
        base = rigid(as_rows(self.servos.base))
        centres = place(links, balls, self.servos.q, base)
        later = place(links, balls, self.servos.q + TICK * turn, base)
        travel = 1.5 * np.linalg.norm(later - centres, axis=1).max(initial=0) + TICK * way
        self._pace, self._room = travel * STEP / TICK, 0.0
        radii = balls["radius"] + travel + 0.002
        self._near = [
            t for t in self._things.values() if _meets(centres, radii, t.pose, t.solid.box)
        ]

    def _step(self, now: float) -> None:
        servos, before = self.servos, (self.servos.q, self.servos.place)
        total = sum(press.force for press in self.presses)
        self._room -= self._pace * servos.advance(now, STEP, self._felt)
        if self._room <= 0:
            self._meet()
            # A first blow always lands, however hard: undone, it would push nothing and go unseen.
            if total and sum(press.force for press in self.presses) > max(total, STALL_FORCE):
                servos.q, servos.place = before
                self._meet()
        if self._felt > self._firmest[0]:
            self._firmest = self._felt, self.presses, servos.q
        for thing, at, force in self.presses:
            if thing:
                self.world.push(thing.body, -force * at.normal, at.location)
        for watcher in self.watchers:
            watcher()

    def _meet(self) -> None:
        """Find what the robot presses on, and how far it is from pressing on anything else."""
        self._pose()
        within = min(4 * self._pace, 0.005) + 0.0001 if self._near else 0.05
        nearest: dict[tuple[Thing | None, int], Contact] = {}
        thing: Thing | None
        for thing in self._near:
            # The convex pieces lie outside the true surface, and are far quicker to measure.
            for at in contacts_of(
                self.world.bullet.getClosestPoints(self.body, thing.body, within)
            ):
                if (thing, at.link) not in nearest:
                    true = thing.contacts(self.body, within, at.link) if at.distance < 0 else [at]
                    nearest[thing, at.link] = true[0] if true else at._replace(distance=within)
        for at in contacts_of(self.world.bullet.getClosestPoints(self.body, self._walls, within)):
            if at.link in self._lifted or at.normal[2] < 0.5:  # the floor bears the rest
                nearest.setdefault((None, at.link), at)
        self._room = min((at.distance for at in nearest.values()), default=within)
        self.presses = []
        for (thing, link), at in nearest.items():
            if at.distance < 0:
                finger = self.rig.finger if link == self.finger else None
                give = 1 / (finger.stiffness if finger else FRAME_STIFFNESS) + 1 / _stiffness(thing)
                if thing and thing.mass:  # an implicit spring, which cannot fling a light thing
                    give += 3 * STEP**2 / thing.mass  # pushed off centre, it seems a third as heavy
                self.presses.append(Press(thing, at, -at.distance / give))

    def _pose(self) -> None:
        """Bring Bullet's copy of the robot to where the servos are."""
        if self._placed != self.servos.place:
            self.world.place(self.body, self.servos.base)
            self._placed = self.servos.place
        # Even at rest, for Bullet lets joints sag whenever it steps.
        for joint, position in zip(self.joints, self.servos.q.tolist(), strict=True):
            self.world.bullet.resetJointState(self.body, joint, position)


@kernel
def _meets(centres: Array, radii: Array, pose: Array, box: Array) -> bool:
    """Whether any ball reaches a box at a pose. Its corners run from lowest to highest."""
    for i in range(len(centres)):
        apart = 0.0
        for axis in range(3):
            along = 0.0
            for k in range(3):
                along += pose[k, axis] * (centres[i, k] - pose[k, 3])
            apart += max(box[0, axis] - along, along - box[-1, axis], 0.0) ** 2
        if apart < radii[i] ** 2:
            return True
    return False


def _stiffness(thing: Thing | None) -> float:
    return MATERIALS[thing.material if thing else "wood"].stiffness
